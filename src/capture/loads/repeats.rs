//! Finds the reads that are no new requests: the second read of one that has taken a lock, and the polls of those that wait.
//!
//! On pooled connections nothing marks such a read. But new requests do not know that a key is being loaded, so they come
//! as often then as at other times. Each load is compared with a calm time of the same key, and what loads have too
//! much, again and again, is repeats. A spike of traffic that meets one load stays as it is.

use super::episodes::Episode;
use super::history::{History, IN_A_ROW};
use crate::engine::{Streams, Time, ms, uniform};

/// A waiter's last poll comes after the value is stored, and within one of these times.
const LAST_POLLS_MS: [i64; 8] = [10, 20, 40, 80, 160, 320, 640, 1280];

/// How the requests of one class repeat their reads.
#[derive(Default)]
pub(super) struct Repeats {
    has_second_read: bool,
    /// The share of the reads during a load that are polls.
    during: f64,
    /// The same after its store, and for how long.
    after: (f64, Time),
}

/// The time in which requests may have waited for one load.
struct Wait<'a> {
    history: &'a History<'a>,
    key: u32,
    began: Time,
    stored: Time,
    /// When the key's next wait begins, or else the end.
    next: Time,
}

/// The reads in some stretch of a wait, and those in the same stretch of a calm time.
type Pair = (f64, f64);

impl Repeats {
    /// `loads` are in order of key and time, and the capture goes on until `end`.
    pub fn learn(loads: &[&Episode<'_>], end: Time) -> Repeats {
        let waits = waits(loads, end);
        let pairs = |stretch: &dyn Fn(&Wait<'_>) -> (Time, Time)| -> Vec<Pair> {
            waits.iter().filter_map(|wait| wait.compared(stretch(wait))).collect()
        };
        let at_once = pairs(&|wait| (wait.began, wait.stored.min(wait.began + IN_A_ROW)));
        let with_more = at_once.iter().filter(|(reads, calm)| reads > calm).count();
        let has_second_read = excess(&at_once).is_some() && 3 * with_more >= 2 * at_once.len();

        let mut during = pairs(&|wait| (wait.began, wait.stored));
        during.iter_mut().for_each(|(reads, _)| *reads = (*reads - f64::from(has_second_read)).max(0.0));
        // Workers that are all held up by a load send fewer reads during it, and catch up afterwards.
        let catches_up =
            excess(&during.iter().map(|(reads, calm)| (*calm, *reads)).collect::<Vec<_>>()).is_some();
        let after = |time: Time| Some((excess(&pairs(&|wait| (wait.stored, wait.stored + time)))?, time));
        let clearest = LAST_POLLS_MS
            .map(ms)
            .into_iter()
            .filter_map(after)
            .max_by(|a, b| a.0.sigmas.total_cmp(&b.0.sigmas));
        Repeats {
            has_second_read,
            during: excess(&during).map_or(0.0, |excess| excess.share),
            after: clearest
                .filter(|_| !catches_up)
                .map(|(excess, time)| (excess.share, time))
                .unwrap_or_default(),
        }
    }

    /// Adds the time and key of each repeat during these loads.
    pub fn find(&self, loads: &[&Episode<'_>], repeats: &mut Vec<(Time, u32)>) {
        if !self.has_second_read && self.during == 0.0 && self.after.0 == 0.0 {
            return;
        }
        for Wait { history, key, began, stored, next } in waits(loads, Time::NEVER) {
            let mut during = history.reads_in(began, stored);
            if let [second, rest @ ..] = during
                && self.has_second_read
                && *second - began <= IN_A_ROW
            {
                repeats.push((*second, key));
                during = rest;
            }
            // The read that begins the next wait comes just before its lock is taken.
            let after = history.reads_in(stored, (stored + self.after.1).min(next - IN_A_ROW));
            let mut rng = Streams::new(history.id.into(), 0).branch(stored.as_nanos() as u64).rng();
            for (reads, share) in [(during, self.during), (after, self.after.0)] {
                // The reads that go are evenly spread, and a random start rounds their number without bias.
                let mut owed = uniform(&mut rng);
                for read in reads {
                    owed += share;
                    if owed >= 1.0 {
                        owed -= 1.0;
                        repeats.push((*read, key));
                    }
                }
            }
        }
    }
}

fn waits<'a>(loads: &[&Episode<'a>], end: Time) -> Vec<Wait<'a>> {
    let began = |load: &Episode<'_>| load.locked.or(load.misses.first().copied());
    let wait = |(place, load): (usize, &&Episode<'a>)| {
        let (key, stored) = (load.first().key, load.first().at);
        let next = loads.get(place + 1).filter(|next| next.first().key == key);
        let next = next.map_or(end, |next| began(next).unwrap_or(next.first().at));
        Some(Wait { history: load.history, key, began: began(load)?, stored, next })
    };
    loads.iter().enumerate().filter_map(wait).collect()
}

impl Wait<'_> {
    /// A wait begins with a read, and reads may come in clusters. So its calm twin begins with a read too, halfway to
    /// the next wait. `None` if there is no room for it.
    fn compared(&self, (from, until): (Time, Time)) -> Option<Pair> {
        let halfway = self.stored + (self.next - self.stored).scaled(0.5);
        let later = *self.history.reads_in(halfway, self.next).first()? - self.began;
        let count = |from, until| self.history.reads_in(from, until).len() as f64;
        (until <= halfway && until + later < self.next - IN_A_ROW)
            .then(|| (count(from, until), count(from + later, until + later)))
    }
}

struct Excess {
    /// Of the reads in the waits.
    share: f64,
    /// How many standard deviations it is from none.
    sigmas: f64,
}

/// What waits have more than their twins, if neither chance nor a few spikes can explain it.
fn excess(pairs: &[Pair]) -> Option<Excess> {
    // Adding a few reads keeps the ratio of two small counts near 1.
    let ratio = |(reads, calm): &Pair| (reads + 5.0) / (calm + 5.0);
    let mut above: Vec<f64> = pairs.iter().map(ratio).filter(|ratio| *ratio > 1.0).collect();
    above.sort_by(f64::total_cmp);
    let spike = 3.0 * above[above.len().checked_sub(1)? * 3 / 4];
    let sum = |of: fn(&Pair) -> f64| pairs.iter().filter(|pair| ratio(pair) <= spike).map(of).sum::<f64>();
    let (reads, calm) = (sum(|pair| pair.0), sum(|pair| pair.1));
    let sigmas = (reads - calm) / (reads + calm).sqrt();
    // If n waits make up the excess, this is about n. So it takes several.
    let waits_with_excess = (reads - calm).powi(2) / sum(|(reads, calm)| (reads - calm).powi(2));
    (sigmas >= 4.0 && waits_with_excess > 3.5).then_some(Excess { share: 1.0 - calm / reads, sigmas })
}
