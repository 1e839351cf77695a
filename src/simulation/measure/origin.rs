//! What set an incident off.

use super::reasons::Reason;
use super::record::Resource;
use crate::engine::Time;

/// What set an incident off, as the record of the run shows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Origin {
    /// Why the reads behind it were no plain hits, if there were such reads.
    pub reason: Option<Reason>,
    pub class: Option<usize>,
    /// The rank, from 0, of the key that most of those reads were for, if there is one.
    pub key: Option<u32>,
    /// Whether their queries failed at once for lack of room, with no queue.
    pub is_refused: bool,
    /// Whether those reads came at their everyday rate, so that the load was steady and no burst.
    pub is_steady: bool,
    /// Whether the trouble was their load, and not the age of their values.
    pub is_load: bool,
    /// What ran short.
    pub short: Option<Resource>,
    /// The events that were going on, and that it may have needed: each one's place in the scenario, and its kind.
    pub events: Vec<(usize, &'static str)>,
    /// When the last of the causes came.
    pub at: Time,
}

impl Origin {
    /// The `cause` of `incidents.csv`.
    pub fn label(&self) -> String {
        let mut words: Vec<&str> = self.events.iter().map(|(_, kind)| *kind).collect();
        words.extend(self.reason.and_then(Reason::word));
        words.sort_unstable();
        words.dedup();
        match (self.short, self.reason) {
            _ if !words.is_empty() => words.join("+"),
            (Some(Resource::Database), _) => "database".into(),
            (Some(Resource::Workers), _) => "workers".into(),
            (Some(Resource::Redis), _) => "redis".into(),
            (None, _) => "chance".into(),
        }
    }
}

impl Reason {
    /// The usual misses and a slow Redis are part of a cause only as overload, or through an event.
    pub(crate) fn word(self) -> Option<&'static str> {
        Some(match self {
            Reason::Usual | Reason::Redis => return None,
            Reason::Expiry | Reason::Refresh => "expiry",
            Reason::Write => "write",
            Reason::Eviction => "eviction",
            Reason::ColdStart => "cold-start",
            Reason::Flush => "flush",
            Reason::Invalidate => "invalidate",
            Reason::Restart => "restart",
            Reason::Deploy => "deploy",
            Reason::Scale => "scale",
        })
    }
}
