//! Redis as the application meets it: when a command runs, and when its reply or its error comes.

use super::keyspace::Keyspace;
use super::shards::Shards;
use crate::engine::{Time, ms};
use crate::scenario::{EventKind, OutageMode};
use crate::simulation::agenda::{Agenda, Change};
use crate::simulation::past::Past;
use crate::simulation::plan::{Home, Item, Plan, reply_time};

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
    commands: u64,
    timeouts: u64,
}

impl<'a> Server<'a> {
    pub fn new(plan: &'a Plan<'a>, past: &'a dyn Past) -> Self {
        let cache = &plan.scenario.cache;
        let hangs =
            plan.scenario.events.iter().any(|event| matches!(event.kind, EventKind::CacheHang { .. }));
        let shards = (cache.capacity.is_some() || hangs)
            .then(|| Shards::new(cache.shards, cache.capacity, plan.streams.named("shards")));
        let keys = vec![Keyspace::redis(plan, 0, Some(past))];
        Server { plan, keys, shards, outage: None, commands: 0, timeouts: 0 }
    }

    #[inline]
    pub fn keys(&mut self, release: u16) -> &mut Keyspace<'a> {
        &mut self.keys[usize::from(release)]
    }

    #[inline]
    pub fn shards(&mut self) -> Option<&mut Shards> {
        self.shards.as_mut()
    }

    /// Sends a command about `item` that counts as `weight` commands.
    #[inline(always)]
    pub fn send(&mut self, agenda: &mut Agenda, item: Item, weight: f64) -> Delivery {
        let (now, cache) = (agenda.now(), &self.plan.scenario.cache);
        self.commands += 1;
        let promptly = Delivery { runs_at: Some(now), reply_at: now + cache.round_trip, error: None };
        if let Some(stated) = self.outage {
            return Delivery {
                runs_at: None,
                error: Some(stated.unwrap_or(self.on_error(item))),
                ..promptly
            };
        }
        let Some(shards) = &mut self.shards else { return promptly };
        let turn = shards.enqueue(agenda, item, weight);
        let (runs_at, reply_at) =
            (Some(turn).filter(|turn| *turn != Time::NEVER), turn + reply_time(cache, weight));
        match cache.timeout.filter(|timeout| reply_at > now + *timeout) {
            Some(timeout) => {
                self.timeouts += 1;
                Delivery { runs_at, reply_at: now + timeout, error: Some(self.on_error(item)) }
            }
            None => Delivery { runs_at, reply_at, error: None },
        }
    }

    /// What the code that reads `item` makes of an error from Redis.
    #[cold]
    pub fn on_error(&self, item: Item) -> OutageMode {
        if self.plan.class(item).rules.parts.needs_redis {
            OutageMode::Closed
        } else {
            self.plan.scenario.cache.on_error
        }
    }

    #[inline]
    pub fn is_down(&self) -> bool {
        self.outage.is_some()
    }

    /// Whether a command gets its reply after about one round trip.
    #[inline]
    pub fn is_prompt(&self) -> bool {
        !self.is_down() && !self.shards.as_ref().is_some_and(Shards::is_congested)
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
