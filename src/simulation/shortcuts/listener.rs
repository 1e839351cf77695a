//! Hears the model's changes, keeps the shortcuts true to them, and hands the model what it has to see.

use super::fluid::Fluid;
use super::hot_keys::{Candidate, HotKeys};
use super::look_ahead::{Counted, Taken, take_hits, take_one};
use super::pages::PageMaker;
use super::polls::Polls;
use super::stream::Stream;
use super::tail::Tails;
use crate::engine::{Id, Time, ms};
use crate::scenario::EventKind;
use crate::simulation::agenda::{Change, Effect, Event};
use crate::simulation::clients::Client;
use crate::simulation::model::Model;
use crate::simulation::plan::{Home, Item, Plan, ensure_bounded};
use crate::simulation::system::System;
use crate::strategy::Key;

/// Hits are generated for at least this long after a wait for Redis, so that the mode does not flutter.
const LEAST_CONGESTION: Time = ms(2);

pub struct Shortcuts<'a> {
    hot: HotKeys<'a>,
    pages: PageMaker,
    polls: Polls,
    tails: Option<Tails>,
    fluid: Option<Fluid<'a>>,
    /// For each kind of request, whether the plain hits that its feed draws are only counted.
    is_counted: Vec<bool>,
    /// Whether even a plain hit can fare badly, so that every request has to be drawn.
    hits_matter: bool,
    /// Whether that is so on every instance, and not only on those that are short of workers.
    all_hits_matter: bool,
    /// When the scenario's next events begin. Requests that may be under way by then are generated, so this
    /// starts some `notice` before each.
    coming_events: Vec<Time>,
    notice: Time,
    /// When the load is next looked at, for the sake of a rate and of a line in Redis.
    review_at: Time,
    recovery_at: Time,
}

/// A hit needs its instance to be known if that has a cache.
fn is_counted(plan: &Plan<'_>, kind: usize) -> bool {
    let is_open_loop = kind > 0 || plan.scenario.traffic.clients.is_none();
    let class = plan.classes.get(kind).filter(|_| is_open_loop);
    class.is_some_and(|class| class.rules.stores() && !class.is_local())
        && plan.requests[kind].has_alike_hits(&plan.classes, plan.scenario.app.timeout)
}

impl<'a> Shortcuts<'a> {
    pub fn new(system: &mut System<'a>) -> Self {
        let (plan, hot) = (system.plan, HotKeys::new(system.plan));
        let is_counted: Vec<bool> = (0..plan.requests.len()).map(|kind| is_counted(plan, kind)).collect();
        // A spike can take every worker at once, those too that the hits just before it still hold.
        let has_spike =
            plan.scenario.events.iter().any(|event| matches!(event.kind, EventKind::Spike { .. }));
        let holds = plan.requests.iter().map(|request| request.hit_latency(&plan.classes));
        let holds = holds.filter(|_| has_spike && plan.scenario.app.workers.is_some());
        Shortcuts {
            notice: holds.fold(hot.longest_notice(), Time::max),
            coming_events: Vec::new(),
            all_hits_matter: false,
            pages: PageMaker::new(plan, hot.streams()),
            hot,
            polls: Polls::new(),
            tails: Tails::new(plan),
            fluid: Fluid::new(system, |kind| is_counted[usize::from(kind)]),
            is_counted,
            hits_matter: false,
            review_at: Time::NEVER,
            recovery_at: Time::NEVER,
        }
    }

    #[inline(always)]
    pub fn hear_changes(&mut self, model: &mut Model<'_>) {
        let mut heard = 0;
        while let Some(&Change::Key { home, item, key, effect }) = model.system.agenda.changes.get(heard) {
            self.hear_key(model, home, item, key, effect);
            heard += 1;
        }
        while heard < model.system.agenda.changes.len() {
            heard = self.hear_all(model, heard);
        }
        model.system.agenda.changes.clear();
    }

