//! Counts the requests of one kind that were never generated, with one Poisson draw for each window.

use super::late_hits::{LateHits, LosingKey};
use crate::engine::{Rng, Time};
use crate::simulation::measure::PlainHits;
use crate::simulation::plan::{Plan, RequestPlan};
use rand::RngExt;
use rand_distr::{Binomial, Poisson};
use std::array;

/// Shares are summed as whole numbers of this many parts, so that adding and removing them leaves no residue.
const PARTS: f64 = (1u64 << 62) as f64;

/// What may be wrong with the value of a plain hit, as a set of these bits.
pub type Flaws = usize;
pub const EXPIRED: Flaws = 1;
pub const OUTDATED: Flaws = 2;
const ANY: Flaws = EXPIRED | OUTDATED;

/// For each set of flaws, how much has no flaw outside it. In this form, the shares of several reads multiply.
type Within<T> = [T; ANY + 1];

/// A request's reads of one class.
struct Reads {
    count: u32,
    /// The share of them that are sure to be plain hits: on each instance if they are local, and in all.
    by_instance: Vec<Within<i64>>,
    total: Within<i64>,
    /// Of a page: so many are expected since the last draw.
    expected: Within<f64>,
}

pub struct HitCounts<'a> {
    request: &'a RequestPlan,
    round_trip: Time,
    late: LateHits,
    reads: Vec<Reads>,
    /// The same for all its local reads together.
    by_instance: Vec<Within<i64>>,
    local_total: Within<i64>,
    /// The multiple of `rate` that is being skipped, and the part of the most instances that run.
    scale: f64,
    running: f64,
    expected: Within<f64>,
    counted_to: Time,
}

#[inline]
fn all_of(share: f64, count: u32) -> f64 {
    (0..count.ilog2())
        .rev()
        .fold(share, |power, bit| power * power * if count >> bit & 1 == 1 { share } else { 1.0 })
}

impl<'a> HitCounts<'a> {
    pub fn new(plan: &Plan<'_>, request: &'a RequestPlan) -> Self {
        let read = |(class, count): &(u8, u32)| (*count, plan.classes[usize::from(*class)].is_local());
        let reads: Vec<_> = request.reads.iter().filter(|_| request.is_skipped).map(read).collect();
        let by_instance = |is_local| vec![[0; _]; if is_local { plan.most_instances as usize } else { 0 }];
        let of_class = |&(count, is_local): &_| Reads {
            count,
            by_instance: by_instance(is_local),
            total: [0; _],
            expected: [0.0; _],
        };
        HitCounts {
            request,
            round_trip: plan.scenario.cache.round_trip,
            late: LateHits::default(),
            reads: reads.iter().map(of_class).collect(),
            by_instance: by_instance(reads.iter().any(|(_, is_local)| *is_local)),
            local_total: [0; _],
            scale: 0.0,
            running: 1.0,
            expected: [0.0; _],
            counted_to: Time::ZERO,
        }
    }

    /// From `now` on, requests are counted at `scale` times their planned rate, and so many instances share them.
    pub fn set_scale(&mut self, now: Time, scale: f64, instances: u32) {
        self.count_to(now);
        (self.scale, self.running) = (scale, f64::from(instances) / self.by_instance.len() as f64);
    }

    /// One key's share of sure hits changes `from` one size and set of flaws `to` another.
    #[inline(always)]
    pub fn shift(&mut self, now: Time, place: usize, instance: usize, from: (f64, Flaws), to: (f64, Flaws)) {
        self.count_to(now);
        let reads = &mut self.reads[place];
        let unit = if reads.by_instance.is_empty() { PARTS } else { PARTS / reads.by_instance.len() as f64 };
        let (old, new) = ((from.0 * unit) as i64, (to.0 * unit) as i64);
        let within = |flaws: Flaws, allowed: Flaws| i64::from(flaws & !allowed == 0);
        let change: Within<i64> =
            array::from_fn(|allowed| new * within(to.1, allowed) - old * within(from.1, allowed));
        add(&mut reads.total, change);
        if let Some(own) = reads.by_instance.get_mut(instance) {
            add(own, change);
            self.multiply_local(instance, unit);
        }
    }

    #[inline(never)]
    fn multiply_local(&mut self, instance: usize, unit: f64) {
        let local =
            || self.reads.iter().filter_map(|reads| Some((reads.by_instance.get(instance)?, reads.count)));
        let product = |allowed: Flaws| {
            local().map(|(own, count)| all_of(own[allowed] as f64 / unit, count)).product::<f64>()
        };
        let new: Within<i64> = array::from_fn(|allowed| (product(allowed) * unit) as i64);
        let old = std::mem::replace(&mut self.by_instance[instance], new);
        add(&mut self.local_total, array::from_fn(|allowed| new[allowed] - old[allowed]));
    }

