//! Redis's servers. Each serves its commands one at a time, in the order in which they come.

use crate::engine::{FifoServer, Streams, Time};
use crate::simulation::agenda::{Agenda, Change};
use crate::simulation::plan::Item;

/// Warming may begin before time zero.
const LONG_AGO: Time = Time::from_nanos(i64::MIN / 2);

/// What a shard in a failover does with a command that it does not run.
pub enum Loss {
    /// It says nothing, and the connection is reset at this time.
    Silence(Time),
    ReadOnly,
}

struct Shard {
    line: FifoServer,
    hung_until: Time,
    /// In a failover it takes no command, or only reads, until then.
    silent_until: Time,
    read_only_until: Time,
    /// The commands sent to it since its load was last read.
    commands: f64,
    /// The time of one command, which work that does not pass through the line stretches.
    service: Time,
    /// It has so much to do that all its commands are sent one by one. Its waits are no news.
    is_busy: bool,
}

pub struct Shards {
    shards: Vec<Shard>,
    /// The time of one command, in nanoseconds.
    service_ns: f64,
    placement: Streams,
    /// A longer wait is announced.
    patience: Time,
    is_congested: bool,
    busy_count: usize,
}

impl Shards {
    pub fn new(count: u32, capacity: Option<f64>, placement: Streams) -> Self {
        let service_ns = capacity.map_or(0.0, |capacity| 1e9 / capacity);
        let service = Time::nearest(service_ns);
        let shard = |_| Shard {
            line: FifoServer::new(),
            hung_until: Time::ZERO,
            silent_until: LONG_AGO,
            read_only_until: LONG_AGO,
            commands: 0.0,
            service,
            is_busy: false,
        };
        let shards = (0..count).map(shard).collect();
        Shards { shards, service_ns, placement, patience: Time::NEVER, is_congested: false, busy_count: 0 }
    }

    pub fn len(&self) -> usize {
        self.shards.len()
    }

    /// The share of a shard's capacity that so many commands a second take.
    pub fn load_of(&self, commands_per_s: f64) -> f64 {
        commands_per_s * self.service_ns / 1e9
    }

    #[inline]
    pub fn shard_of(&self, item: Item) -> usize {
        match self.shards.len() {
            1 => 0,
            count => self.placement.branch(item.number()).index(count as u32) as usize,
        }
    }

    /// Returns when the command's turn comes.
    #[inline(always)]
    pub fn enqueue(&mut self, agenda: &mut Agenda, item: Item, weight: f64) -> Time {
        let (now, index) = (agenda.now(), self.shard_of(item));
        let shard = &mut self.shards[index];
        shard.commands += weight;
        let turn = shard.line.join(now, shard.service.scaled(weight));
        if shard.line.free_at() - now > self.patience && !shard.is_busy {
            self.congest(agenda);
        }
        turn
    }

    /// A `share` of the shards works off what it has, and then answers nothing for as long as the hang lasts.
    pub fn hang(&mut self, agenda: &mut Agenda, share: f64, until: Time) {
        let (now, count) = (agenda.now(), self.count_of(share));
        for shard in &mut self.shards[..count] {
            let added = if until == Time::NEVER { until } else { until - shard.hung_until.max(now) };
            shard.line.join(now, added.max(Time::ZERO));
            shard.hung_until = shard.hung_until.max(until);
        }
        self.congest(agenda);
    }

    /// Trouble with this `share` of the shards hits so many, from the first on.
    pub fn count_of(&self, share: f64) -> usize {
        (share * self.shards.len() as f64).ceil() as usize
    }

    pub fn fail_over(&mut self, agenda: &mut Agenda, share: f64, until: Time, is_read_only: bool) {
        let count = self.count_of(share);
        for shard in &mut self.shards[..count] {
            let end = if is_read_only { &mut shard.read_only_until } else { &mut shard.silent_until };
            *end = until.max(*end);
        }
        self.congest(agenda);
    }

    /// Whether a failover loses a command about `item`, and how.
    pub fn loss(&self, now: Time, item: Item, is_write: bool) -> Option<Loss> {
        let shard = &self.shards[self.shard_of(item)];
        match now < shard.silent_until {
            true => Some(Loss::Silence(shard.silent_until)),
            false => (is_write && now < shard.read_only_until).then_some(Loss::ReadOnly),
        }
    }