    #[inline(always)]
    fn hear_key(&mut self, model: &mut Model<'_>, home: Home, item: Item, key: Key, effect: Effect) {
        if key == Key::Value {
            if effect != Effect::Fills {
                model.system.feeds.rewind(model.system.agenda.now());
            }
            self.hot.note_change(&mut model.system, home, item, effect);
        } else if self.hot.has_losers() {
            self.hot.note_change(&mut model.system, home, item, Effect::Spoils);
        }
        self.polls.note_change(model, &mut self.fluid, (home, item), key);
    }

    /// Takes the changes from `first` on. However many there are of the wider kinds, each is answered once.
    /// The answers may bring more, so this returns how many have been heard.
    #[inline(never)]
    fn hear_all(&mut self, model: &mut Model<'_>, first: usize) -> usize {
        let (mut keys, mut rate, mut redis) = (false, false, false);
        let end = model.system.agenda.changes.len();
        for nth in first..end {
            match model.system.agenda.changes[nth] {
                Change::Key { home, item, key, effect } => self.hear_key(model, home, item, key, effect),
                Change::Keys => keys = true,
                Change::Rate => rate = true,
                Change::Redis => redis = true,
                Change::Coming(at) => self.expect_event(&mut model.system, at),
                Change::CountedLoad => self.change_load(&mut model.system),
                Change::Fleet => {}
            }
        }
        if keys || rate {
            model.system.feeds.rewind(model.system.agenda.now());
            self.hot.redraw_all(&mut model.system);
        }
        if keys || redis {
            self.polls.unpark_all(model, &mut self.fluid);
        }
        if redis {
            self.await_recovery(&mut model.system);
        }
        if rate {
            self.review(model)
        } else {
            self.choose_mode(&mut model.system)
        }
        end
    }

    fn expect_event(&mut self, system: &mut System<'_>, at: Time) {
        if self.notice > Time::ZERO {
            self.coming_events.push(at);
            for time in [(at - self.notice).max(system.now()), at + Time::TICK] {
                system.agenda.queue.at(time, Event::ChooseMode);
            }
        }
    }

    fn change_load(&mut self, system: &mut System<'_>) {
        for load in self.hot.load_changes.drain(..) {
            self.fluid.iter_mut().for_each(|fluid| fluid.change_load(system, load));
        }
    }

    pub fn fire(&mut self, model: &mut Model<'_>, timer: Event) {
        let now = model.system.now();
        match timer {
            Event::LockMayBeFree(timer) => self.polls.check_lock(model, &mut self.fluid, timer),
            Event::Unpark(waiter) => self.polls.unpark(model, &mut self.fluid, waiter),
            Event::TailLoads => self.tails.iter_mut().for_each(|tails| tails.fire(model, &mut self.pages)),
            Event::ChooseMode => self.choose_mode(&mut model.system),
            Event::ForeseenWrite(item) => {
                self.hot.note_write(item, now);
                model.write(item);
            }
            Event::ReviewLoad if now == self.review_at => self.review(model),
            Event::RedisMayBePrompt if now == self.recovery_at => {
                self.await_recovery(&mut model.system);
                self.choose_mode(&mut model.system);
            }
            _ => {}
        }
    }

    fn review(&mut self, model: &mut Model<'_>) {
        let system = &mut model.system;
        let Some(fluid) = &mut self.fluid else { return self.choose_mode(system) };
        let review_at = fluid.review(system);
        if std::mem::replace(&mut self.review_at, review_at) != review_at
            && review_at < system.plan.scenario.duration
        {
            system.agenda.queue.at(review_at, Event::ReviewLoad);
        }
        if system.redis.shards().is_some_and(|shards| !fluid.bears_its_pollers(shards)) {
            self.polls.unpark_all(model, &mut self.fluid);
            self.hot.stop_counting_losers(&mut model.system);
            self.change_load(&mut model.system);
        }
        self.choose_mode(&mut model.system);
    }

