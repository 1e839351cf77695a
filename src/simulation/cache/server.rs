//! Redis as the application meets it: when a command runs, and when its reply or its error comes.

use super::journal::Undo;
use super::keyspace::Keyspace;
use super::shards::{Loss, Shards};
use crate::engine::{Time, ms};
use crate::scenario::{EventKind, OutageMode};
use crate::simulation::agenda::{Agenda, Change, Event};
use crate::simulation::breakers::{Breakers, Call};
use crate::simulation::past::Past;
use crate::simulation::plan::{Home, Item, Plan, reply_time};

/// A command, as far as its delivery depends on it.
#[derive(Clone, Copy)]
pub struct Order {
    /// Who sends it.
    pub instance: u32,
    pub item: Item,
    /// It counts as so many commands.
    pub weight: f64,
    /// Whether a replica would refuse it.
    pub is_write: bool,
}

/// What becomes of a command.
///
/// A key's commands run in the order in which they are sent. So each is carried out at once, with the clock
/// of its turn, and waiting in line costs no event.
#[derive(Clone, Copy)]
pub struct Delivery {
    /// `None` if it never runs.
    pub runs_at: Option<Time>,
    pub reply_at: Time,
    /// If the application gets no reply: what it makes of that.
    pub error: Option<OutageMode>,
}

impl Delivery {
    /// A shard with less to work off than this has no queue to speak of.
    pub const NOTICEABLE_WAIT: Time = ms(10);

    /// Of a command to an instance's own cache.
    #[inline]
    pub fn at_once(now: Time) -> Delivery {
        Delivery { runs_at: Some(now), reply_at: now, error: None }
    }
}

pub struct Server<'a> {
    plan: &'a Plan<'a>,
    /// One for each release.
    keys: Vec<Keyspace<'a>>,
    /// `None` if no command can ever wait.
    shards: Option<Shards>,
    /// During an outage: the mode that its event states, if any.
    outage: Option<Option<OutageMode>>,
    breakers: Option<Breakers>,
    /// The commands that are going to fail, and that their breakers have yet to hear of.
    failing: u32,
    commands: u64,
    timeouts: u64,
}

impl<'a> Server<'a> {
    pub fn new(plan: &'a Plan<'a>, past: &'a dyn Past) -> Self {
        let cache = &plan.scenario.cache;
        let hangs = plan
            .scenario
            .events
            .iter()
            .any(|event| matches!(event.kind, EventKind::CacheHang { .. } | EventKind::Failover { .. }));
        let shards = (cache.capacity.is_some() || hangs)
            .then(|| Shards::new(cache.shards, cache.capacity, plan.streams.named("shards")));
        let keys = vec![Keyspace::redis(plan, 0, Some(past))];
        let breakers = cache.breaker.map(|breaker| Breakers::new(breaker, plan.most_instances as usize));
        Server { plan, keys, shards, outage: None, breakers, failing: 0, commands: 0, timeouts: 0 }
    }

