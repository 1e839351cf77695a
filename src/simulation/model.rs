//! The whole model, with no shortcut: it takes arrivals and events, and says which strategy code is to run.

use super::agenda::Event;
use super::attempts::Attempts;
use super::clients::{Client, Wanted};
use super::plan::Item;
use super::reads::{Owner, Reads, Step, Work};
use super::system::System;
use super::warming::Warmer;
use super::writes;
use crate::engine::{Id, Streams};
use crate::strategy::{Failure, Value, Wait};

pub struct Model<'a> {
    pub system: System<'a>,
    pub attempts: Attempts<'a>,
    pub reads: Reads,
    warmer: Warmer,
    /// Counts requests, so that each meets the same instance under every strategy.
    arrivals: u64,
    /// The next read to load each of these keys under a lock will die.
    pending_crashes: Vec<Item>,
}

impl<'a> Model<'a> {
    pub fn new(system: System<'a>, warmer: Warmer) -> Self {
        let (attempts, reads) = (Attempts::new(&system), Reads::new(&system));
        Model { system, attempts, reads, warmer, arrivals: 0, pending_crashes: Vec::new() }
    }

    pub fn start_warming(&mut self) {
        self.warmer.start(&mut self.system, &mut self.reads);
    }

    pub fn start_arrivals(&mut self) {
        let System { feeds, agenda, .. } = &mut self.system;
        feeds.start(agenda);
        if let Some(closed_loop) = self.attempts.closed_loop() {
            closed_loop.start(agenda, feeds.scales()[0]);
        }
    }

    /// The balancer's choice for a new request.
    #[inline]
    pub fn next_instance(&mut self) -> u32 {
        self.arrivals += 1;
        self.system.releases.instance_for(self.system.plan.streams, self.arrivals)
    }

    /// How many requests have been drawn one by one.
    pub fn arrivals(&self) -> u64 {
        self.arrivals
    }

    /// So many requests have gone by as plain hits.
    #[inline]
    pub fn pass_over(&mut self, hits: usize) {
        self.arrivals += hits as u64;
    }

    /// A request for one key arrives. Its coin is drawn from 0 up to `coin_below`.
    #[inline]
    pub fn arrive(&mut self, client: Client, instance: u32, coin_below: f64) {
        self.system.recorder.note_arrival(&client);
        self.attempts.begin(&mut self.system, &mut self.reads, client, instance, coin_below);
    }

    pub fn arrive_for_page(&mut self, kind: u8, instance: u32, wanted: &[Wanted]) {
        let client = Client::new(self.system.now(), kind, 0);
        self.system.recorder.note_arrival(&client);
        self.system.recorder.note_page_arrival(&client);
        self.system.redis.keys(self.system.releases.oldest()).prefetch(wanted.iter().map(|read| read.item));
        self.attempts.begin_page(&mut self.system, &mut self.reads, client, instance, wanted);
    }

    pub fn write(&mut self, item: Item) {
        self.prune_writes();
        writes::write(&mut self.system, item);
    }

    pub fn write_all(&mut self, class: u8, streams: Streams) {
        self.prune_writes();
        writes::write_all(&mut self.system, class, streams);
    }

    fn prune_writes(&mut self) {
        if self.system.writes.needs_pruning() {
            let oldest = self.reads.iter().map(|(_, read)| read.began).min().unwrap_or(self.system.now());
            let lag = self.system.plan.scenario.db.replica_lag.max(self.system.plan.redis_lag);
            self.system.writes.prune(oldest - lag, self.reads.peak_len());
        }
    }

