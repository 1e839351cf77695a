//! The queries, sleeps and flights that reads wait for. Each has a result of its own, and can be stopped.

use super::batches::Batches;
use super::read::Read;
use crate::db::{Ending, Timer};
use crate::engine::{Id, Slab, Time, uniform};
use crate::scenario::OnTimeout;
use crate::simulation::agenda::Event;
use crate::simulation::breakers::Call;
use crate::simulation::plan::{Home, Item};
use crate::simulation::system::System;
use crate::strategy::{Failure, Key, OnLeaderError, PollFor, Value, Wait, Woken};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::task::Poll;

#[derive(Clone, Copy)]
enum State {
    Querying(Id, Call),
    Computing(Value),
    Sleeping,
    /// In the middle of a round of polls that was skipped. Like any command, that is not interrupted.
    Polling {
        reads_done: u8,
    },
    Following,
    Done(Result<Woken, Failure>),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Load,
    LockWait,
    Over,
}

impl State {
    #[inline(always)]
    fn kind(&self) -> Kind {
        match self {
            State::Querying(..) | State::Computing(_) => Kind::Load,
            State::Sleeping | State::Polling { .. } | State::Following => Kind::LockWait,
            State::Done(_) => Kind::Over,
        }
    }
}

#[derive(Clone, Copy)]
struct Operation {
    read: Id,
    /// Of the same read.
    next: Option<Id>,
    state: State,
}

pub struct Operations {
    all: Slab<Operation>,
    /// Reads to resume, because something other than its own timer has ended an operation.
    waking: VecDeque<Id>,
    awaiting_lock: u32,
    /// For each fleet lock, the sleeps that its release ends. Some may be over already.
    listeners: FxHashMap<(Home, Item), VecDeque<Id>>,
    /// For each instance, its loads that are under way.
    loads: Vec<u32>,
    batches: Batches,
}

/// To its breaker, a query that is stopped has timed out.
fn stop_query(system: &mut System<'_>, query: Id, call: Call, how: OnTimeout) {
    let now = system.now();
    match how {
        OnTimeout::Orphan => system.db.abandon(&mut system.agenda.queue, query),
        _ => system.db.cancel(&mut system.agenda.queue, query),
    }
    system.recorder.note_db(now, system.db.load());
    system.db_breakers.iter_mut().for_each(|breakers| breakers.note(now, call, true));
}

impl Operations {
    pub(super) fn new(instances: usize) -> Self {
        Operations {
            all: Slab::new(),
            waking: VecDeque::new(),
            awaiting_lock: 0,
            loads: vec![0; instances],
            listeners: FxHashMap::default(),
            batches: Batches::default(),
        }
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, system: &mut System<'_>, read_id: Id, read: &mut Read, wait: Wait) -> Id {
        let (now, plan) = (system.now(), system.plan);
        let id = self.all.next_id();
        let state = match wait {
            _ if read.is.cancelled => self.fail_at_once(read_id, Failure::Cancelled),
            Wait::Query => {
                read.load_began = now;
                self.query(system, id, read).unwrap_or_else(|| self.fail_at_once(read_id, Failure::Database))
            }
            Wait::Sleep(time) => {
                system.agenda.queue.at(now + time.max(Time::ZERO), Event::Elapsed(id));
                State::Sleeping
            }
            Wait::Poll { sleep, .. } => {
                match sleep == plan.class(read.item).rules.longest_poll {
                    true => system.agenda.queue.after_constant(sleep, Event::Elapsed(id)),
                    false => system.agenda.queue.at(now + sleep, Event::Elapsed(id)),
                }
                State::Sleeping
            }
            Wait::Signal(deadline) => self.listen(system, read, id, deadline),
            Wait::Flight(deadline) => {
                if read.is.leading_flight || !system.flights.follow(read.flight(plan), id, read.item.rank) {
                    system.agenda.fail("it follows a flight that no other request leads");
                } else if deadline != Time::NEVER {
                    system.agenda.queue.at(deadline.max(now), Event::Elapsed(id));
                }
                State::Following
            }
        };
        self.add(system, read_id, read, state)
    }