    fn await_recovery(&mut self, system: &mut System<'_>) {
        let now = system.now();
        let may_end_at = system.redis.shards().and_then(|shards| shards.recover(now));
        self.recovery_at = may_end_at.map_or(Time::NEVER, |at| at.max(now + LEAST_CONGESTION));
        if self.recovery_at != Time::NEVER {
            system.agenda.queue.at(self.recovery_at, Event::RedisMayBePrompt);
        }
    }

    fn choose_mode(&mut self, system: &mut System<'_>) {
        let now = system.now();
        self.coming_events.retain(|at| now <= *at);
        self.all_hits_matter = !system.releases.is_uniform()
            || !system.redis.is_prompt()
            || self.fluid.as_ref().is_some_and(|fluid| !fluid.holds())
            || self.coming_events.iter().any(|at| *at - self.notice <= now);
        let hits_matter = self.all_hits_matter || system.workers.are_short();
        if std::mem::replace(&mut self.hits_matter, hits_matter) != hits_matter {
            system.feeds.rewind(system.agenda.now());
            self.hot.set_paused(system, hits_matter);
            system.feeds.set_standby(system.agenda.now(), hits_matter);
        }
        if let (Some(fluid), Some(shards)) = (&mut self.fluid, system.redis.shards()) {
            fluid.set_flowing(shards, !hits_matter);
        }
    }

    #[inline]
    pub fn next_candidate_at(&self) -> Time {
        self.hot.next_time()
    }

    #[inline]
    pub fn take_candidate(&mut self, model: &mut Model<'_>) {
        let now = self.hot.next_time();
        model.system.agenda.queue.advance_to(now);
        let Some(candidate) = self.hot.wake(model, self.fluid.as_ref()) else { return };
        let (plan, stream) = (model.system.plan, &self.hot.streams()[usize::from(candidate.stream)]);
        if plan.classes[usize::from(stream.class)].strategy.is_custom() {
            check_bound(&mut model.system, stream, &candidate);
        }
        if let Some(tails) = &mut self.tails {
            tails.stir(model, &mut self.pages, stream.class, false);
        }
        let instance = candidate.instance.unwrap_or_else(|| model.next_instance());
        if !plan.request(stream.kind).is_page {
            model.arrive(Client::new(now, stream.kind, candidate.rank), instance, candidate.bound);
        } else if let Some(wanted) =
            self.pages.complete(plan, &mut model.system.page_keys, self.hot.streams(), &candidate, instance)
        {
            model.arrive_for_page(stream.kind, instance, wanted);
        }
    }

    /// Counts the first feed's plain hits before `horizon`, and hands on one arrival that may be more.
    #[inline(never)]
    pub fn take_arrivals(&mut self, model: &mut Model<'_>, horizon: Time) {
        let (plan, feed) = (model.system.plan, model.system.feeds.first());
        if let Some(fluid) = self.fluid.as_mut().filter(|_| feed.is_new_part_of_trace()) {
            fluid.note_trace_batch(feed.batch());
            model.system.agenda.queue.advance_to(model.system.feeds.next_time());
            model.system.feeds.take_from_first(|feed, _| (0, feed.note_seen()));
            return self.review(model);
        }
        // A spike is no fluid.
        let (kind, is_unplanned) = (feed.kind, feed.is_spike() && self.fluid.is_some());
        let taken = if !self.is_counted[usize::from(kind)] || self.all_hits_matter || is_unplanned {
            take_one(&mut model.system)
        } else if self.hits_matter || model.system.redis.shards().is_some_and(|shards| shards.is_any_busy()) {
            self.take_hits_where_calm(model, horizon)
        } else {
            // A cache that evicts must see its hits in order with its stores.
            let looks_ahead = !plan.scenario.every_request && plan.max_keys.is_none();
            take_hits(&mut model.system, horizon, Counted::All { looks_ahead })
        };
        model.pass_over(taken.hits);
        let Some((arrival, bound)) = taken.unusual else { return };
        model.system.agenda.queue.advance_to(arrival.at);
        if arrival.is_write {
            return self.write(model, Item { class: kind, rank: arrival.rank });
        }
        if let Some(tails) = &mut self.tails {
            tails.stir(model, &mut self.pages, plan.request(kind).reads[0].0, self.hits_matter);
        }
        let instance = model.next_instance();
        if plan.request(kind).is_page {
            let wanted = self.pages.draw(plan, &mut model.system.page_keys, kind);
            model.arrive_for_page(kind, instance, wanted);
        } else {
            model.arrive(Client::new(arrival.at, kind, arrival.rank), instance, bound);
        }
    }