    #[cold]
    fn congest(&mut self, agenda: &mut Agenda) {
        if !std::mem::replace(&mut self.is_congested, true) {
            agenda.announce(Change::Redis);
        }
    }

    /// The most work that one shard was sent since the last call.
    pub fn take_most_work(&mut self) -> Time {
        let most =
            self.shards.iter_mut().map(|shard| std::mem::take(&mut shard.commands)).fold(0.0, f64::max);
        Time::nearest(most * self.service_ns)
    }

    /// If a shard has more than `backlog` to work off: since when it has had no rest.
    pub fn overloaded_since(&self, now: Time, backlog: Time) -> Option<Time> {
        let overloaded = self.shards.iter().filter(|shard| shard.line.free_at() - now > backlog);
        overloaded.map(|shard| shard.line.busy_since()).min()
    }
}

/// For commands that are not sent one by one.
impl Shards {
    /// Has a wait of more than `patience` announced.
    pub fn watch(&mut self, patience: Time) {
        self.patience = patience;
    }

    /// Whether there has been such a wait or a failover, and [`recover`](Shards::recover) has not seen it end.
    #[inline]
    pub fn is_congested(&self) -> bool {
        self.is_congested
    }

    /// Ends the congestion if the lines are short again, or else says when they may be.
    pub fn recover(&mut self, now: Time) -> Option<Time> {
        let calm = self.shards.iter().filter(|shard| !shard.is_busy);
        let last = calm.map(|shard| shard.line.free_at()).fold(now, Time::max);
        let failover = self.shards.iter().map(|shard| shard.silent_until.max(shard.read_only_until)).max()?;
        self.is_congested &= last - now > self.patience.scaled(0.5) || now < failover;
        self.is_congested.then_some(last.max(failover))
    }

    /// Says whether that is a change.
    pub fn set_busy(&mut self, agenda: &mut Agenda, index: usize, is_busy: bool) -> bool {
        let shard = &mut self.shards[index];
        let was_busy = std::mem::replace(&mut shard.is_busy, is_busy);
        self.busy_count = self.busy_count + usize::from(is_busy) - usize::from(was_busy);
        if was_busy && !is_busy && shard.line.free_at() - agenda.now() > self.patience {
            self.congest(agenda);
        }
        was_busy != is_busy
    }

    #[inline]
    pub fn is_any_busy(&self) -> bool {
        self.busy_count > 0
    }

    #[inline]
    pub fn is_busy(&self, shard: usize) -> bool {
        self.shards[shard].is_busy
    }

    /// Whether a command that reaches this shard `at` this time would have no wait to speak of.
    #[inline]
    pub fn is_calm(&self, shard: usize, at: Time) -> bool {
        !self.is_busy(shard) && self.shards[shard].line.free_at() - at <= self.patience
    }

    /// Has a command take its place in line. It is not counted in the shard's load.
    #[inline]
    pub fn occupy(&mut self, shard: usize, at: Time, weight: f64) {
        let shard = &mut self.shards[shard];
        shard.line.join(at, shard.service.scaled(weight));
    }

    /// Other work takes this `share` of a shard's time.
    #[inline]
    pub fn set_background(&mut self, shard: usize, share: f64) {
        self.shards[shard].service = Time::nearest(self.service_ns / (1.0 - share));
    }

    /// Counts commands in a shard's load.
    #[inline]
    pub fn count(&mut self, shard: usize, commands: f64) {
        self.shards[shard].commands += commands;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{ms, secs};

    #[test]
    fn commands_wait_for_those_before_them_and_for_a_hang() {
        let (mut agenda, mut shards) =
            (Agenda::new(secs(1), Time::NEVER), Shards::new(1, Some(1e3), Streams::new(1, 1)));
        let turns = [1.0, 3.0].map(|weight| shards.enqueue(&mut agenda, Item::HOTTEST, weight));
        assert_eq!(turns, [ms(1000), ms(1001)]);
        shards.hang(&mut agenda, 1.0, secs(3));
        shards.hang(&mut agenda, 1.0, secs(2));
        assert_eq!(shards.enqueue(&mut agenda, Item::HOTTEST, 1.0), ms(3004));
        assert_eq!((shards.take_most_work(), agenda.changes.len()), (ms(5), 1));
    }
}