    /// Has the operation `id` sleep until the read's fleet lock is released or lapses, or until `deadline`.
    #[cold]
    fn listen(&mut self, system: &mut System<'_>, read: &Read, id: Id, deadline: Time) -> State {
        let (now, lock @ (home, item)) = (system.now(), read.fleet_lock(system.plan));
        let lapses = system.keys(home, item.class).peek(now, (item, Key::Lock)).map_or(now, |it| it.gone_at);
        if deadline.min(lapses) != Time::NEVER {
            system.agenda.queue.at(deadline.min(lapses).max(now), Event::Elapsed(id));
        }
        self.listeners.entry(lock).or_default().push_back(id);
        State::Sleeping
    }

    /// Wakes those who wait for the lock that `holder` has released. If each must take it in turn, only the first wakes.
    #[cold]
    pub(super) fn signal(&mut self, system: &mut System<'_>, holder: &Read, at: Time) {
        // A Redis that hangs for good tells nobody.
        if at == Time::NEVER {
            return;
        }
        let lock = holder.fleet_lock(system.plan);
        let Some(mut sleeps) = self.listeners.remove(&lock) else { return };
        while let Some(id) = sleeps.pop_front() {
            if self.all.get(id).is_some_and(|operation| matches!(operation.state, State::Sleeping)) {
                system.agenda.queue.at(at, Event::Elapsed(id));
                if system.plan.class(holder.item).rules.parts.polls_for() == PollFor::Lock {
                    self.listeners.insert(lock, sleeps);
                    return;
                }
            }
        }
    }

    fn fail_at_once(&mut self, read: Id, failure: Failure) -> State {
        self.waking.push_back(read);
        State::Done(Err(failure))
    }

    /// Shares the query of the read's batch, or else sends one. `None` if the instance's breaker is open.
    #[inline(always)]
    fn query(&mut self, system: &mut System<'_>, id: Id, read: &Read) -> Option<State> {
        let (now, instance) = (system.now(), read.site.instance);
        if let Some(first) = read.batch().and_then(|batch| self.batches.join(batch, id)) {
            return Some(self.all[first].state);
        }
        let Some(call) =
            system.db_breakers.as_mut().map_or(Some(Call::default()), |it| it.admit(now, instance))
        else {
            read.batch().and_then(|batch| self.batches.leave(batch, id));
            return None;
        };
        let query = system.db.submit(&mut system.agenda.queue, id, instance, read.item.class);
        system.recorder.note_db(now, system.db.load());
        Some(State::Querying(query, call))
    }

    /// A sleep that lasts until [`end_sleep_at`](Operations::end_sleep_at) says.
    pub(super) fn begin_open_sleep(&mut self, system: &mut System<'_>, read_id: Id, read: &mut Read) -> Id {
        self.add(system, read_id, read, State::Sleeping)
    }

    /// Returns the read, unless the sleep was interrupted.
    pub(super) fn end_sleep_at(
        &mut self,
        system: &mut System<'_>,
        id: Id,
        at: Time,
        reads_done: Option<u8>,
    ) -> Option<Id> {
        let operation =
            self.all.get_mut(id).filter(|operation| matches!(operation.state, State::Sleeping))?;
        operation.state = reads_done.map_or(State::Sleeping, |reads_done| State::Polling { reads_done });
        system.agenda.queue.at(at, Event::Elapsed(id));
        Some(operation.read)
    }

    #[inline(always)]
    fn add(&mut self, system: &mut System<'_>, read_id: Id, read: &mut Read, state: State) -> Id {
        let id = self.all.insert(Operation { read: read_id, next: read.operations, state });
        (read.operations, read.awaited) = (Some(id), read.awaited + 1);
        self.count(system, read, state.kind(), 1);
        id
    }

    #[inline(always)]
    fn end(&mut self, system: &mut System<'_>, id: Id, read: &Read, result: Result<Woken, Failure>) {
        let state = &mut self.all[id].state;
        let kind = state.kind();
        *state = State::Done(result);
        self.count(system, read, kind, -1);
    }

    #[inline(always)]
    fn count(&mut self, system: &mut System<'_>, read: &Read, kind: Kind, change: i32) {
        match kind {
            Kind::Load if read.counts_as_load() => {
                let loads = &mut self.loads[read.site.instance as usize];
                *loads = loads.wrapping_add_signed(change);
            }
            Kind::LockWait => {
                self.awaiting_lock = self.awaiting_lock.wrapping_add_signed(change);
                system.recorder.note_lock_waiters(system.agenda.now(), self.awaiting_lock);
            }
            _ => {}
        }
    }

