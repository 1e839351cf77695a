//! Redis's latest changes, which its replica has not seen yet.

use super::table::Name;
use crate::engine::Time;
use crate::redis::Slot;
use crate::strategy::Value;
use std::collections::VecDeque;

/// A key, and what it held before a change.
pub type Undo = (Name, Option<Slot<Value>>);

pub struct Journal {
    keeps: Time,
    changes: VecDeque<(Time, Undo)>,
}

impl Journal {
    pub fn new(keeps: Time) -> Self {
        Journal { keeps, changes: VecDeque::new() }
    }

    #[inline(never)]
    pub fn note(&mut self, now: Time, undo: Undo) {
        while self.changes.front().is_some_and(|(at, _)| *at < now - self.keeps) {
            self.changes.pop_front();
        }
        self.changes.push_back((now, undo));
    }

    /// Takes out the changes to some keys `since` then, the latest first.
    pub fn take(&mut self, since: Time, is_lost: impl Fn(Name) -> bool) -> Vec<Undo> {
        let (lost, kept): (VecDeque<_>, _) =
            self.changes.drain(..).partition(|(at, (name, _))| *at >= since && is_lost(*name));
        self.changes = kept;
        lost.into_iter().rev().map(|(_, undo)| undo).collect()
    }
}
