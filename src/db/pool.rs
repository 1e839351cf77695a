//! A fixed number of places, and the line for them.

use crate::engine::{Id, Time, WaitingLine};

pub struct Pool {
    pub size: u32,
    pub free: u32,
    pub line: WaitingLine,
    /// The line is in order of deadline, so one timer serves all of it.
    pub timer_set: bool,
}

impl Pool {
    pub fn new(size: u32) -> Pool {
        Pool { size, free: size, line: WaitingLine::default(), timer_set: false }
    }

    /// Takes a place if one is free, and else joins the line.
    #[inline(always)]
    pub fn enter(&mut self, now: Time, query: Id) -> bool {
        let has_place = self.free > 0;
        if has_place {
            self.free -= 1
        } else {
            self.line.join(now, query)
        }
        has_place
    }

    /// Gives up a place. Returns the waiter who gets it.
    #[inline(always)]
    pub fn leave(&mut self, still_waits: impl Fn(Id) -> bool) -> Option<Id> {
        let next = self.line.serve(still_waits);
        self.free += u32::from(next.is_none());
        next
    }
}