    /// An operation's own timer has fired. Returns the read to resume.
    #[inline]
    pub(super) fn elapse(&mut self, system: &mut System<'_>, reads: &Slab<Read>, id: Id) -> Option<Id> {
        let Operation { read, state, .. } = *self.all.get(id)?;
        let result = match state {
            State::Computing(value) => Ok(Woken::With(system.writes.stamp(reads[read].item, value))),
            State::Sleeping => Ok(Woken::After { reads_done: 0 }),
            State::Polling { reads_done } => Ok(Woken::After { reads_done }),
            State::Following => Err(Failure::WaitLimit),
            State::Querying(..) | State::Done(_) => return None,
        };
        self.end(system, id, &reads[read], result);
        Some(read)
    }

    /// A timer of the database has fired. Returns the read to resume.
    #[inline(always)]
    pub(super) fn fire(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Slab<Read>,
        timer: Timer,
    ) -> Option<Id> {
        let ended = system.db.fire(&mut system.agenda.queue, timer);
        let now = system.now();
        system.recorder.note_db(now, system.db.load());
        let (id, ending) = ended?;
        let Operation { read, state, .. } = self.all[id];
        if let (Some(breakers), State::Querying(_, call)) = (&mut system.db_breakers, state) {
            breakers.note(now, call, !matches!(ending, Ending::Answered { .. }));
        }
        if let Some(batch) = reads[read].batch() {
            for sharer in self.batches.end(batch) {
                let read = self.end_query(system, reads, sharer, ending);
                self.waking.extend(read);
            }
        }
        self.end_query(system, reads, id, ending)
    }

    /// Returns the read to resume, unless it has more to compute.
    #[inline(always)]
    fn end_query(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Slab<Read>,
        id: Id,
        ending: Ending,
    ) -> Option<Id> {
        let (now, read_id) = (system.now(), self.all[id].read);
        let read = &mut reads[read_id];
        let result = match ending {
            Ending::Failed => Err(Failure::Database),
            Ending::NoConnection => Err(Failure::PoolTimeout),
            Ending::Refused => Err(Failure::TooManyConnections),
            Ending::Answered { asked, started } => {
                read.is.after_own_query = true;
                system.recorder.note_query(read.began, asked, started, now);
                let outdated_at =
                    system.writes.first_after(read.item, started - system.plan.scenario.db.replica_lag);
                let loaded = |at: Time| Value { outdated_at, ..Value::loaded(started, at - asked) };
                if let Some(compute) = system.plan.class(read.item).compute {
                    let done_at = now + compute.draw(&mut system.draws.compute);
                    system.agenda.queue.at(done_at, Event::Elapsed(id));
                    self.all[id].state = State::Computing(loaded(done_at));
                    return None;
                }
                Ok(Woken::With(loaded(now)))
            }
        };
        self.end(system, id, read, result);
        Some(read_id)
    }

    /// Hands out a result, and forgets the operation.
    #[inline(always)]
    pub(super) fn take_result(&mut self, reads: &mut Slab<Read>, id: Id) -> Poll<Result<Woken, Failure>> {
        let Operation { read, state: State::Done(result), .. } = self.all[id] else { return Poll::Pending };
        self.remove(&mut reads[read], id);
        Poll::Ready(result)
    }

    #[inline(always)]
    fn remove(&mut self, read: &mut Read, id: Id) {
        let next = self.all.remove(id).and_then(|removed| removed.next);
        let Some(mut earlier) = read.operations.filter(|first| *first != id) else {
            return read.operations = next;
        };
        while let Some(later) = self.all[earlier].next.filter(|later| *later != id) {
            earlier = later;
        }
        self.all[earlier].next = next;
    }

    /// Stops an operation whose result nobody wants. `how` says whether the database is told.
    pub(super) fn abandon(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Slab<Read>,
        id: Id,
        how: OnTimeout,
    ) {
        let Some(&Operation { read, state, .. }) = self.all.get(id) else { return };
        let read = &mut reads[read];
        if !matches!(state, State::Done(_)) {
            self.stop(system, id, read, how);
            read.awaited -= 1;
        }
        self.remove(read, id);
    }

