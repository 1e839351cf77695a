//! What the simulation knows about a read that is in flight.

use super::batches::Batch;
use crate::engine::{Id, Time};
use crate::simulation::fleet::Flight;
use crate::simulation::measure::{Outcome, Reason};
use crate::simulation::plan::{Home, Item, Plan};
use crate::strategy::{ReadKind, Value};

/// Where a read runs.
#[derive(Clone, Copy)]
pub struct Site {
    pub instance: u32,
    pub release: u16,
}

/// Who waits for a read.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// With the read's place in its page.
    Attempt(Id, u16),
    Warming,
    /// Its attempt has had its answer, and it goes on in the background.
    Nobody,
}

/// What there is to do once the first `GET` is over.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// Serve a plain hit.
    Hit,
    Fail,
    /// Run the strategy, which is told what was found.
    Read(ReadKind),
    /// Query and store, whatever is cached: warming, and traffic that is never cached.
    Load,
}

/// Where the value that a read serves comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    OwnQuery,
    /// The query of the leader of its flight.
    SharedQuery,
    /// The cache had it before the read began.
    EarlierStore,
    /// Somebody stored it while the read waited.
    LaterStore,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub item: Item,
    pub site: Site,
    pub owner: Owner,
    pub work: Work,
    pub reason: Reason,
    pub began: Time,
    /// When it last asked for a connection.
    pub load_began: Time,
    /// The attempt at a page whose reads of this class share their query.
    pub(super) batch: Option<Id>,
    /// The first of its operations, each of which names the next.
    pub(super) operations: Option<Id>,
    /// How often it is yet to be resumed.
    pub(super) awaited: u32,
    pub(super) is: Flags,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub after_own_query: bool,
    pub leading_flight: bool,
    pub holding_fleet_lock: bool,
    /// The pause before its next command is over.
    pub done_lagging: bool,
    pub cancelled: bool,
    pub detached: bool,
    pub counted_as_held: bool,
}

impl Read {
    #[inline]
    pub fn new(item: Item, site: Site, owner: Owner, work: Work, now: Time) -> Read {
        Read {
            item,
            site,
            owner,
            work,
            reason: Reason::Usual,
            began: now,
            load_began: now,
            batch: None,
            operations: None,
            awaited: 0,
            is: Flags::default(),
        }
    }

    #[inline]
    pub fn because_of(self, reason: Reason) -> Read {
        Read { reason, ..self }
    }

    #[inline]
    pub fn in_batch(self, of_page: Option<Id>) -> Read {
        Read { batch: of_page, ..self }
    }

    #[inline]
    pub(super) fn batch(&self) -> Option<Batch> {
        Some((self.batch?, self.item.class))
    }

    /// The cache that its strategy works on.
    #[inline]
    pub fn home(&self, plan: &Plan<'_>) -> Home {
        plan.class(self.item).home(self.site.release, self.site.instance)
    }

    pub(super) fn fleet_lock(&self, plan: &Plan<'_>) -> (Home, Item) {
        (self.home(plan), plan.class(self.item).lock_of(self.item))
    }

    pub(super) fn flight(&self, plan: &Plan<'_>) -> Flight {
        Flight {
            lock: plan.class(self.item).lock_of(self.item),
            instance: self.site.instance,
            release: self.site.release,
        }
    }

    /// A query for traffic that is never cached loads nothing.
    #[inline]
    pub(super) fn counts_as_load(&self) -> bool {
        self.work != Work::Load || self.owner == Owner::Warming
    }

    pub fn holds_a_lock(&self) -> bool {
        self.is.holding_fleet_lock || self.is.leading_flight
    }

    pub fn leads_a_flight(&self) -> bool {
        self.is.leading_flight
    }

    pub fn is_cancelled(&self) -> bool {
        self.is.cancelled
    }

    pub fn is_detached(&self) -> bool {
        self.is.detached
    }

    #[inline]
    fn source_of(&self, value: &Value) -> Source {
        match value.is_stored() {
            false if self.is.after_own_query => Source::OwnQuery,
            false => Source::SharedQuery,
            true if value.written_at <= self.began => Source::EarlierStore,
            true => Source::LaterStore,
        }
    }

    /// What it means for a client to get `value`, which the cache showed at `seen_at` at the latest.
    #[inline]
    pub fn outcome(&self, value: &Value, seen_at: Time) -> Outcome {
        match self.source_of(value) {
            Source::OwnQuery => Outcome::Loaded,
            _ if value.expires_at <= seen_at => Outcome::Stale,
            Source::EarlierStore if matches!(self.work, Work::Hit | Work::Read(ReadKind::Early)) => {
                Outcome::Hit
            }
            // A copy that outlived a delete.
            Source::EarlierStore if value.outdated_at <= self.began => Outcome::Stale,
            _ => Outcome::Waited,
        }
    }
}