    #[inline(never)]
    fn take_hits_where_calm(&self, model: &mut Model<'_>, horizon: Time) -> Taken {
        if model.system.workers.are_short_everywhere() {
            return take_one(&mut model.system);
        }
        let counted = Counted::WhereCalm { requests: model.arrivals(), is_flowing: !self.hits_matter };
        take_hits(&mut model.system, horizon, counted)
    }

    /// Random writes are just as random if each comes a little later, which gives notice to the requests under way.
    fn write(&mut self, model: &mut Model<'_>, item: Item) {
        let is_replayed = item.class == 0 && model.system.plan.scenario.traffic.recording.is_some();
        let at = model.system.now() + self.hot.notice_of(item);
        if at == model.system.now() || is_replayed {
            return model.write(item);
        }
        self.hot.expect_write(&mut model.system, item, at);
        model.system.agenda.queue.at(at, Event::ForeseenWrite(item));
    }

    /// If a read's next polls would be futile, begins a sleep that lasts through them.
    pub fn skip_polls(&mut self, model: &mut Model<'_>, read: Id, sleep: Time, deadline: Time) -> Option<Id> {
        self.polls.park(model, &mut self.fluid, read, sleep, deadline)
    }

    /// Tells the recorder and Redis of the plain hits up to `end` that the model has not seen.
    pub fn count_hits(&mut self, system: &mut System<'_>, end: Time) {
        for (kind, request) in system.plan.requests.iter().enumerate() {
            let (counts, rng) = self.hot.counts(kind);
            let (mut prompt, late) = counts.draw(end.min(system.plan.scenario.duration), rng);
            prompt.all += system.feeds.collect_hits(kind);
            let mut all = 0;
            for hits in late.into_iter().chain([prompt]) {
                system.recorder.add_plain_hits(kind, hits);
                all += hits.all;
            }
            system.redis.count(counts.take_further_commands());
            for (place, (class, count)) in request.reads.iter().enumerate() {
                if !system.plan.classes[usize::from(*class)].is_local() {
                    system.redis.count(all * u64::from(*count));
                }
                if request.is_page && request.is_skipped {
                    let (prompt, late) = counts.draw_reads(place, all, rng);
                    late.into_iter()
                        .chain([prompt])
                        .for_each(|reads| system.recorder.add_plain_reads(kind as u8, *class, reads));
                }
            }
            if let (Some(fluid), Some(shards)) = (&mut self.fluid, system.redis.shards()) {
                fluid.count(shards, end, kind, all);
            }
        }
    }

    /// Brings all that was skipped up to the end of the run.
    pub fn finish(&mut self, model: &mut Model<'_>) {
        model.system.feeds.rewind(model.system.agenda.now());
        self.hot.settle_flawed(&mut model.system);
        self.polls.unpark_all(model, &mut self.fluid);
    }
}

/// Skipping would hide a chance that falls, so a custom strategy's is checked at each candidate.
#[cold]
fn check_bound(system: &mut System<'_>, stream: &Stream<'_>, candidate: &Candidate) {
    let (now, class) = (system.now(), &system.plan.classes[usize::from(stream.class)]);
    let slot = stream.peek(system, stream.index(candidate.rank, candidate.instance.unwrap_or(0)));
    if let Some((value, _)) = class.sound_until(slot, now)
        && let Err(fault) =
            ensure_bounded(class.hit_chance(&value, now), candidate.bound, now - value.written_at)
    {
        system.agenda.fail(fault);
    }
}
