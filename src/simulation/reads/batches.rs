//! The queries that several reads of one page share.

use crate::engine::Id;
use rustc_hash::FxHashMap;

/// The attempt at a page, and a class that it reads.
pub type Batch = (Id, u8);

#[derive(Default)]
pub struct Batches {
    /// The operations that wait for each batch's query. The database answers the first.
    members: FxHashMap<Batch, Vec<Id>>,
}

impl Batches {
    /// Returns the first member, unless that is the new one.
    pub fn join(&mut self, batch: Batch, operation: Id) -> Option<Id> {
        let members = self.members.entry(batch).or_default();
        members.push(operation);
        Some(members[0]).filter(|first| *first != operation)
    }

    /// Returns the first member that stays, if any does.
    pub fn leave(&mut self, batch: Batch, operation: Id) -> Option<Id> {
        let members = self.members.get_mut(&batch)?;
        members.retain(|member| *member != operation);
        members.first().copied().or_else(|| self.members.remove(&batch).and(None))
    }

    /// Its query has ended. Returns the members after the first.
    pub fn end(&mut self, batch: Batch) -> impl Iterator<Item = Id> + use<> {
        self.members.remove(&batch).into_iter().flatten().skip(1)
    }

    /// How many operations have no query of their own.
    pub fn sharers(&self) -> usize {
        self.members.values().map(|members| members.len() - 1).sum()
    }
}