    /// Routes one of the model's own events. Returns the strategy code that it lets run, if any.
    #[inline(always)]
    pub fn handle(&mut self, event: Event) -> Option<Step> {
        let Model { system, attempts, reads, warmer, .. } = self;
        match event {
            Event::Start(read) => match reads.start(read)? {
                Step { begins: Some(Work::Hit), .. } => self.finish(read, &Ok(self.reads.first_value())),
                Step { begins: Some(Work::Fail), .. } => self.finish(read, &Err(Failure::CacheDown)),
                step => return Some(step),
            },
            Event::Resume(read) => return reads.resume(read),
            Event::Db(timer) => return reads.fire(system, timer),
            Event::Elapsed(operation) => return reads.elapse(system, operation),
            Event::SoftTimeout(read) => {
                let fallback = reads.take_fallback(read)?;
                self.reply(read, &fallback);
            }
            Event::Crash(read) => self.finish(read, &Err(Failure::Crashed)),
            Event::CommandEnds { call, has_failed } => {
                system.redis.note_end(&mut system.agenda, call, has_failed)
            }

            Event::PageHits(attempt) => attempts.close_one(system, reads, attempt),
            Event::WorkerFree(instance) => {
                system.workers.end_hold(&mut system.agenda, instance);
                attempts.serve_line(system, reads, instance);
            }
            Event::ClientTimeout => attempts.time_out(system, reads),
            Event::Retry(pause) => attempts.retry(system, reads, pause),
            Event::ClientAsks => {
                let client = attempts.closed_loop()?.ask(&mut system.agenda, system.feeds.scales()[0])?;
                let instance = self.next_instance();
                self.arrive(client, instance, 1.0);
            }

            Event::Booted(release) => {
                warmer.begin_round(system, reads, release, false);
                if !system.plan.round.delays_readiness {
                    system.releases.become_ready(&mut system.agenda, release);
                }
            }
            Event::Switch { release, instance } => {
                system.releases.switch(&mut system.agenda, release, instance)
            }
            Event::WarmingDue(release) => warmer.begin_round(system, reads, release, true),
            _ => unreachable!("the run keeps the scenario's events and the shortcuts' timers"),
        }
        None
    }

    #[inline(always)]
    pub fn begin(&mut self, read: Id, wait: Wait) -> Id {
        let operation = self.reads.begin(&mut self.system, read, wait);
        if !self.pending_crashes.is_empty() && matches!(wait, Wait::Query) {
            self.crash_if_lock_holder(read);
        }
        operation
    }

    /// A read answers early. The rest of it is background work, which needs no worker.
    #[inline]
    pub fn reply(&mut self, id: Id, value: &Value) {
        if let Some(&read) = self.reads.get(id).filter(|read| matches!(read.owner, Owner::Attempt(..))) {
            self.reads.disown(id);
            self.attempts.deliver(&mut self.system, &mut self.reads, &read, Some(value));
        }
    }

    /// A read's strategy has returned, or its process has died.
    #[inline]
    pub fn finish(&mut self, id: Id, result: &Result<Value, Failure>) {
        let Model { system, attempts, reads, warmer, .. } = self;
        match reads.remove(system, id, result) {
            Some(read) if read.owner == Owner::Warming => warmer.note_end(system, reads, read.site.release),
            Some(read) => attempts.deliver(system, reads, &read, result.as_ref().ok()),
            None => {}
        }
    }

    /// The read that loads `item` under a lock dies without unlocking, or else the next one that does.
    pub fn crash(&mut self, item: Item) {
        self.pending_crashes.push(item);
        let mut loaders: Vec<Id> = self.reads.operations().loaders().collect();
        loaders.sort();
        loaders.into_iter().for_each(|read| self.crash_if_lock_holder(read));
    }

    fn crash_if_lock_holder(&mut self, id: Id) {
        let holder = self.reads.get(id).filter(|read| read.holds_a_lock());
        if let Some(place) =
            holder.and_then(|read| self.pending_crashes.iter().position(|it| *it == read.item))
        {
            self.pending_crashes.remove(place);
            self.system.agenda.queue.at(self.system.now(), Event::Crash(id));
        }
    }

    /// Ends all work on the fleet, without letting it clean up.
    pub fn kill_all(&mut self) {
        self.attempts.abort_all(&mut self.system);
        let on_fleet =
            self.reads.iter().filter(|(_, read)| !self.system.plan.has_own_processes(read.item.class));
        for read in on_fleet.map(|(id, _)| id).collect::<Vec<_>>() {
            self.finish(read, &Err(Failure::Crashed));
        }
    }

    /// The reads, the attempts that wait for a worker or pause, and the queries that nobody waits for.
    pub fn in_flight(&self) -> usize {
        self.reads.len()
            + self.system.workers.waiting() as usize
            + self.attempts.pausing()
            + self.system.db.orphans()
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.reads.len() + self.attempts.len() + self.system.db.orphans() == 0
    }

    /// Panics unless requests came at the stated rate, and workers, connections, locks and waiters all balance.
    pub fn audit(&mut self) {
        let System { feeds, agenda, recorder, .. } = &mut self.system;
        feeds.audit(agenda, recorder.requests());
        self.attempts.audit(&self.system);
        self.reads.audit(&self.system);
    }
}
