//! Owns the parts of one run, and decides what happens next.

use super::agenda::{Agenda, Event};
use super::conclusion;
use super::events::Events;
use super::measure::{Recorder, Run, Watch};
use super::model::Model;
use super::past::Past;
use super::plan::Plan;
use super::reads::Step;
use super::shortcuts::Shortcuts;
use super::supervisor::Supervisor;
use super::system::System;
use super::warming::Warmer;
use crate::engine::{Time, days, mins, secs};

const LONGEST_WARMING: Time = days(366);
/// What the replay of one moment of a long run shows.
const SHOWN_BEFORE: Time = mins(1);
const SHOWN_AFTER: Time = mins(1);

pub struct Running<'a> {
    pub model: Model<'a>,
    pub shortcuts: Shortcuts<'a>,
    events: Events,
    supervisor: Supervisor<'a>,
    /// Requests have stopped, and the run ends once nothing is in flight.
    is_draining: bool,
}

impl<'a> Running<'a> {
    /// A run whose warming starts `head_start` before its traffic.
    pub fn new(
        plan: &'a Plan<'a>,
        past: &'a dyn Past,
        head_start: Time,
        watch: Watch,
        supervisor: Supervisor<'a>,
    ) -> Self {
        let around = plan.scenario.piece.as_ref().and_then(|piece| piece.around);
        let duration = around.map_or(Time::NEVER, |at| at + SHOWN_AFTER).min(plan.scenario.duration);
        let watch = match (watch, around) {
            (Watch::Everything, Some(at)) => Watch::Only((at - SHOWN_BEFORE).max(Time::ZERO)..duration),
            (watch, _) => watch,
        };
        let drained = duration + duration.max(mins(1));
        // The last second of a close-up needs the latency of its slowest request.
        let longest_wait = plan.scenario.app.timeout.unwrap_or(mins(10)) * 2 + secs(1);
        let stop_at =
            if let Watch::Only(span) = &watch { drained.min(span.end + longest_wait) } else { drained };
        let agenda = Agenda::new(Time::ZERO - head_start, stop_at);
        let mut system = System::new(plan, past, agenda, Recorder::new(plan, Time::ZERO - head_start, watch));
        system.agenda.queue.at(Time::ZERO, Event::ArrivalsStart);
        system.agenda.queue.at(duration, Event::ArrivalsStop);
        system.recorder.note_readiness(head_start, Time::ZERO);
        Events::schedule(&mut system);
        Running::of(Model::new(system, Warmer::default()), supervisor)
    }

    /// Only the warming before a cold start. It stops when that is done.
    pub fn rehearsal(plan: &'a Plan<'a>, past: &'a dyn Past, supervisor: Supervisor<'a>) -> Self {
        let recorder = Recorder::new(plan, Time::ZERO, Watch::Nothing);
        let system = System::new(plan, past, Agenda::new(Time::ZERO, LONGEST_WARMING), recorder);
        Running::of(Model::new(system, Warmer::rehearsal()), supervisor)
    }

    fn of(mut model: Model<'a>, supervisor: Supervisor<'a>) -> Self {
        model.start_warming();
        let shortcuts = Shortcuts::new(&mut model.system);
        Running { model, shortcuts, events: Events::default(), supervisor, is_draining: false }
    }

    /// Runs up to the next thing that a strategy has to do, or to the end.
    #[inline(always)]
    pub fn next_step(&mut self) -> Option<Step> {
        loop {
            self.supervisor.note_step(&mut self.model);
            if !self.model.system.agenda.changes.is_empty() {
                self.shortcuts.hear_changes(&mut self.model);
            }
            if let Some(step) = self.model.reads.next_waking() {
                return self.model.system.agenda.fault.is_none().then_some(step);
            }
            if self.is_draining && self.model.is_idle() {
                self.model.system.agenda.stop();
            }
            let System { agenda, feeds, recorder, .. } = &mut self.model.system;
            let (event_at, candidate_at) = (agenda.queue.next_time(), self.shortcuts.next_candidate_at());
            let next = event_at.min(candidate_at).min(feeds.next_time());
            if next >= recorder.window_end().min(agenda.stop_at) && !self.close_windows_before(next) {
                return None;
            }
            if next == event_at {
                let event = self.model.system.agenda.queue.pop()?;
                if let Some(step) = self.route(event) {
                    return Some(step);
                }
            } else if next == candidate_at {
                self.shortcuts.take_candidate(&mut self.model);
            } else {
                self.shortcuts.take_arrivals(&mut self.model, event_at.min(candidate_at));
            }
        }
    }

    #[inline(always)]
    fn route(&mut self, event: Event) -> Option<Step> {
        let model = &mut self.model;
        match event {
            Event::Begins { event, repeat } => self.events.begin(model, event, repeat),
            Event::RampStep => self.events.apply_lasting(&mut model.system),
            Event::Ends(event) => self.events.end(&mut model.system, event),
            Event::FirstExpiry => self.events.begin_at_expiry(model),
            Event::ArrivalsStart => model.start_arrivals(),
            Event::ArrivalsStop => {
                self.is_draining = true;
                conclusion::note_last_arrival(&mut model.system);
                let System { plan, agenda, feeds, .. } = &mut model.system;
                if agenda.now() < plan.scenario.duration {
                    feeds.set_scales(agenda, &vec![0.0; plan.requests.len()]);
                }
            }
            Event::LockMayBeFree(_)
            | Event::Unpark(_)
            | Event::ReviewLoad
            | Event::RedisMayBePrompt
            | Event::ChooseMode
            | Event::ForeseenWrite(_)
            | Event::TailLoads => self.shortcuts.fire(model, event),
            _ => return model.handle(event),
        }
        None
    }

    /// Settles the plain hits of the time before `next`, and says whether the run goes on.
    #[cold]
    fn close_windows_before(&mut self, next: Time) -> bool {
        let stop_at = self.model.system.agenda.stop_at;
        let until = next.min(stop_at);
        while self.model.system.recorder.window_end() <= until {
            self.close_window(self.model.system.recorder.window_end(), until);
        }
        if next >= stop_at && !self.model.is_idle() {
            let now = self.model.system.now();
            self.model.system.agenda.queue.advance_to(stop_at.max(now));
        }
        next < stop_at
    }

    fn close_window(&mut self, end: Time, next: Time) {
        self.shortcuts.count_hits(&mut self.model.system, end);
        conclusion::note_window_end(&mut self.model.system, end);
        self.supervisor.note_window();
        let System { redis, recorder, .. } = &mut self.model.system;
        let busiest_shard = redis.shards().map_or(Time::ZERO, |shards| shards.take_most_work());
        recorder.close_window(end, next, busiest_shard);
    }

    pub fn conclude(&mut self) -> Run {
        let end = self.model.system.now().max(Time::ZERO);
        self.shortcuts.finish(&mut self.model);
        if self.model.system.recorder.window_end() != Time::NEVER {
            self.close_window(end, Time::NEVER);
        }
        if cfg!(debug_assertions) {
            self.model.audit();
        }
        Run { work: self.supervisor.work(&self.model), ..conclusion::conclude(&mut self.model) }
    }
}
