//! The origin of an incident, in words.

use crate::scenario::Scenario;
use crate::simulation::{Origin, Reason, Resource};

/// What an event of this kind does, as a clause.
fn happening(kind: &str) -> String {
    let clause = match kind {
        "traffic" => "traffic surged",
        "spike" => "a spike of reads came",
        "slow-db" => "the database was slow",
        "failing-db" => "the database failed queries",
        "cache-outage" => "Redis was down",
        "cache-hang" => "Redis hung",
        "failover" => "Redis failed over",
        "crash" => "the holder of a lock died",
        "restart" => "the fleet restarted",
        "scale" => "the fleet changed its size",
        _ => return format!("the {kind} event came"),
    };
    clause.into()
}

impl Origin {
    /// As a clause, such as "the hottest key of `nav` expired".
    pub(crate) fn in_words(&self, scenario: &Scenario) -> String {
        let mut kinds: Vec<&str> = self.events.iter().map(|(_, kind)| *kind).collect();
        kinds.sort_unstable();
        kinds.dedup();
        kinds.retain(|kind| self.reason.and_then(Reason::word) != Some(kind));
        let events = kinds.into_iter().map(happening).collect::<Vec<_>>().join(" and ");
        let name = self.class.and_then(|class| scenario.class_names().nth(class));
        let of =
            name.filter(|_| !scenario.classes.is_empty()).map_or(String::new(), |it| format!(" of `{it}`"));
        match (self.misses(scenario, &of), self.overload(&of)) {
            (Some(misses), _) if events.is_empty() => misses,
            (Some(misses), _) => format!("{misses} when {events}"),
            (None, Some(overload)) if events.is_empty() => overload,
            (None, Some(_)) if self.short == Some(Resource::Redis) && events.contains("Redis") => events,
            (None, Some(overload)) => format!("{events}, and {overload}"),
            (None, None) if events.is_empty() => format!("some requests{of} were slow by chance"),
            (None, None) if of.is_empty() || self.reason.is_none() => events,
            (None, None) => format!("{events}, which hit the loads{of}"),
        }
    }

    /// What happened to the keys, if that was a cause.
    fn misses(&self, scenario: &Scenario, of: &str) -> Option<String> {
        let (keys, were) = match self.key {
            Some(0) if scenario.has_one_key() => ("the key".into(), "was"),
            Some(0) => (format!("the hottest key{of}"), "was"),
            Some(rank) => (format!("key {}{of}", rank + 1), "was"),
            None => (format!("keys{of}"), "were"),
        };
        Some(match self.reason? {
            Reason::Usual | Reason::Redis => return None,
            Reason::Expiry if self.is_steady => format!("the usual misses of many keys{of} added up"),
            Reason::Refresh => format!("{keys} {were} due for a refresh"),
            Reason::Expiry if self.key.is_none() && self.is_load && self.events.is_empty() => {
                format!("many {keys} expired together")
            }
            Reason::Expiry => format!("{keys} expired"),
            Reason::Write => format!("{keys} {were} written"),
            Reason::Eviction => format!("a full cache evicted {keys}"),
            Reason::ColdStart => format!("{keys} {were} missing after the cold start"),
            Reason::Flush => format!("a flush took {keys} out of the cache"),
            Reason::Invalidate => format!("all keys{of} were invalidated"),
            Reason::Restart => format!("{keys} {were} missing after a restart"),
            Reason::Deploy => format!("{keys} {were} missing after a deploy"),
            Reason::Scale => format!("{keys} {were} missing on new instances"),
        })
    }

    /// What the steady load was too much for.
    fn overload(&self, of: &str) -> Option<String> {
        let mostly =
            |what: &str| if of.is_empty() { String::new() } else { format!(", mostly with {what}{of}") };
        Some(match self.short? {
            Resource::Database if self.is_refused => {
"the usual queries were refused for lack of room (see db.max_connections, db.rate_limit and max_loads)".into()
}
            Resource::Database => format!("the steady load kept the database busy{}", mostly("queries")),
            Resource::Redis => {
                format!("Redis was busy{} (see cache.shards and cache.capacity)", mostly("values"))
            }
            Resource::Workers => "the steady load kept every worker busy (see app.workers)".into(),
        })
    }
}
