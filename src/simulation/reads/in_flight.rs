//! The reads that are in flight, from their start to their end.

use super::commands;
use super::operations::Operations;
use super::read::{Owner, Read, Work};
use crate::db::Timer;
use crate::engine::{Id, Slab, Time};
use crate::scenario::OnTimeout;
use crate::simulation::agenda::Event;
use crate::simulation::store;
use crate::simulation::system::System;
use crate::strategy::{Command, Failure, Key, Sent, Value, Wait, Woken};
use rustc_hash::FxHashMap;
use std::task::Poll;

/// A read whose strategy has something to do. That code runs outside the simulation's state.
#[derive(Clone, Copy)]
pub struct Step {
    pub read: Id,
    pub class: u8,
    /// What it sets out to do, if this is its first step.
    pub begins: Option<Work>,
}

pub struct Reads {
    all: Slab<Read>,
    operations: Operations,
    /// For the read in each slot, the value that its first `GET` found, if any.
    first_values: Vec<Value>,
    /// The slot of the read that started last.
    starting: usize,
    /// What a soft timeout will serve.
    fallbacks: FxHashMap<Id, Value>,
}

impl Reads {
    pub fn new(system: &System<'_>) -> Self {
        let operations = Operations::new(system.plan.pool_sizes().count());
        Reads {
            all: Slab::new(),
            operations,
            first_values: Vec::new(),
            starting: 0,
            fallbacks: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&Read> {
        self.all.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &Read)> {
        self.all.iter()
    }

    /// What [`iter`](Reads::iter) costs.
    pub fn peak_len(&self) -> usize {
        self.all.peak_len()
    }

    #[inline]
    pub fn operations(&self) -> &Operations {
        &self.operations
    }

    /// Adds a read that gets to its work `at` this time, with the `value` that it has found.
    #[inline(always)]
    pub fn add(&mut self, system: &mut System<'_>, read: Read, value: Option<Value>, at: Time) -> Id {
        let id = self.all.insert(Read { awaited: 1, ..read });
        if let Some(value) = value {
            self.first_values.resize(self.first_values.len().max(id.slot() + 1), value);
            self.first_values[id.slot()] = value;
        }
        let usual = if at == read.began { Time::ZERO } else { system.plan.scenario.cache.round_trip };
        system.agenda.at(at, usual, Event::Start(id));
        id
    }

    /// A read's first reply has come.
    #[inline(always)]
    pub fn start(&mut self, id: Id) -> Option<Step> {
        self.starting = id.slot();
        Some(Step { begins: Some(self.all.get(id)?.work), ..self.resume(id)? })
    }

    /// Of the read that started last.
    #[inline]
    pub fn first_value(&self) -> Value {
        self.first_values[self.starting]
    }

    #[inline(always)]
    pub fn resume(&mut self, id: Id) -> Option<Step> {
        let read = self.all.get_mut(id)?;
        read.awaited -= 1;
        Some(Step { read: id, class: read.item.class, begins: None })
    }

    /// The next read whose operation something else has ended.
    #[inline(always)]
    pub fn next_waking(&mut self) -> Option<Step> {
        loop {
            let id = self.operations.next_waking()?;
            if let Some(step) = self.resume(id) {
                return Some(step);
            }
        }
    }

    #[inline]
    pub fn elapse(&mut self, system: &mut System<'_>, operation: Id) -> Option<Step> {
        let id = self.operations.elapse(system, &self.all, operation)?;
        self.resume(id)
    }

    #[inline(always)]
    pub fn fire(&mut self, system: &mut System<'_>, timer: Timer) -> Option<Step> {
        let id = self.operations.fire(system, &mut self.all, timer)?;
        self.resume(id)
    }

    /// Whether anything is going to resume a read that waits.
    #[inline]
    pub fn is_awaited(&self, id: Id) -> bool {
        self.all[id].awaited > 0
    }

    /// Lets a read finish in the background, because the request that began it no longer waits for it.
    #[inline]
    pub fn disown(&mut self, id: Id) {
        self.all[id].owner = Owner::Nobody;
    }

    /// Makes its queries and sleeps fail, now and from now on.
    pub fn cancel(&mut self, system: &mut System<'_>, id: Id, how: OnTimeout) {
        self.operations.cancel(system, &mut self.all[id], how);
    }

    /// Ends a read. The database is not told of any query that it leaves behind.
    #[inline(always)]
    pub fn remove(
        &mut self,
        system: &mut System<'_>,
        id: Id,
        result: &Result<Value, Failure>,
    ) -> Option<Read> {
        while let Some(operation) = self.all.get(id)?.operations {
            self.operations.abandon(system, &mut self.all, operation, OnTimeout::Orphan);
        }
        let read = self.all.remove(id)?;
        if read.is.leading_flight {
            self.operations.land(system, &mut self.all, &read, result);
        }
        match result {
            Ok(value) => store::copy_locally(system, read.item, read.site.release, read.site.instance, value),
            Err(Failure::Crashed) if read.holds_a_lock() => {
                system.recorder.record.note_crash(system.agenda.now(), read.item.class)
            }
            Err(_) => {}
        }
        Some(read)
    }

    /// Panics unless the locks, waiters and connections agree with the reads.
    pub fn audit(&self, system: &System<'_>) {
        let leaders = self.all.iter().filter(|(_, read)| read.is.leading_flight).count();
        assert_eq!(system.flights.held(), leaders, "process locks");
        self.operations.audit(system, &self.all);
    }
}

/// What a strategy asks for.
impl Reads {
    #[inline(always)]
    pub fn send(
        &mut self,
        system: &mut System<'_>,
        id: Id,
        key: Key,
        command: &Command<'_>,
        has_lagged: bool,
    ) -> Sent {
        let read = &mut self.all[id];
        let sent = commands::send(system, id, read, key, command, has_lagged);
        let unlocks = key == Key::Lock && matches!(command, Command::Del | Command::DelIfOwner);
        if unlocks && system.plan.class(read.item).rules.parts.signalled && sent.reply.is_some() {
            self.operations.signal(system, read, sent.due);
        }
        sent
    }

    pub fn resume_at(&mut self, system: &mut System<'_>, id: Id, at: Time) {
        self.all[id].awaited += 1;
        system.agenda.queue.at(at, Event::Resume(id));
    }

    /// Records why a read is about to wait, for its own query or else for another's.
    #[inline(always)]
    pub fn note_wait(&mut self, system: &mut System<'_>, id: Id, is_load: bool) {
        let (now, read) = (system.now(), &mut self.all[id]);
        let is_awaited = matches!(read.owner, Owner::Attempt(..));
        let is_held = is_awaited && !std::mem::replace(&mut read.is.counted_as_held, true);
        if is_load {
            system.recorder.note_load(read.item, is_awaited);
        }
        if is_load || is_held {
            system.recorder.record.note_miss(now, read.item, read.reason, is_load, is_held);
        }
    }

    #[inline(always)]
    pub fn begin(&mut self, system: &mut System<'_>, id: Id, wait: Wait) -> Id {
        self.operations.begin(system, id, &mut self.all[id], wait)
    }

    #[inline(always)]
    pub fn take_result(&mut self, operation: Id) -> Poll<Result<Woken, Failure>> {
        self.operations.take_result(&mut self.all, operation)
    }

    pub fn abandon(&mut self, system: &mut System<'_>, operation: Id) {
        self.operations.abandon(system, &mut self.all, operation, OnTimeout::Cancel);
    }

    pub fn lead_flight(&mut self, system: &mut System<'_>, id: Id) -> bool {
        let read = &mut self.all[id];
        read.is.leading_flight = read.is.leading_flight || system.flights.lead(read.flight(system.plan));
        read.is.leading_flight
    }

    pub fn detach(&mut self, id: Id) {
        self.all[id].is.detached = true;
    }

    /// Has `value` served `after` so long, if the client still waits then.
    pub fn set_fallback(&mut self, system: &mut System<'_>, id: Id, value: &Value, after: Time) {
        self.fallbacks.insert(id, *value);
        system.agenda.queue.after_constant(after, Event::SoftTimeout(id));
    }

    pub fn take_fallback(&mut self, id: Id) -> Option<Value> {
        self.fallbacks.remove(&id)
    }

    /// Begins a sleep that lasts until [`end_sleep_at`](Reads::end_sleep_at).
    pub fn begin_open_sleep(&mut self, system: &mut System<'_>, id: Id) -> Id {
        self.operations.begin_open_sleep(system, id, &mut self.all[id])
    }

    /// The read wakes `at` this time, with so many reads of a round of polls behind it, and perhaps its lag too.
    pub fn end_sleep_at(
        &mut self,
        system: &mut System<'_>,
        sleep: Id,
        at: Time,
        reads_done: u8,
        has_lagged: bool,
    ) {
        let is_polling = reads_done > 0 || has_lagged;
        if let Some(id) = self.operations.end_sleep_at(system, sleep, at, is_polling.then_some(reads_done)) {
            self.all[id].is.done_lagging = has_lagged;
        }
    }
}