    /// Makes all of a read's operations fail, now and from now on.
    pub(super) fn cancel(&mut self, system: &mut System<'_>, read: &mut Read, how: OnTimeout) {
        read.is.cancelled = true;
        let mut next = read.operations;
        while let Some(id) = next {
            let Operation { read: read_id, state, next: later } = self.all[id];
            if !matches!(state, State::Done(_) | State::Polling { .. }) {
                self.stop(system, id, read, how);
                self.waking.push_back(read_id);
            }
            next = later;
        }
    }

    fn stop(&mut self, system: &mut System<'_>, id: Id, read: &Read, how: OnTimeout) {
        if let State::Querying(query, call) = self.all[id].state {
            match read.batch().and_then(|batch| self.batches.leave(batch, id)) {
                Some(sharer) => system.db.hand_over(query, sharer),
                None => stop_query(system, query, call, how),
            }
        }
        self.end(system, id, read, Err(Failure::Cancelled));
    }

    /// The leader of a flight has ended. Its followers share its result, or one of them leads next.
    pub(super) fn land(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Slab<Read>,
        leader: &Read,
        result: &Result<Value, Failure>,
    ) {
        let parts = &system.plan.class(leader.item).rules.parts;
        let shares = !parts.lock_hits && (result.is_ok() || parts.on_leader_error != OnLeaderError::Retry);
        let still_waits =
            |id| self.all.get(id).is_some_and(|operation| matches!(operation.state, State::Following));
        let rng = &mut system.draws.strategy;
        let pick = |waiters| match parts.fair_lock || waiters < 2 {
            true => 0,
            false => (uniform(rng) * waiters as f64) as usize,
        };
        let landing = system.flights.land(
            leader.flight(system.plan),
            shares.then_some(leader.item.rank),
            still_waits,
            pick,
        );
        let result = result.map(|value| Woken::With(system.writes.stamp(leader.item, value)));
        let sharers = landing.sharers.into_iter().map(|id| (id, result));
        for (id, result) in sharers.chain(landing.next_leader.map(|id| (id, Ok(Woken::Leading)))) {
            let read_id = self.all[id].read;
            reads[read_id].is.leading_flight = Some(id) == landing.next_leader;
            self.end(system, id, &reads[read_id], result);
            self.waking.push_back(read_id);
        }
    }

    #[inline]
    pub(super) fn next_waking(&mut self) -> Option<Id> {
        self.waking.pop_front()
    }

    /// The reads that are loading.
    pub fn loaders(&self) -> impl Iterator<Item = Id> {
        self.all
            .iter()
            .filter(|(_, operation)| operation.state.kind() == Kind::Load)
            .map(|(_, operation)| operation.read)
    }

    /// If `read` is loading: the earliest that its query, or the computing after it, can end by itself.
    pub fn earliest_load_end(&self, system: &System<'_>, read: &Read) -> Option<Time> {
        match self.all[read.operations?].state {
            State::Querying(query, _) => Some(system.db.earliest_end(query)),
            State::Computing(value) => Some(read.load_began + value.delta()),
            _ => None,
        }
    }

    pub fn loads_on(&self, instance: u32) -> u32 {
        self.loads[instance as usize]
    }

    /// Panics unless the counts agree with the operations and the database.
    pub(super) fn audit(&self, system: &System<'_>, reads: &Slab<Read>) {
        let count =
            |is: fn(&State) -> bool| self.all.iter().filter(|(_, operation)| is(&operation.state)).count();
        assert!(self.all.iter().all(|(_, operation)| reads.get(operation.read).is_some()), "operations");
        assert_eq!(
            count(|state| state.kind() == Kind::LockWait),
            self.awaiting_lock as usize,
            "waiters for locks"
        );
        let is_cached = |read: &Id| reads[*read].counts_as_load();
        assert_eq!(
            self.loaders().filter(is_cached).count(),
            self.loads.iter().sum::<u32>() as usize,
            "loads"
        );
        system.db.audit(count(|state| matches!(state, State::Querying(..))) - self.batches.sharers());
    }
}
