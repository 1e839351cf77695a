//! Reads the origin of an incident from the record.
//!
//! The rule: go back to when the trouble began, and blame the misses that stood out from the steady load. If none
//! did, blame what the steady load saturated. The events that were going on, and that could have played a part, join in.

use super::incident::Excess;
use super::origin::Origin;
use super::reasons::{NAMED_KEYS, Reason};
use super::record::{Misses, Record, Resource, Waits};
use crate::engine::{Time, secs};
use crate::scenario::{EventKind, Holds, Metric};
use crate::strategy::Early;
use std::ops::Range;

/// A steady load hardly ever strays so many standard deviations from its mean.
const DEVIATIONS: f64 = 3.0;
/// A steady load of this share of a capacity needs nothing more to make a queue.
const SATURATED: f64 = 0.95;
/// A queue explains a slow request if it stood for at least this share of the request's time.
const TELLING_SHARE: f64 = 0.25;

/// Something that went wrong.
pub(super) struct Symptom {
    harm: Harm,
    /// When it began.
    at: Time,
    /// The time in which its cause must lie, unless a queue had formed before.
    span: Range<Time>,
    /// The class or page that suffered, if that is known.
    kind: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Harm {
    /// Requests took so long.
    Slow(Time),
    /// Requests failed after so long.
    Failed(Time),
    /// A limit on the use of this was passed.
    Load(Resource),
    /// There were too many queries, however light.
    Queries,
    /// The figure itself names the reason.
    Of(Reason),
    Unready,
}

impl Symptom {
    /// A request that arrived at the start of `span` failed at its end.
    pub fn failure(span: Range<Time>) -> Symptom {
        Symptom { harm: Harm::Failed(span.end - span.start), at: span.start, span, kind: None }
    }

