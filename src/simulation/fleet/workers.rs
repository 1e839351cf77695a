//! Each instance's workers, and the attempts that wait for one.

use crate::engine::{Id, Time, WaitingLine};
use crate::simulation::agenda::{Agenda, Change, Event};

struct Instance {
    free: u32,
    line: WaitingLine,
}

pub struct Workers {
    /// Only those whose workers are limited.
    instances: Vec<Instance>,
    each: Option<u32>,
    waiting: u32,
    /// How many are held by requests that are sure of their answer.
    held: u32,
    /// An instance with fewer free workers is short of them.
    reserve: u32,
    short: u32,
}

impl Workers {
    /// So many for `each` of the `instances`, or no limit.
    pub fn new(each: Option<u32>, instances: u32) -> Self {
        let instances =
            (0..instances).filter_map(|_| Some(Instance { free: each?, line: WaitingLine::default() }));
        Workers { instances: instances.collect(), each, waiting: 0, held: 0, reserve: 1, short: 0 }
    }

    #[inline(always)]
    pub fn has_free(&self, instance: u32) -> bool {
        self.instances.get(instance as usize).is_none_or(|instance| instance.free > 0)
    }

    #[inline(always)]
    pub fn take(&mut self, agenda: &mut Agenda, instance: u32) {
        if let Some(Instance { free, .. }) = self.instances.get_mut(instance as usize) {
            *free -= 1;
            if *free + 1 == self.reserve {
                self.set_short(agenda, self.short + 1);
            }
        }
    }

    #[inline(always)]
    pub fn give_back(&mut self, agenda: &mut Agenda, instance: u32) {
        if let Some(Instance { free, .. }) = self.instances.get_mut(instance as usize) {
            *free += 1;
            if *free == self.reserve {
                self.set_short(agenda, self.short - 1);
            }
        }
    }

    /// Takes a worker for a plain hit or a request's own work, `until` that ends. It `usually` takes this long.
    #[inline]
    pub fn hold(&mut self, agenda: &mut Agenda, instance: u32, until: Time, usually: Time) {
        if self.each.is_some() && until > agenda.now() {
            self.take(agenda, instance);
            self.held += 1;
            agenda.at(until, usually, Event::WorkerFree(instance));
        }
    }

    pub fn end_hold(&mut self, agenda: &mut Agenda, instance: u32) {
        self.held -= 1;
        self.give_back(agenda, instance);
    }

    pub fn wait(&mut self, now: Time, instance: u32, attempt: Id) {
        self.instances[instance as usize].line.join(now, attempt);
        self.waiting += 1;
    }

    /// Takes the longest waiter, if a worker is free for it.
    #[inline]
    pub fn next_waiter(&mut self, instance: u32, still_waits: impl Fn(Id) -> bool) -> Option<Id> {
        let Instance { free: 1.., line } = self.instances.get_mut(instance as usize)? else { return None };
        line.serve(still_waits).inspect(|_| self.waiting -= 1)
    }

    /// A waiter has given up.
    pub fn note_departure(&mut self, instance: u32, still_waits: impl Fn(Id) -> bool) {
        self.instances[instance as usize].line.note_departure(still_waits);
        self.waiting -= 1;
    }

    #[inline]
    pub fn waiting(&self) -> u32 {
        self.waiting
    }

    pub fn lines(&self) -> impl Iterator<Item = &WaitingLine> {
        self.instances.iter().map(|instance| &instance.line)
    }

    /// Has it announced whether any instance has fewer than `reserve` free workers.
    pub fn watch(&mut self, reserve: u32) {
        if std::mem::replace(&mut self.reserve, reserve) != reserve {
            self.short = self.instances.iter().filter(|instance| instance.free < reserve).count() as u32;
        }
    }

    #[inline]
    pub fn are_short(&self) -> bool {
        self.short > 0
    }

    #[inline]
    pub fn are_short_on(&self, instance: u32) -> bool {
        self.instances.get(instance as usize).is_some_and(|instance| instance.free < self.reserve)
    }

    #[inline]
    pub fn are_short_everywhere(&self) -> bool {
        self.short > 0 && self.short as usize == self.instances.len()
    }

    fn set_short(&mut self, agenda: &mut Agenda, short: u32) {
        if (std::mem::replace(&mut self.short, short) == 0) != (short == 0) {
            agenda.announce(Change::Fleet);
        }
    }

    /// Panics unless attempts are `working` on these instances, and so many are `waiting`.
    pub fn audit(&self, working: impl Iterator<Item = u32>, waiting: usize) {
        let working = working.filter(|instance| (*instance as usize) < self.instances.len()).count();
        let busy: u32 = self.instances.iter().map(|instance| self.each.unwrap_or(0) - instance.free).sum();
        assert_eq!(((busy - self.held) as usize, self.waiting as usize), (working, waiting), "workers");
        assert!(waiting > 0 || self.lines().all(|line| line.first().is_none()), "lines for workers");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Slab;

    #[test]
    fn serves_waiters_in_order_and_announces_a_shortage_once() {
        let (mut agenda, mut workers) = (Agenda::new(Time::ZERO, Time::NEVER), Workers::new(Some(1), 2));
        let mut attempts = Slab::new();
        let [first, second] = [(); 2].map(|()| attempts.insert(()));
        (0..2).for_each(|instance| workers.take(&mut agenda, instance));
        for attempt in [first, second] {
            workers.wait(Time::ZERO, 0, attempt);
        }
        assert_eq!(workers.next_waiter(0, |_| true), None);
        workers.give_back(&mut agenda, 0);
        assert_eq!(workers.next_waiter(0, |_| true), Some(first));
        assert_eq!(agenda.changes.len(), 1);
        workers.audit([1].into_iter(), 1);
    }
}
