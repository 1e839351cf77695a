//! The recent past of a run, second by second: why reads missed, what was saturated, and which events went on.

use super::reasons::{Losses, NAMED_KEYS, Reason};
use crate::engine::{Time, secs};
use crate::scenario::EventKind;
use crate::simulation::plan::{Item, Plan};
use std::collections::VecDeque;
use std::ops::Range;

/// Each list keeps so many entries. That is minutes of a large system, and hours of a small one.
const REMEMBERED: usize = 1 << 13;
const GROUPS_OF_KEYS: usize = NAMED_KEYS as usize + 1;
/// A new fleet is suspected of the trouble that begins so soon after it.
const SETTLING: Time = secs(10);

/// The reads of one window that missed for one reason: of one hot key, or of all the other keys of a class.
#[derive(Clone, Copy, Default)]
pub(super) struct Misses {
    pub class: u8,
    pub reason: Reason,
    pub first: Time,
    pub last: Time,
    /// The queries that they sent, and how many of the reads had a request waiting for them.
    pub loads: u32,
    pub held: u32,
    /// The key that most of them were for, if there is one, and by how many reads it leads all others together.
    pub rank: u32,
    pub lead: u32,
}

/// The first reads of one class and window that Redis kept waiting, or failed.
#[derive(Clone, Copy, Default)]
pub(super) struct Waits {
    pub class: u8,
    pub first: Time,
    pub last: Time,
    pub total: Time,
    pub longest: Time,
    pub commands: f64,
    pub has_errors: bool,
}

/// What work can queue for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Database,
    Workers,
    Redis,
}

/// Entries with the time at which each was closed, in that order.
pub(super) struct Recent<T>(VecDeque<(Time, T)>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Recent(VecDeque::new())
    }
}

impl<T> Recent<T> {
    #[inline]
    fn push(&mut self, closed_at: Time, entry: T) {
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back((closed_at, entry));
    }

    /// Those that were closed at this time or later, the latest first.
    pub fn since(&self, from: Time) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().rev().take_while(move |(closed_at, _)| *closed_at >= from).map(|(_, entry)| entry)
    }
}

/// Follows the spells in which one queue is not empty.
#[derive(Default)]
struct Queue {
    since: Option<Time>,
    /// Of those that have ended in this window.
    longest: Range<Time>,
}

pub struct Record<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) losses: Vec<Losses>,
    /// One for each class, reason and group of keys, and the places of those that this window has used.
    open: Vec<Misses>,
    used: Vec<usize>,
    open_waits: Vec<Waits>,
    has_waits: bool,
    queues: [Queue; 2],

    pub(super) misses: Recent<Misses>,
    pub(super) waits: Recent<Waits>,
    pub(super) spells: Recent<(Resource, Range<Time>)>,
    /// Each by its place in the scenario, with the time in which it can do harm.
    pub(super) events: VecDeque<(usize, Range<Time>)>,
}

impl<'a> Record<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Record {
            plan,
            losses: plan.classes.iter().map(|class| Losses::new(plan, class)).collect(),
            open: vec![Misses::default(); plan.classes.len() * Reason::COUNT * GROUPS_OF_KEYS],
            used: Vec::new(),
            open_waits: vec![Waits::default(); plan.classes.len()],
            has_waits: false,
            queues: Default::default(),
            misses: Recent::default(),
            waits: Recent::default(),
            spells: Recent::default(),
            events: VecDeque::new(),
        }
    }

    #[inline(always)]
    pub fn losses(&mut self, class: u8) -> &mut Losses {
        &mut self.losses[usize::from(class)]
    }

    /// A read sends a query, or begins to hold up its request, or both.
    #[inline(always)]
    pub fn note_miss(&mut self, now: Time, item: Item, reason: Reason, is_load: bool, is_held: bool) {
        let group = if reason == Reason::Usual { 0 } else { item.rank.min(NAMED_KEYS) as usize };
        let place = (usize::from(item.class) * Reason::COUNT + reason as usize) * GROUPS_OF_KEYS + group;
        let open = &mut self.open[place];
        if open.loads | open.held == 0 {
            (open.class, open.reason, open.first) = (item.class, reason, now);
            self.used.push(place);
        }
        open.last = now;
        open.loads += u32::from(is_load);
        open.held += u32::from(is_held);
        // This is Boyer and Moore's majority vote.
        open.rank = if open.lead == 0 { item.rank } else { open.rank };
        open.lead = if open.rank == item.rank { open.lead + 1 } else { open.lead - 1 };
    }

    pub fn note_redis_wait(&mut self, now: Time, class: u8, weight: f64, wait: Time, has_failed: bool) {
        let open = &mut self.open_waits[usize::from(class)];
        if open.commands == 0.0 {
            (open.class, open.first, self.has_waits) = (class, now, true);
        }
        (open.last, open.total, open.longest) = (now, open.total + wait, open.longest.max(wait));
        open.commands += weight;
        open.has_errors |= has_failed;
    }

    /// For the database or the workers.
    #[inline(always)]
    pub fn note_queue(&mut self, now: Time, resource: Resource, is_queued: bool) {
        let queue = &mut self.queues[resource as usize];
        if is_queued == queue.since.is_some() {
            return;
        }
        match std::mem::replace(&mut queue.since, is_queued.then_some(now)) {
            Some(since) if now - since > queue.longest.end - queue.longest.start => {
                queue.longest = since..now
            }
            _ => {}
        }
    }

    pub fn note_event(&mut self, now: Time, event: usize) {
        let kind = &self.plan.scenario.events[event].kind;
        for (class, losses) in (0..).zip(&mut self.losses) {
            if let Some(reason) = Reason::after(kind, self.plan, class) {
                losses.note_sweep(reason, now, kind.lasts());
            }
        }
        let lasts = match kind {
            // It does nothing until a read holds the lock.
            EventKind::Crash { .. } => return,
            EventKind::Scale { .. } => SETTLING,
            _ => kind.lasts(),
        };
        self.note_span(event, now..now + lasts);
    }

    /// The holder of a lock of this class has died.
    pub fn note_crash(&mut self, now: Time, class: u8) {
        let plan = self.plan;
        let is_it = |kind: &EventKind| matches!(kind, EventKind::Crash { class: name } if plan.kind_named(name) == class);
        if let Some(event) = plan.scenario.events.iter().position(|event| is_it(&event.kind)) {
            self.note_span(
                event,
                now..now
                    + plan.classes[usize::from(class)]
                        .rules
                        .lease
                        .min(self.losses[usize::from(class)].lifetime),
            );
        }
    }

    fn note_span(&mut self, event: usize, span: Range<Time>) {
        if self.events.len() == REMEMBERED {
            self.events.retain(|(_, other)| other.end + secs(60) >= span.start);
            self.events.drain(..self.events.len().saturating_sub(REMEMBERED / 2));
        }
        self.events.push_back((event, span));
    }

    #[inline]
    pub fn close_window(&mut self, end: Time) {
        for place in self.used.drain(..) {
            self.misses.push(end, std::mem::take(&mut self.open[place]));
        }
        if std::mem::take(&mut self.has_waits) {
            for open in self.open_waits.iter_mut().filter(|open| open.commands > 0.0) {
                self.waits.push(end, std::mem::take(open));
            }
        }
        for (queue, resource) in self.queues.iter_mut().zip([Resource::Database, Resource::Workers]) {
            if !queue.longest.is_empty() {
                self.spells.push(end, (resource, std::mem::take(&mut queue.longest)));
            }
            if let Some(since) = queue.since {
                self.spells.push(end, (resource, since..end));
            }
        }
    }
}
