//! What the parts of a run share: the events to come, and the changes that they announce.

use super::breakers::Call;
use super::plan::{Home, Item};
use crate::db;
use crate::engine::{Id, Queue, Time};
use crate::strategy::Key;

#[derive(Clone, Copy)]
pub enum Event {
    Db(db::Timer),
    /// The reply to a read's first `GET` has come.
    Start(Id),
    /// A read has a command's reply, or its own timer has fired.
    Resume(Id),
    /// An operation's time is up.
    Elapsed(Id),
    SoftTimeout(Id),
    Crash(Id),
    /// A breaker learns how a command to Redis has ended.
    CommandEnds {
        call: Call,
        has_failed: bool,
    },

    /// A page has the replies to its plain hits.
    PageHits(Id),
    /// A request that has had its answer leaves its worker on this instance.
    WorkerFree(u32),
    ClientTimeout,
    Retry(Id),
    ClientAsks,

    /// These three name a release.
    Booted(u16),
    Switch {
        release: u16,
        instance: u32,
    },
    WarmingDue(u16),

    /// These two name an event of the scenario.
    Begins {
        event: u32,
        repeat: u32,
    },
    Ends(u32),
    RampStep,
    FirstExpiry,
    ArrivalsStart,
    ArrivalsStop,

    /// The rest are the shortcuts' own.
    LockMayBeFree(Id),
    Unpark(Id),
    ReviewLoad,
    RedisMayBePrompt,
    ChooseMode,
    ForeseenWrite(Item),
    TailLoads,
}

impl From<db::Timer> for Event {
    fn from(timer: db::Timer) -> Event {
        Event::Db(timer)
    }
}

/// What a part announces when it changes. Only the shortcuts listen.
#[derive(Clone, Copy)]
pub enum Change {
    Key {
        home: Home,
        item: Item,
        key: Key,
        effect: Effect,
    },
    /// Many keys, or the caches that are in use.
    Keys,
    /// The rate of requests, or the number of instances that share it.
    Rate,
    /// Whether every instance is up, runs the same release and has workers to spare.
    Fleet,
    /// Whether Redis answers promptly.
    Redis,
    /// An event of the scenario will begin at this time.
    Coming(Time),
    /// What the reads that are only counted take of Redis and the workers.
    CountedLoad,
}

/// What a change does to the readers of a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The key had no fresh value.
    Fills,
    /// A fresh value gives way to one that lasts at least as long, and no write has outdated either.
    Renews,
    /// A fresh value is gone, or may now be worse.
    Spoils,
}

pub struct Agenda {
    pub queue: Queue<Event>,
    pub changes: Vec<Change>,
    /// Whether events of the scenario wait for the hottest key's first value to expire.
    pub awaits_first_expiry: bool,
    /// No event happens from then on.
    pub stop_at: Time,
    /// A rule that the strategy has broken.
    pub fault: Option<String>,
}

impl Agenda {
    pub fn new(now: Time, stop_at: Time) -> Self {
        Agenda {
            queue: Queue::starting_at(now),
            changes: Vec::new(),
            awaits_first_expiry: false,
            stop_at,
            fault: None,
        }
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.queue.now()
    }

    /// For a reply, which comes the `usual` time from now unless it has had to wait in line.
    #[inline(always)]
    pub fn at(&mut self, at: Time, usual: Time, event: Event) {
        if at == self.now() + usual {
            self.queue.after_constant(usual, event)
        } else {
            self.queue.mostly_in_order(at, event)
        }
    }

    /// For the beginning of an event of the scenario.
    pub fn foretell(&mut self, at: Time, event: Event) {
        self.queue.at(at, event);
        self.announce(Change::Coming(at));
    }

    #[inline]
    pub fn announce(&mut self, change: Change) {
        self.changes.push(change);
    }

    pub fn stop(&mut self) {
        self.stop_at = self.now();
    }

    #[cold]
    pub fn fail(&mut self, fault: impl Into<String>) {
        self.fault.get_or_insert_with(|| fault.into());
        self.stop();
    }
}
