//! An attempt's way, from the balancer to its answer. Start at [`Attempts::begin`].

use super::answers::Answers;
use super::attempt::Attempt;
use super::page::Page;
use crate::engine::{Id, Slab, Time, uniform};
use crate::scenario::OnTimeout;
use crate::simulation::agenda::Event;
use crate::simulation::clients::{Client, ClosedLoop, Deadlines, Wanted};
use crate::simulation::measure::Served;
use crate::simulation::reads::{First, Owner, Read, Reads, Site, first_read};
use crate::simulation::system::System;
use crate::strategy::Value;

pub struct Attempts<'a> {
    pub(super) all: Slab<Attempt>,
    /// For the attempt in each slot, if it is a page.
    pub(super) pages: Vec<Page>,
    pub(super) deadlines: Option<Deadlines>,
    pub(super) answers: Answers<'a>,
}

/// When an attempt began, if its client still waits.
pub(super) fn awaited_since(all: &Slab<Attempt>) -> impl Fn(Id) -> Option<Time> {
    |id| all.get(id).filter(|attempt| !attempt.is_answered).map(|attempt| attempt.began)
}

impl<'a> Attempts<'a> {
    pub fn new(system: &System<'a>) -> Self {
        let deadlines = system.plan.scenario.app.timeout.map(Deadlines::new);
        Attempts { all: Slab::new(), pages: Vec::new(), deadlines, answers: Answers::new(system.plan) }
    }

    /// A client tries `instance` for one key. Its coin is drawn from 0 up to `coin_below`.
    #[inline(always)]
    pub fn begin(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Reads,
        client: Client,
        instance: u32,
        coin_below: f64,
    ) {
        let own_pool = system.plan.class(client.item()).own_pool;
        let site = Site { instance: own_pool.unwrap_or(instance), release: system.releases.of(instance) };
        let attempt = Attempt::new(client, system.now(), site);
        if system.releases.is_down() && own_pool.is_none() {
            self.refuse(system, client, None);
        } else if system.workers.has_free(site.instance) {
            self.read_key(system, reads, attempt, None, coin_below);
        } else {
            let id = self.admit(system, attempt);
            self.wait_for_worker(system, id);
        }
    }

    /// A client tries `instance` for a page.
    pub fn begin_page(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Reads,
        client: Client,
        instance: u32,
        wanted: &[Wanted],
    ) {
        if system.releases.is_down() {
            let mut page = Page::default();
            page.reset(wanted);
            return self.refuse(system, client, Some(&page));
        }
        let site = Site { instance, release: system.releases.of(instance) };
        let id = self.admit(system, Attempt::new(client, system.now(), site));
        self.pages.resize_with(self.pages.len().max(id.slot() + 1), Page::default);
        self.pages[id.slot()].reset(wanted);
        if system.workers.has_free(instance) {
            self.take_worker(system, id);
            self.go_on(system, reads, id);
        } else {
            self.wait_for_worker(system, id);
        }
    }

    /// While the fleet is down, an attempt fails after a round trip.
    fn refuse(&mut self, system: &mut System<'_>, client: Client, page: Option<&Page>) {
        let at = system.now() + system.plan.scenario.cache.round_trip;
        self.answers.give(system, client, page, None, at);
    }

    #[inline(always)]
    fn admit(&mut self, system: &mut System<'_>, attempt: Attempt) -> Id {
        let id = self.all.insert(attempt);
        if let Some(deadlines) = &mut self.deadlines
            && !system.plan.has_own_processes(attempt.client.kind)
        {
            deadlines.add(&mut system.agenda, id, self.all.len(), awaited_since(&self.all));
        }
        id
    }

    fn wait_for_worker(&mut self, system: &mut System<'_>, id: Id) {
        system.workers.wait(system.agenda.now(), self.all[id].site.instance, id);
        system.recorder.note_worker_waiters(system.agenda.now(), system.workers.waiting());
    }

    #[inline(always)]
    fn take_worker(&mut self, system: &mut System<'_>, id: Id) {
        let attempt = &mut self.all[id];
        attempt.has_worker = true;
        system.workers.take(&mut system.agenda, attempt.site.instance);
    }

