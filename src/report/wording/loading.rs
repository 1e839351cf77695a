//! The load, the store, and what happens beside the reads.

use super::facts::{Topic, Wording, only_if, spelled};
use crate::analysis::Part;
use crate::engine::Time;
use crate::report::number;
use crate::scenario::{CacheSettings, OutageMode};
use crate::strategy::{Delta, Early, LocalInvalidation, OnError, Ready, Rounding, Span, TtlFrom};

impl Wording<'_> {
    pub(super) fn loading(&mut self) {
        let parts = self.parts;
        if let Some(time) = parts.extend_for {
            self.on(Topic::OldValues)
                .finding(format!("That reader first writes it back for {time}."))
                .step(format!("If the value has expired, write it back as fresh for {time}."));
        }
        if let Some(most) = parts.max_loads {
            let clause = format!(
                "run at most {most} loads at a time in each process, and serve an old value or fail beyond that"
            );
            self.on(Topic::Lock)
                .finding(format!("A process refuses to run more than {most} loads at once."))
                .step(format!("If this process has {most} loads under way, return the old value or fail."))
                .advice(Part::LoadLimit, format!("max loads {most}"), clause);
        }
        let detached = only_if(parts.detach, ", in a task that the client's timeout cannot cancel");
        let fact = self.on(Topic::Lock).step(format!("Run the query{detached}."));
        if parts.detach {
            fact.advice(Part::Detach, "detach", "let a load go on when its request times out (detach)");
        }
        self.failing();
        self.lifetime();
        self.storing();
        if let Some(time) = parts.negative_ttl {
            self.on(Topic::Lifetime)
                .step(format!("If the row does not exist, store that for {time}."))
                .advice(Part::NegativeCache, "negative cache", format!("cache \"no such key\" for {time}"));
        }
    }

    fn failing(&mut self) {
        let wait = self.parts.backoff;
        let backs_off = format!("SET backoff:KEY for {wait}, and return the old value");
        let [finding, step, label, clause]: [String; 4] = match self.parts.on_error {
            OnError::Fail => return,
            OnError::ServeOld => [
                "A failed refresh serves it.",
                "return the old value",
                "serve old on error",
                "serve the old value",
            ]
            .map(String::from),
            OnError::Delete => ["A failed refresh deletes it.", "DEL the key", "delete", "delete the value"]
                .map(String::from),
            OnError::BackOff => [
                format!("After a failed load the key is left alone for {wait}."),
                backs_off,
                format!("back off {wait}"),
                format!("serve the old value and leave the key alone for {wait} (back-off)"),
            ],
            OnError::FailSafe => [
                format!("After a failed refresh it is served for {wait} without another."),
                backs_off,
                format!("fail-safe {wait}"),
                format!("serve any old value for {wait} before trying again (fail-safe)"),
            ],
        };
        self.on(Topic::OldValues).finding(finding).step(format!("If it fails, {step}.")).advice(
            Part::ErrorHandling,
            label,
            format!("when a load fails, {clause}"),
        );
    }

    fn lifetime(&mut self) {
        let (parts, most) = (self.parts, self.parts.jitter.of(self.ttl));
        let fact = self.on(Topic::Lifetime).finding(match parts.jitter {
            _ if most == Time::ZERO => "No jitter.".into(),
            jitter if parts.ttl == Span::Percent(100.0) => format!("Jitter adds up to {}.", spelled(jitter)),
            jitter => format!("Values live {}, and up to {jitter} longer.", spelled(parts.ttl)),
        });
        if most > Time::ZERO {
            fact.advice(
                Part::Jitter,
                format!("jitter {most}"),
                format!("add a random 0 to {most} to each TTL"),
            );
        }
        if parts.ttl_from == TtlFrom::LoadStart {
            self.on(Topic::Lifetime).finding("The TTL starts with the load.");
        }
        if let Some(step) = parts.expiry_step {
            let way = if parts.expiry_rounds == Rounding::Up { "up" } else { "down" };
            self.on(Topic::Lifetime).finding(format!("Expiry is rounded {way} to a multiple of {step}."));
        }
        if let Some(step) = parts.ttl_step {
            self.on(Topic::Lifetime).finding(format!("Redis gets the time left in steps of {step}."));
        }
    }

    fn storing(&mut self) {
        let (parts, ttl) = (self.parts, self.ttl);
        let (jitter, window) = (parts.jitter.of(ttl), parts.stale_for.of(ttl));
        let delta = match parts.delta {
            _ if parts.early != Early::Exponential => String::new(),
            Delta::Query => {
                " With it, store its expiry and delta: the query's time, without the wait for a connection."
                    .into()
            }
            Delta::Load => " With it, store its expiry and delta: the time of the load.".into(),
            Delta::Fixed(delta) => format!(" With it, store its expiry. Delta is {delta}."),
        };
        let kept = match parts.stale_copy {
            _ if window == Time::ZERO => String::new(),
            true => format!(" Store a stale copy under a second key, for {window} longer."),
            false => format!(" Keep the expiry in the value, and let Redis keep the key {window} longer."),
        };
        let fact = self.on(Topic::Lifetime).step(format!(
            "Store the value as fresh for {ttl}{}{}.{delta}{kept}",
            only_if(jitter > Time::ZERO, &format!(" plus a random 0 to {jitter}")),
            only_if(parts.fenced, ", unless its row was written since the query began"),
        ));
        if parts.fenced {
            fact.advice(Part::Fence, "fence", "refuse to store a value that a write has overtaken (fenced)");
        }
    }

    pub(super) fn beside_reads(&mut self, cache: &CacheSettings) {
        let parts = self.parts;
        if parts.shared {
            self.without_redis(cache);
        }
        if parts.local_ttl.is_some() && parts.local_invalidation == LocalInvalidation::Broadcast {
            self.on(Topic::Fleet).step("On a write, tell every process to drop its copy.");
        }
        let when = if parts.ready == Ready::AfterWarming { "before taking traffic" } else { "on starting" };
        let keys = match parts.warm_keys {
            0 => return,
            1 => "hottest key".into(),
            keys => format!("{} hottest keys, {} at a time,", number(keys.into()), parts.warm_concurrency),
        };
        self.on(Topic::Fleet).step(format!("Load the {keys} {when}.")).advice(
            Part::Warming,
            format!("warm {}", parts.warm_keys),
            format!("load the {keys} {when}"),
        );
        if let Some(every) = parts.refresh_every.map(|every| every.of(self.ttl)) {
            let clause = format!("reload them on a timer, every {every}, as `precompute` does");
            self.on(Topic::Fleet).step(format!("Load them again every {every}.")).advice(
                Part::Timer,
                "timer",
                clause,
            );
        }
    }

    fn without_redis(&mut self, cache: &CacheSettings) {
        let slow = cache.timeout.map(|timeout| format!(" or takes over {timeout}")).unwrap_or_default();
        let (finding, then) = match self.parts.needs_redis || cache.on_error == OutageMode::Closed {
            true => ("Without Redis, requests fail.", "fail the request"),
            false if self.has_fleet_lock() => (
                "Without Redis, requests go on.",
                "go on: take a failed GET for a miss, and a failed SET NX for the lock",
            ),
            false => ("Without Redis, requests go on.", "go on, and take a failed GET for a miss"),
        };
        self.on(Topic::Fleet).finding(finding).step(format!("If any command to Redis fails{slow}, {then}."));
    }
}