    #[inline]
    pub fn keys(&mut self, release: u16) -> &mut Keyspace<'a> {
        &mut self.keys[usize::from(release)]
    }

    #[inline]
    pub fn keys_and_shards(&mut self, release: u16) -> (&mut Keyspace<'a>, Option<&mut Shards>) {
        (&mut self.keys[usize::from(release)], self.shards.as_mut())
    }

    #[inline]
    pub fn shards(&mut self) -> Option<&mut Shards> {
        self.shards.as_mut()
    }

    #[inline(always)]
    pub fn send(&mut self, agenda: &mut Agenda, order: Order) -> Delivery {
        if self.breakers.is_some() {
            self.send_through_breaker(agenda, order)
        } else {
            self.deliver(agenda, order).0
        }
    }

    #[inline(never)]
    fn send_through_breaker(&mut self, agenda: &mut Agenda, order: Order) -> Delivery {
        let (now, cache) = (agenda.now(), &self.plan.scenario.cache);
        let Some(call) = self.breakers.as_mut().and_then(|breakers| breakers.admit(now, order.instance))
        else {
            return Delivery { runs_at: None, reply_at: now, error: Some(self.on_error(order.item)) };
        };
        let (delivery, has_failed) = self.deliver(agenda, order);
        if (has_failed || !self.are_breakers_idle()) && delivery.reply_at != Time::NEVER {
            self.change_breakers(agenda, |server| server.failing += u32::from(has_failed));
            agenda.at(delivery.reply_at, cache.round_trip, Event::CommandEnds { call, has_failed });
        }
        delivery
    }

    /// Also says whether Redis fails to answer. An error that it replies is an answer.
    #[inline(always)]
    fn deliver(
        &mut self,
        agenda: &mut Agenda,
        Order { item, weight, is_write, .. }: Order,
    ) -> (Delivery, bool) {
        let (now, cache) = (agenda.now(), &self.plan.scenario.cache);
        self.commands += 1;
        let item = if cache.shards > 1 { self.plan.class(item).placed(item, self.commands) } else { item };
        let in_a_round_trip = now + cache.round_trip;
        let (runs_at, reply_at, is_silent) = match &mut self.shards {
            _ if self.outage.is_some() => (None, in_a_round_trip, true),
            None => return (Delivery { runs_at: Some(now), reply_at: in_a_round_trip, error: None }, false),
            Some(shards) => match shards.is_congested().then(|| shards.loss(now, item, is_write)).flatten() {
                Some(Loss::ReadOnly) => (None, in_a_round_trip, false),
                Some(Loss::Silence(until)) => (None, until, true),
                None => {
                    let turn = shards.enqueue(agenda, item, weight);
                    (Some(turn).filter(|turn| *turn != Time::NEVER), turn + reply_time(cache, weight), false)
                }
            },
        };
        let given_up_at = cache.timeout.map(|timeout| now + timeout).filter(|at| reply_at > *at);
        self.timeouts += u64::from(given_up_at.is_some());
        let error = (runs_at.is_none() || given_up_at.is_some()).then(|| self.on_error(item));
        (
            Delivery { runs_at, reply_at: given_up_at.unwrap_or(reply_at), error },
            is_silent || given_up_at.is_some(),
        )
    }

    /// A command that went through a breaker has its reply or its error.
    pub fn note_end(&mut self, agenda: &mut Agenda, call: Call, has_failed: bool) {
        let now = agenda.now();
        self.change_breakers(agenda, |server| {
            server.failing -= u32::from(has_failed);
            server.breakers.iter_mut().for_each(|breakers| breakers.note(now, call, has_failed));
        });
    }

    pub fn reset_breaker(&mut self, agenda: &mut Agenda, instance: u32) {
        self.change_breakers(agenda, |server| server.breakers.iter_mut().for_each(|it| it.reset(instance)));
    }

    fn change_breakers(&mut self, agenda: &mut Agenda, change: impl FnOnce(&mut Self)) {
        let were_idle = self.are_breakers_idle();
        change(self);
        if were_idle != self.are_breakers_idle() {
            agenda.announce(Change::Redis);
        }
    }

    /// What the code that reads `item` makes of an error from Redis.
    #[cold]
    pub fn on_error(&self, item: Item) -> OutageMode {
        let needs_redis = self.plan.class(item).rules.parts.needs_redis;
        let usual = if needs_redis { OutageMode::Closed } else { self.plan.scenario.cache.on_error };
        self.outage.flatten().unwrap_or(usual)
    }

    /// Whether no breaker cares about a command that succeeds.
    #[inline]
    fn are_breakers_idle(&self) -> bool {
        self.failing == 0 && self.breakers.as_ref().is_none_or(Breakers::are_healthy)
    }

    /// Whether a write about `item` from this instance would never reach Redis.
    pub fn is_cut_off(&self, now: Time, instance: u32, item: Item) -> bool {
        self.outage.is_some()
            || self.shards.as_ref().is_some_and(|shards| shards.loss(now, item, true).is_some())
            || self.breakers.as_ref().is_some_and(|breakers| breakers.is_open(now, instance))
    }

    /// Whether a command gets its reply after about one round trip, and leaves no trace in a breaker.
    #[inline]
    pub fn is_prompt(&self) -> bool {
        self.outage.is_none()
            && !self.shards.as_ref().is_some_and(Shards::is_congested)
            && self.are_breakers_idle()
    }

    /// Takes the changes that this `share` of the shards has made `since` then, the latest first.
    pub fn take_unreplicated(&mut self, release: u16, share: f64, since: Time) -> Vec<Undo> {
        let (Some(shards), Some(journal)) = (&self.shards, &mut self.keys[usize::from(release)].journal)
        else {
            return Vec::new();
        };
        journal.take(since, |(item, _)| shards.shard_of(item) < shards.count_of(share))
    }

    pub fn set_outage(&mut self, agenda: &mut Agenda, outage: Option<Option<OutageMode>>) {
        if std::mem::replace(&mut self.outage, outage) != outage {
            agenda.announce(Change::Redis);
        }
    }

    /// Makes the keyspace of the next release: an empty one, or that of the release that it `takes_over` from.
    pub fn add_release(&mut self, takes_over: Option<u16>) {
        let release = self.keys.len() as u16;
        let keys = match takes_over {
            Some(old) => self.keys(old).hand_over(Home::redis(release)),
            None => Keyspace::redis(self.plan, release, None),
        };
        self.keys.push(keys);
    }

    /// Counts commands that were not sent one by one.
    #[inline]
    pub fn count(&mut self, commands: u64) {
        self.commands += commands;
    }

    pub fn commands(&self) -> u64 {
        self.commands
    }

    pub fn timeouts(&self) -> u64 {
        self.timeouts
    }

    pub fn evictions(&self) -> u64 {
        self.keys.iter().map(Keyspace::evictions).sum()
    }
}