    /// Sends the first `GET` of an attempt for which a worker is free. It is `admitted` only if it has had to wait.
    #[inline(always)]
    fn read_key(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Reads,
        attempt: Attempt,
        admitted: Option<Id>,
        coin_below: f64,
    ) {
        let Attempt { client, site, .. } = attempt;
        match first_read(system, client.item(), site, |coins| uniform(coins) * coin_below) {
            First::Hit { value, seen_at, at } => {
                admitted.and_then(|id| self.all.remove(id));
                self.finish(system, &attempt, None, Some(Served::hit(&value, client.arrived, seen_at)), at);
            }
            First::Needs { work, reason, value, at } => {
                let id = admitted.unwrap_or_else(|| self.admit(system, attempt));
                self.take_worker(system, id);
                let read = Read::new(client.item(), site, Owner::Attempt(id, 0), work, system.now());
                let read = reads.add(system, read.because_of(reason), value, at);
                self.all[id].read = Some(read);
            }
        }
    }

    /// Sends a page's next read or batch, or all its reads if it is parallel.
    fn read_page(&mut self, system: &mut System<'_>, reads: &mut Reads, id: Id) {
        let (now, attempt, page) = (system.now(), &mut self.all[id], &mut self.pages[id.slot()]);
        let (request, mut last_hit) = (system.plan.request(attempt.client.kind), now);
        while let Some((place, Wanted { item, coin })) = page.take_next() {
            match first_read(system, item, attempt.site, |_| coin) {
                First::Hit { value, seen_at, at } => {
                    page.note_end(
                        place,
                        Some(Served::hit(&value, attempt.client.arrived, seen_at)),
                        at - now,
                    );
                    last_hit = last_hit.max(at);
                }
                First::Needs { work, reason, value, at } => {
                    let read = Read::new(item, attempt.site, Owner::Attempt(id, place), work, now);
                    let read = read.because_of(reason).in_batch(request.is_batch.then_some(id));
                    page.note_reading(place, reads.add(system, read, value, at));
                    attempt.open += 1;
                }
            }
            let goes_with_next =
                !request.is_serial || (request.is_batch && page.next_class() == Some(item.class));
            if !goes_with_next && (attempt.open > 0 || last_hit > now) {
                break;
            }
        }
        if last_hit > now {
            attempt.open += 1;
            system.agenda.at(last_hit, system.plan.scenario.cache.round_trip, Event::PageHits(id));
        }
    }

    /// Gives an attempt the value or failure of one read. That read stops holding the worker.
    #[inline(always)]
    pub fn deliver(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Reads,
        read: &Read,
        value: Option<&Value>,
    ) {
        let Owner::Attempt(id, place) = read.owner else { return };
        let (now, client) = (system.now(), self.all[id].client);
        let seen_at = now - system.plan.class(read.item).read_time;
        let served =
            value.map(|value| Served::new(read.outcome(value, seen_at), value, client.arrived, seen_at));
        if self.all[id].read.is_some() {
            self.leave_worker(system, id, served);
            return self.serve_line(system, reads, read.site.instance);
        }
        self.pages[id.slot()].note_end(place, served, now - read.began);
        if served.is_none() {
            self.fail(system, id);
            self.pages[id.slot()].stop();
        }
        self.close_one(system, reads, id);
    }

    /// One of the things that a page waited for is over.
    #[inline(always)]
    pub fn close_one(&mut self, system: &mut System<'_>, reads: &mut Reads, id: Id) {
        let attempt = &mut self.all[id];
        attempt.open -= 1;
        let instance = attempt.site.instance;
        if attempt.open == 0 {
            self.go_on(system, reads, id);
            self.serve_line(system, reads, instance);
        }
    }

    /// A page that waits for nothing sends its next reads, or else ends.
    #[inline(always)]
    fn go_on(&mut self, system: &mut System<'_>, reads: &mut Reads, id: Id) {
        self.read_page(system, reads, id);
        if self.all[id].open == 0 {
            self.leave_worker(system, id, self.pages[id.slot()].served());
        }
    }

