//! Ever lighter versions of a system, of which a long run takes the first that it can afford.
//!
//! What is frequent shows in a short sample, and what is rare is cheap to simulate for long. So each class keeps
//! as many of its hottest keys as reload at a certain rate together, and the rest become its [`Tail`].

use super::sample::Sample;
use crate::analysis::Profile;
use crate::engine::{Delay, Time, secs};
use crate::scenario::{Arrivals, Curve, EventKind, Piece, Scenario, Tail};
use crate::strategy::Early;
use crate::traffic::Point;

/// The reloads a second that each class may have, version by version. The hottest key stays in any case. But if it
/// reloads more often than the first of these it is a busy key, which stays only while there is work to spare.
const RELOADS_PER_SECOND: [f64; 6] = [2.0, 1.0, 0.4, 0.1, 0.02, 0.0];
/// Each piece has to set its keys up, however seldom they reload.
const MOST_KEYS: u32 = 1 << 14;
/// In steps of the simulation: a reload with the second that it falls into, and a read that comes during one.
const WORK_OF_A_RELOAD: f64 = 20.0;
const WORK_OF_A_FOLLOWER: f64 = 4.0;
/// A trace's rate is counted in spans of this length, or in so many if it is long.
const SPAN_OF_A_RATE: Time = secs(10);
const MOST_SPANS: i64 = 2000;

#[derive(Clone, PartialEq)]
pub(super) struct Version {
    /// For each class, how many of its keys stay, unless all do.
    pub kept_keys: Vec<Option<u32>>,
    pub is_full: bool,
    pub has_busy_keys: bool,
    has_events: bool,
    /// About the work of one simulated second.
    pub pace: f64,
}