    /// A count holds over a `stretch`. `has_outdated` says whether values that a write has outdated may have been served.
    pub fn of(excess: &Excess, stretch: Time, has_outdated: bool) -> Symptom {
        let Excess { metric, value, most, at, .. } = *excess;
        let is_about = |word| metric.name().contains(word);
        let harm = match metric {
            _ if is_about("outdated") || (is_about("stale") && has_outdated) => Harm::Of(Reason::Write),
            _ if is_about("stale") => Harm::Of(Reason::Expiry),
            _ if is_about("cache") => Harm::Load(Resource::Redis),
            _ if metric.unit() == "ms" => Harm::Slow(Time::from_secs(most / 1e3)),
            Metric::Evictions => Harm::Of(Reason::Eviction),
            Metric::ReadyS => Harm::Unready,
            Metric::PeakWorkerWaiting => Harm::Load(Resource::Workers),
            Metric::RecoveryS | Metric::Waited | Metric::Attempts => Harm::Slow(Time::ZERO),
            _ if metric.holds() == Holds::InEachStretch => Harm::Queries,
            _ => Harm::Load(Resource::Database),
        };
        let span = match metric.holds() {
            _ if metric.is_an_age() => at - Time::from_secs(value)..at,
            Holds::InEachStretch => at + secs(1) - stretch..at + secs(1),
            _ => at..at + secs(1),
        };
        Symptom { harm, at: if metric.is_an_age() { span.start } else { at }, span, kind: excess.class }
    }
}

/// The misses of one class that had one reason, in seconds of work.
#[derive(Clone, Copy)]
struct Group {
    class: u8,
    reason: Reason,
    work: f64,
    began: Time,
}

/// The load that is there all the time, in seconds of work.
#[derive(Default)]
struct Steady {
    work: f64,
    variance: f64,
    /// The class with most of it.
    heaviest: Option<(f64, u8)>,
}

/// The misses of some stretch of time.
struct Weighing {
    steady: Steady,
    /// The heaviest group apart from the steady load, if it stands out, with its key if it has one.
    unusual: Option<(Group, Option<u32>)>,
    work: f64,
}

fn overlaps(span: &Range<Time>, first: Time, last: Time) -> bool {
    first <= span.end && last >= span.start
}

/// The time over which these came, or one second if that is more.
fn seconds_of<'m>(misses: impl Iterator<Item = &'m Misses>) -> f64 {
    let span = misses.map(|it| (it.first, it.last)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    span.map_or(1.0, |(first, last)| (last - first).as_secs().max(1.0))
}

impl Record<'_> {
    pub(super) fn origin_of(&self, symptom: &Symptom) -> Origin {
        let Symptom { harm, at, span, kind } = symptom;
        let mut origin = Origin { at: (*at).max(Time::ZERO), ..Origin::default() };
        let mut span = span.clone();
        match *harm {
            Harm::Of(reason) => self.blame_for(reason, &span, *kind, &mut origin),
            Harm::Unready => origin.reason = Some(self.losses[0].reason_for_warming(span.start)),
            _ => span = self.blame_load(symptom, &mut origin),
        }
        for (event, harmful) in self.events.iter().filter(|(_, it)| overlaps(&span, it.start, it.end)) {
            let kind = &self.plan.scenario.events[*event].kind;
            if self.may_be_needed(kind, *harm, &origin, &span) {
                origin.events.push((*event, kind.word()));
                origin.at = origin.at.max(harmful.start);
            }
        }
        // The usual misses are then only where the event struck.
        if origin.is_steady && !origin.events.is_empty() {
            origin.reason = origin.class.map(|_| Reason::Usual);
        }
        origin
    }

    /// For stale values and evictions.
    fn blame_for(&self, reason: Reason, span: &Range<Time>, kind: Option<usize>, origin: &mut Origin) {
        let of_page = |kind: usize| self.plan.requests[kind].is_page;
        origin.class = kind.filter(|kind| !of_page(*kind)).or((self.plan.classes.len() == 1).then_some(0));
        origin.key = origin.class.filter(|class| self.plan.classes[*class].popularity.keys() == 1).map(|_| 0);
        let invalidates = |(event, at): &(usize, Range<Time>)| {
            matches!(self.plan.scenario.events[*event].kind, EventKind::Invalidate { .. })
                && overlaps(span, at.start, at.end)
        };
        let is_invalidated = reason == Reason::Write && self.events.iter().any(invalidates);
        origin.reason = Some(if is_invalidated { Reason::Invalidate } else { reason });
    }

    /// Returns the time from when the trouble began.
    fn blame_load(&self, Symptom { harm, span, kind, .. }: &Symptom, origin: &mut Origin) -> Range<Time> {
        let telling = match harm {
            Harm::Slow(time) | Harm::Failed(time) => time.scaled(TELLING_SHARE),
            _ => Time::ZERO,
        };
        let spells = self.spells.since(span.start).filter(|(resource, spell)| {
            let is_of_it = matches!(harm, Harm::Slow(_) | Harm::Failed(_)) || *harm == Harm::Load(*resource);
            is_of_it
                && spell.start <= span.end
                && spell.end >= span.start
                && spell.end - spell.start >= telling
        });
        // Requests that wait for the database hold their workers, and never the other way round.
        let spell = spells.min_by_key(|(resource, spell)| (*resource != Resource::Database, spell.start));
        origin.short = spell.map(|(resource, _)| *resource);
        let trouble = spell.map_or(span.start, |(_, spell)| spell.start.min(span.start))..span.end;

        // What piles up behind a queue may outweigh what made it, so its first second is asked first.
        let onset = spell.map(|(_, spell)| {
            self.weigh(&(spell.start..span.end.min(spell.start + secs(1))), *harm, origin.short, *kind)
        });
        let Weighing { steady, unusual, work } = onset
            .filter(|onset| onset.unusual.is_some())
            .unwrap_or_else(|| self.weigh(&trouble, *harm, origin.short, *kind));

        let waits = || self.waits_in(&trouble).filter(|it| it.has_errors || it.longest >= telling);
        let waited: f64 = waits().map(|it| it.total.as_secs()).sum();
        let is_redis = match unusual {
            Some((group, _)) if group.reason == Reason::Redis => true,
            None if *harm == Harm::Load(Resource::Redis) => true,
            _ => {
                matches!(harm, Harm::Slow(_) | Harm::Failed(_) | Harm::Load(Resource::Workers))
                    && (waited > work || (unusual.is_none() && waits().any(|it| it.has_errors)))
            }
        };
        if is_redis {
            let busiest = self.waits_in(&trouble).max_by(|a, b| a.commands.total_cmp(&b.commands));
            (origin.reason, origin.short) = (Some(Reason::Redis), Some(Resource::Redis));
            origin.class = busiest.map(|waits| waits.class.into());
        } else if let Some((group, key)) = unusual {
            (origin.reason, origin.class, origin.key) = (Some(group.reason), Some(group.class.into()), key);
            origin.is_load = true;
            origin.at = group.began.max(Time::ZERO);
        } else {
            let is_refused = matches!(harm, Harm::Failed(time) if steady.heaviest.is_some_and(|(_, class)| self.is_refusal(class, *time)));
            let is_database = matches!(harm, Harm::Queries | Harm::Load(Resource::Database)) || is_refused;
            origin.is_refused = is_refused && origin.short.is_none();
            origin.short = origin.short.or(is_database.then_some(Resource::Database));
            origin.class = steady
                .heaviest
                .map(|(_, class)| class.into())
                .filter(|_| origin.short != Some(Resource::Workers));
            let expires = |class: usize| origin.short.is_none() && self.plan.classes[class].rules.stores();
            origin.reason =
                origin.class.map(|class| if expires(class) { Reason::Expiry } else { Reason::Usual });
            origin.is_steady = true;
            origin.at = trouble.start.max(Time::ZERO);
        }
        trouble
    }

    /// Whether a database that has no room for more could have failed a read of this class so soon.
    fn is_refusal(&self, class: u8, after: Time) -> bool {
        let (db, class) = (&self.plan.scenario.db, &self.plan.classes[usize::from(class)]);
        let can_refuse =
            db.max_connections.is_some() || db.rate_limit.is_some() || class.rules.parts.max_loads.is_some();
        can_refuse && self.plan.scenario.app.timeout.is_none_or(|timeout| after < timeout)
    }

    fn waits_in(&self, span: &Range<Time>) -> impl Iterator<Item = &Waits> {
        self.waits.since(span.start).filter(move |it| overlaps(span, it.first, it.last))
    }

    /// Those whose loads may have been under way in `span`.
    fn misses_in(&self, span: &Range<Time>) -> impl Iterator<Item = &Misses> + Clone {
        let reach = |class: usize| self.plan.classes[class].load_time * 2;
        let longest = (0..self.plan.classes.len()).map(reach).max().unwrap_or_default();
        let recent = self.misses.since(span.start - longest);
        recent.filter(move |it| overlaps(span, it.first, it.last + reach(it.class.into())))
    }

    fn weigh(
        &self,
        span: &Range<Time>,
        harm: Harm,
        short: Option<Resource>,
        kind: Option<usize>,
    ) -> Weighing {
        let plan = self.plan;
        let is_on_database = short == Some(Resource::Database)
            || matches!(harm, Harm::Queries | Harm::Load(Resource::Database));
        // With no queue between them, one class cannot slow another down.
        let own = kind.filter(|_| short.is_none() && matches!(harm, Harm::Slow(_)));
        let count = |it: &Misses| match own {
            Some(kind) if plan.requests[kind].reads.iter().all(|(class, _)| *class != it.class) => 0.0,
            _ => f64::from(if is_on_database { it.loads } else { it.held }),
        };
        let each = |class: u8| match &plan.classes[usize::from(class)] {
            _ if harm == Harm::Queries => 1.0,
            class if is_on_database => class.query.mean().as_secs(),
            class => class.load_time.as_secs(),
        };
        let all = self.misses_in(span).filter(|it| count(it) > 0.0);

        let mut steady = Steady::default();
        let mut groups: Vec<Group> = Vec::new();
        for class in (0..plan.classes.len()).map(|class| class as u8) {
            let of_class = all.clone().filter(|it| it.class == class);
            let is_plain_expiry =
                |it: &&Misses| matches!(it.reason, Reason::Expiry | Reason::Refresh) && it.rank >= NAMED_KEYS;
            let expiries = of_class.clone().filter(is_plain_expiry);
            let is_wave = self.is_wave(class, expiries.clone().map(count).sum(), seconds_of(expiries));
            let mut work = 0.0;
            for it in of_class {
                if it.reason == Reason::Usual || (is_plain_expiry(&it) && !is_wave) {
                    work += count(it) * each(class);
                    continue;
                }
                let place = groups.iter().position(|group| (group.class, group.reason) == (class, it.reason));
                let place = place.unwrap_or_else(|| {
                    groups.push(Group { class, reason: it.reason, work: 0.0, began: it.first });
                    groups.len() - 1
                });
                let group = &mut groups[place];
                group.work += count(it) * each(class);
                group.began = group.began.min(it.first);
            }
            (steady.work, steady.variance) = (steady.work + work, steady.variance + work * each(class));
            if work > steady.heaviest.map_or(0.0, |(most, _)| most) {
                steady.heaviest = Some((work, class));
            }
        }
        let work = steady.work + groups.iter().map(|group| group.work).sum::<f64>();
        let seconds = seconds_of(all.clone());
        if short == Some(Resource::Workers) {
            for request in &plan.requests {
                let (requests, each) =
                    (request.mean_rps * seconds, request.hit_latency(&plan.classes).as_secs());
                (steady.work, steady.variance) =
                    (steady.work + requests * each, steady.variance + requests * each * each);
            }
        }

        let is_overloaded =
            short.is_some_and(|short| steady.work >= SATURATED * self.capacity(short) * seconds);
        let noise = if is_overloaded {
            f64::INFINITY
        } else {
            (DEVIATIONS * steady.variance.sqrt()).min(steady.work)
        };
        let heaviest = groups.into_iter().max_by(|a, b| a.work.total_cmp(&b.work));
        let unusual = heaviest.filter(|group| group.work > noise).map(|group| {
            let own = all.clone().filter(|it| (it.class, it.reason) == (group.class, group.reason));
            let leading = |it: &Misses| count(it).min(it.lead.into()) * each(group.class);
            let of_key = |rank: u32| own.clone().filter(move |it| it.rank == rank);
            let key = own.clone().max_by(|a, b| leading(a).total_cmp(&leading(b))).map(|it| it.rank);
            let key = key.filter(|rank| of_key(*rank).map(leading).sum::<f64>() > group.work / 2.0);
            let began = key.and_then(|rank| of_key(rank).map(|it| it.first).min());
            (Group { began: began.unwrap_or(group.began), ..group }, key)
        });
        Weighing { steady, unusual, work }
    }

    /// How much work can go on at once.
    fn capacity(&self, of: Resource) -> f64 {
        let (db, app) = (&self.plan.scenario.db, &self.plan.scenario.app);
        let in_all = |each: u32| f64::from(each) * f64::from(app.instance_count());
        let shared = [db.max_connections, db.pooler].into_iter().flatten().map(f64::from);
        match of {
            Resource::Database => {
                shared.fold(in_all(db.pool).min(f64::from(db.cores) / db.cpu_share), f64::min)
            }
            _ => app.workers.map_or(f64::INFINITY, in_all),
        }
    }

    /// Whether far more of a class's keys expired than do in so long a time when their expiries are spread evenly.
    fn is_wave(&self, class: u8, count: f64, seconds: f64) -> bool {
        let of_class = &self.plan.classes[usize::from(class)];
        // Without Redis, each instance loads each key.
        let copies = if of_class.rules.parts.shared { 1 } else { self.plan.most_instances };
        let keys = f64::from(self.losses[usize::from(class)].popular) * f64::from(copies);
        let rules = &of_class.rules;
        let early = if rules.parts.early == Early::Threshold { rules.early_window } else { Time::ZERO };
        let usual = keys * seconds / (rules.ttl - early).max(of_class.load_time).as_secs();
        count > 2.0 * usual + DEVIATIONS * usual.sqrt()
    }

    /// Whether the record allows that an event which was going on played a part. Only a rerun can prove that it did.
    fn may_be_needed(&self, event: &EventKind, harm: Harm, origin: &Origin, span: &Range<Time>) -> bool {
        let is_about_values = matches!(harm, Harm::Of(_));
        let has_loads = || self.misses_in(span).any(|it| it.loads > 0);
        match event {
            EventKind::Traffic { factor, .. } => *factor > 1.0 && !is_about_values,
            EventKind::Spike { .. } => !is_about_values,
            EventKind::SlowDb { factor, .. } => *factor > 1.0 && harm != Harm::Queries && has_loads(),
            EventKind::FailingDb { .. } => has_loads(),
            EventKind::CacheOutage { .. } | EventKind::CacheHang { .. } | EventKind::Failover { .. } => true,
            EventKind::Crash { .. } => true,
            EventKind::Restart { .. } => matches!(harm, Harm::Failed(_) | Harm::Unready),
            EventKind::Scale { .. } => origin.short.is_some() || matches!(harm, Harm::Failed(_)),
            // These act only through the keys that they take, and the reads of those say so.
            EventKind::Flush { .. }
            | EventKind::Write { .. }
            | EventKind::Expire { .. }
            | EventKind::Invalidate { .. }
            | EventKind::Deploy { .. } => false,
        }
    }
}