    /// All the reads of an attempt are over.
    #[inline(always)]
    fn leave_worker(&mut self, system: &mut System<'_>, id: Id, served: Option<Served>) {
        if let Some(attempt) = self.all.remove(id) {
            system.workers.give_back(&mut system.agenda, attempt.site.instance);
            self.finish(system, &attempt, attempt.read.is_none().then(|| id.slot()), served, system.now());
        }
    }

    /// An attempt has all its values, or its failure, `at` this time. Its own work follows, and then its answer.
    /// Both are settled at once, since nothing else can change them.
    #[inline(always)]
    fn finish(
        &mut self,
        system: &mut System<'_>,
        attempt: &Attempt,
        page_slot: Option<usize>,
        served: Option<Served>,
        at: Time,
    ) {
        let (scenario, kind) = (system.plan.scenario, attempt.client.kind);
        let timeout = scenario.app.timeout.filter(|_| !system.plan.has_own_processes(kind));
        let deadline = timeout.map_or(Time::NEVER, |timeout| attempt.began + timeout);
        let (mut done_at, mut free_at) = (at, at);
        if let Some(work) = system.plan.request(kind).work.filter(|_| served.is_some()) {
            done_at = at + work.draw(&mut system.draws.work);
            let is_stopped = scenario.app.on_timeout != OnTimeout::Finish;
            free_at = if is_stopped { done_at.min(deadline.max(at)) } else { done_at };
        }
        system.workers.hold(&mut system.agenda, attempt.site.instance, free_at, scenario.cache.round_trip);
        if !attempt.is_answered {
            let (page, served) =
                (page_slot.map(|slot| &self.pages[slot]), served.filter(|_| done_at <= deadline));
            self.answers.give(system, attempt.client, page, served, done_at.min(deadline));
        }
    }

    /// Gives an instance's free workers to those who wait for one.
    #[inline(always)]
    pub fn serve_line(&mut self, system: &mut System<'_>, reads: &mut Reads, instance: u32) {
        if system.workers.waiting() > 0 {
            self.serve_waiters(system, reads, instance);
        }
    }

    #[inline(never)]
    fn serve_waiters(&mut self, system: &mut System<'_>, reads: &mut Reads, instance: u32) {
        while !system.releases.is_down()
            && let Some(id) = system.workers.next_waiter(instance, |id| self.all.get(id).is_some())
        {
            if system.plan.request(self.all[id].client.kind).is_page {
                self.take_worker(system, id);
                self.go_on(system, reads, id);
            } else {
                self.read_key(system, reads, self.all[id], Some(id), 1.0);
            }
        }
        system.recorder.note_worker_waiters(system.agenda.now(), system.workers.waiting());
    }

    /// Gives the client a failure, unless it has had its answer. The attempt may go on.
    pub(super) fn fail(&mut self, system: &mut System<'_>, id: Id) {
        let (now, attempt) = (system.now(), &mut self.all[id]);
        if !std::mem::replace(&mut attempt.is_answered, true) {
            let page = system.plan.request(attempt.client.kind).is_page.then(|| &self.pages[id.slot()]);
            self.answers.give(system, attempt.client, page, None, now);
        }
    }

    pub(super) fn page(&self, system: &System<'_>, id: Id) -> Option<&Page> {
        system.plan.request(self.all[id].client.kind).is_page.then(|| &self.pages[id.slot()])
    }

    /// A pause is over, and its client tries again.
    pub fn retry(&mut self, system: &mut System<'_>, reads: &mut Reads, pause: Id) {
        let Some((client, page_keys, draw)) = self.answers.retries.take(pause) else { return };
        system.recorder.note_retry(&client);
        let instance = system.releases.pick(draw);
        if page_keys.is_empty() {
            return self.begin(system, reads, client, instance, 1.0);
        }
        let wanted: Vec<Wanted> = page_keys.into_iter().map(|item| system.page_keys.read_of(item)).collect();
        self.begin_page(system, reads, client, instance, &wanted);
    }

    pub fn closed_loop(&mut self) -> Option<&mut ClosedLoop> {
        self.answers.closed_loop.as_mut()
    }

    /// How many there are, with the clients that pause before one.
    #[inline]
    pub fn len(&self) -> usize {
        self.all.len() + self.answers.retries.len()
    }

    pub fn pausing(&self) -> usize {
        self.answers.retries.len()
    }
}