/// From the full system to the lightest.
pub(super) fn versions(own: &Scenario, classes: &[Profile<'_>]) -> Vec<Version> {
    let whole = |class: &Profile<'_>| class.popularity.sum(|share| work_of_key(own, class, share));
    let mut work = own.pages.iter().map(|page| page.work).chain([own.app.work]).flatten();
    let is_skipped =
        own.traffic.is_poisson() && !own.every_request && work.all(|it| matches!(it, Delay::Constant(_)));
    let drawn = if is_skipped { 0.0 } else { own.mean_rps() * WORK_OF_A_FOLLOWER };
    let pace = classes.iter().map(whole).sum::<f64>();
    let kept_keys = vec![None; classes.len()];
    let mut versions = vec![Version {
        kept_keys,
        is_full: true,
        has_busy_keys: false,
        has_events: true,
        pace: pace + drawn,
    }];
    let version = |reloads, has_busy_keys| {
        let kept_keys: Vec<_> =
            classes.iter().map(|class| keys_within(own, class, reloads, has_busy_keys)).collect();
        let work = |(class, kept): (&Profile<'_>, &Option<u32>)| match kept {
            Some(kept) => class
                .popularity
                .shares()
                .take(*kept as usize)
                .map(|share| work_of_key(own, class, share))
                .sum(),
            None => whole(class),
        };
        let pace = classes.iter().zip(&kept_keys).map(work).sum();
        Version { kept_keys, is_full: false, has_busy_keys, has_events: true, pace }
    };
    for lighter in RELOADS_PER_SECOND.map(|reloads| version(reloads, false)) {
        // It is no use to give up keys while the hottest one makes most of the work.
        if lighter.pace < 0.9 * versions[versions.len() - 1].pace {
            versions.push(lighter);
        }
    }
    let [busy, calm] = [true, false].map(|has_busy_keys| version(RELOADS_PER_SECOND[2], has_busy_keys));
    if busy.kept_keys != calm.kept_keys && versions.len() > 1 {
        versions.insert(1, busy);
    }
    if own.events.iter().any(|event| event.every.is_some()) {
        versions.push(Version { is_full: false, has_events: false, ..versions[versions.len() - 1].clone() });
    }
    versions
}

/// About the work of one simulated second of the whole system.
pub(super) fn full_pace(own: &Scenario) -> f64 {
    versions(own, &Profile::all(own))[0].pace
}

/// How often a key with this share of its class is loaded, and how often an instance copies it.
fn reloads_of(own: &Scenario, class: &Profile<'_>, share: f64) -> (f64, f64) {
    let (reads, instances) = (class.rps * share, f64::from(own.app.instance_count()));
    let Some(ttl) = class.ttl else { return (reads, 0.0) };
    let caches = if class.parts.shared { 1.0 } else { instances };
    let renewals = |lapses: f64| 1.0 / (1.0 / reads + 1.0 / lapses);
    let copies = class.parts.local_ttl.map_or(0.0, |life| renewals(instances / life.of(ttl).as_secs()));
    (renewals(caches * (1.0 / ttl.as_secs() + class.write_rps * share)), copies)
}

fn work_of_key(own: &Scenario, class: &Profile<'_>, share: f64) -> f64 {
    let (loads, copies) = reloads_of(own, class, share);
    let has_followers = class.parts.early == Early::None && class.ttl.is_some();
    let followers =
        if has_followers { class.rps * share * (loads * class.load.as_secs()).min(1.0) } else { 0.0 };
    WORK_OF_A_RELOAD * (loads + copies) + WORK_OF_A_FOLLOWER * followers
}

/// A power of two, since the sample counts loads by those. `None` if the whole class is within these `reloads`.
fn keys_within(own: &Scenario, class: &Profile<'_>, reloads: f64, may_be_busy: bool) -> Option<u32> {
    let most = if may_be_busy && class.ttl.is_some() { f64::INFINITY } else { RELOADS_PER_SECOND[0] };
    let mut sum = 0.0;
    let shares = class.popularity.shares().take(MOST_KEYS as usize);
    let fitting = shares.take_while(|share| {
        let (loads, copies) = reloads_of(own, class, *share);
        let is_hottest = sum == 0.0;
        sum += loads + copies;
        sum <= reloads || (is_hottest && loads <= most)
    });
    let fitting = fitting.count() as u32;
    (fitting < class.popularity.keys()).then(|| fitting.checked_ilog2().map_or(0, |digits| 1 << digits))
}

impl Version {
    /// The tails load the database as the `sample` has seen them do.
    pub fn system(&self, own: &Scenario, sample: &Sample) -> Scenario {
        if self.is_full {
            return own.clone();
        }
        let mut system = with_independent_requests(own);
        // Hits are skipped only if they all take the same time. The sample sees how it varies.
        let work = system.pages.iter_mut().map(|page| &mut page.work).chain([&mut system.app.work]).flatten();
        work.for_each(|work| *work = Delay::Constant(work.mean()));
        let tails =
            own.class_names().zip(&self.kept_keys).enumerate().filter_map(|(number, (class, kept))| {
                let [misses, refreshes] = sample.loads_of_tail(number, (*kept)?).map(|loads| loads.min(1e3));
                Some(Tail { class: class.into(), after: (*kept)?, misses, refreshes })
            });
        system.piece = Some(Piece { tails: tails.collect(), ..Piece::default() });
        if self.has_tails() {
            // It is the tails that are evicted.
            system.cache.max_keys = None;
            system.strategies[0].parts.local_keys = None;
        }
        system
    }

    pub fn has_tails(&self) -> bool {
        self.kept_keys.iter().any(Option::is_some)
    }

    /// Whether it can simulate an event. One that empties the cache or takes it away needs the tails key by key.
    pub fn keeps(&self, own: &Scenario, kind: &EventKind) -> bool {
        let has_key = |class: &str, key: u32| {
            own.class_names()
                .zip(&self.kept_keys)
                .any(|(name, kept)| name == class && kept.is_none_or(|kept| key <= kept))
        };
        self.has_events
            && match kind {
                _ if !self.has_tails() => true,
                EventKind::Write { key, class } => has_key(class, *key),
                EventKind::Crash { class } | EventKind::Spike { class, .. } => has_key(class, 1),
                other => matches!(
                    other,
                    EventKind::Traffic { .. } | EventKind::SlowDb { .. } | EventKind::FailingDb { .. }
                ),
            }
    }
}

/// The same traffic as independent requests, whose hits can be skipped. A trace gives way to its fit: the rate over
/// time, the popularity of its keys, and its writes.
pub(in crate::analysis) fn with_independent_requests(own: &Scenario) -> Scenario {
    let mut system = Scenario { every_request: false, ..own.clone() };
    let traffic = &mut system.traffic;
    traffic.arrivals = Arrivals::Poisson;
    if traffic.clients.take().is_some() {
        traffic.rps = Some(own.traffic.base_rps());
    }
    let Some(trace) = traffic.recording.take() else { return system };
    let length = trace.length().scaled(1.0 / traffic.speed).min(own.duration);
    let spans = length.steps_of(SPAN_OF_A_RATE).clamp(1, MOST_SPANS);
    let span = length.scaled(1.0 / spans as f64);
    let mut reads = vec![0.0; spans as usize];
    for record in trace.records().filter(|record| !record.is_write) {
        let place = record.at.scaled(1.0 / traffic.speed).steps_of(span).max(0) as usize;
        reads.get_mut(place).into_iter().for_each(|reads| *reads += 1.0);
    }
    // Pages take the shape of a curve, and a trace's pages have none.
    if own.pages.is_empty() {
        let steps = (0..).zip(reads).flat_map(|(nth, reads)| [nth, nth + 1].map(|end| (span * end, reads)));
        traffic.curve =
            Some(Curve::Points(steps.map(|(at, reads)| Point { at, rps: reads / span.as_secs() }).collect()));
    } else {
        traffic.rps = Some(trace.mean_rps() * traffic.speed);
    }
    let (popularity, keys) = (trace.popularity(true), trace.reads_by_rank().len() as u32);
    let tops = (0..u32::BITS).map(|digits| 1 << digits).take_while(|top| *top < keys);
    traffic.top_shares = tops.map(|top| (top, popularity.share_of(0..top))).collect();
    traffic.write_rps += trace.writes() as f64 / trace.length().as_secs() * traffic.speed;
    (traffic.keys, traffic.zipf, traffic.trace, traffic.speed, traffic.looped) =
        (keys, Some(0.0), None, 1.0, false);
    system
}
