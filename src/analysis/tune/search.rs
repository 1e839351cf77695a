//! What the user asks of a search.

use super::Library;
use crate::analysis::Trouble;
use crate::analysis::sweep::Vary;

/// What [`tune_with`](super::tune_with) may change, and what its choice must survive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    /// Troubles in which the limits must hold too.
    pub drills: Vec<Trouble>,
    /// Values to try in place of the usual ones, and further keys that may change, such as `db.pool`.
    /// The preferred value comes first.
    pub vary: Vec<Vary>,
    /// Tries only what this library can be told. Every class then gets the same strategy.
    pub library: Option<Library>,
    /// Tries every candidate that is simpler than the choice, however long that takes.
    pub exhaustive: bool,
    /// The fewest runs that confirm the choice in what happens only once. Unstated, there are 300, or fewer where runs are slow.
    pub confirmations: Option<u32>,
}