    #[inline(always)]
    fn count_to(&mut self, now: Time) {
        let from = std::mem::replace(&mut self.counted_to, now);
        if now == from || self.scale == 0.0 {
            return;
        }
        let requests = self.request.rate.expected(from, now) * self.scale;
        let plain = match &self.reads[..] {
            [only] if !self.request.is_page && only.by_instance.is_empty() => {
                only.total.map(|parts| parts as f64 / PARTS)
            }
            _ => self.count_reads(requests),
        };
        (0..=ANY).for_each(|allowed| self.expected[allowed] += requests * plain[allowed]);
        if !self.late.keys.is_empty() && plain[ANY] > 0.0 {
            self.late.count(self.request, requests * plain[ANY], |place| {
                self.reads[place].total[ANY] as f64 / PARTS
            });
        }
    }

    /// From `now` on, the counted reads of this key are losers.
    pub fn add_losing_key(&mut self, now: Time, key: LosingKey) {
        self.count_to(now);
        self.late.keys.push(key);
    }

    pub fn remove_losing_key(&mut self, now: Time, place: usize, rank: u32) {
        self.count_to(now);
        self.late.keys.retain(|key| (key.place, key.rank) != (place, rank));
    }

    /// The share of a key's reads whose requests are only counted, if the key itself is no hindrance.
    pub fn counted_share(&mut self, place: usize) -> f64 {
        let own = self.reads[place].total[ANY] as f64 / PARTS;
        if self.request.is_page && own > 0.0 { self.count_reads(0.0)[ANY] / own } else { 1.0 }
    }

    /// Counts the reads of so many requests by class. Returns the share of the requests that are plain.
    #[inline(never)]
    fn count_reads(&mut self, requests: f64) -> Within<f64> {
        let is_sound = self.local_total[0] == self.local_total[ANY]
            && self.reads.iter().all(|reads| reads.total[0] == reads.total[ANY]);
        let plain_share = |allowed: Flaws| {
            let in_redis = self.reads.iter().filter(|reads| reads.by_instance.is_empty());
            let local = if self.by_instance.is_empty() {
                1.0
            } else {
                self.local_total[allowed] as f64 / PARTS / self.running
            };
            in_redis.map(|reads| all_of(reads.total[allowed] as f64 / PARTS, reads.count)).product::<f64>()
                * local
        };
        let plain: Within<f64> = if is_sound { [plain_share(ANY); _] } else { array::from_fn(plain_share) };
        for Reads { total, expected, .. } in self.reads.iter_mut().filter(|reads| reads.total[ANY] > 0) {
            let for_each_part = requests * plain[ANY] / total[ANY] as f64;
            (0..=ANY).for_each(|allowed| expected[allowed] += for_each_part * total[allowed] as f64);
        }
        plain
    }

    /// The requests since the last draw: those that took the usual time, and those that were late.
    pub fn draw(&mut self, until: Time, rng: &mut Rng) -> (PlainHits, Vec<PlainHits>) {
        self.count_to(until);
        let [sound, not_outdated, not_expired, all] = std::mem::take(&mut self.expected);
        let mut draw = |expected: f64| Poisson::new(expected).map_or(0, |hits| rng.sample(hits) as u64);
        if sound == all {
            return (PlainHits { all: draw(all), ..PlainHits::default() }, Vec::new());
        }
        let (expired, outdated) = (not_outdated - sound, not_expired - sound);
        let [sound, expired, outdated, both] =
            [sound, expired, outdated, (all - not_outdated) - outdated].map(&mut draw);
        let mut hits = PlainHits {
            all: sound + expired + outdated + both,
            expired: expired + both,
            outdated: outdated + both,
            only_outdated: outdated,
            delay: Time::ZERO,
        };
        let late = self.late.split(None, &mut hits, all - not_expired, self.round_trip, rng);
        (hits, late)
    }

    /// The same for the reads of one class, by its `place`, that so many `pages` of the last draw made.
    pub fn draw_reads(&mut self, place: usize, pages: u64, rng: &mut Rng) -> (PlainHits, Vec<PlainHits>) {
        let reads = &mut self.reads[place];
        let (count, expected) = (reads.count, std::mem::take(&mut reads.expected));
        let mut hits = PlainHits { all: pages * u64::from(count), ..PlainHits::default() };
        if expected[0] == expected[ANY] {
            return (hits, Vec::new());
        }
        // What has no flaw but the one has not got the other.
        let (not_expired, not_outdated) = (expected[OUTDATED], expected[EXPIRED]);
        let mut draw =
            |of: u64, share: f64| Binomial::new(of, share.clamp(0.0, 1.0)).map_or(0, |it| rng.sample(it));
        hits.expired = draw(hits.all, 1.0 - not_expired / expected[ANY]);
        hits.only_outdated = draw(hits.all - hits.expired, 1.0 - expected[0] / not_expired);
        let both = draw(hits.expired, 1.0 - (not_outdated - expected[0]) / (expected[ANY] - not_expired));
        hits.outdated = hits.only_outdated + both;
        let expired = (expected[ANY] - not_expired) * f64::from(count);
        let late = self.late.split(Some(place), &mut hits, expired, self.round_trip, rng);
        (hits, late)
    }

    /// The commands that losers have sent since the last call, beyond their first.
    pub fn take_further_commands(&mut self) -> u64 {
        self.late.take_commands()
    }
}

#[inline(always)]
fn add(sum: &mut Within<i64>, change: Within<i64>) {
    (0..=ANY).for_each(|allowed| sum[allowed] += change[allowed]);
}
