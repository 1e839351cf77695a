//! What a read does before it takes a lock.

use super::facts::{Topic, Wording, only_if, spelled};
use crate::analysis::Part;
use crate::engine::days;
use crate::strategy::{
    Delta, Early, LocalExpiry, LocalInvalidation, Lock, Losers, OnError, ReadKind, Refresh, Span,
};

pub(super) fn reading(wording: &mut Wording) {
    local_cache(wording);
    first_read(wording);
    old_value(wording);
    match wording.parts.on_error {
        OnError::BackOff => {
            wording.on(Topic::OldValues).step("If the key backoff:KEY exists, return the old value or fail.");
        }
        OnError::FailSafe => {
            wording
                .on(Topic::OldValues)
                .step("If you have an old value and the key backoff:KEY exists, return it.");
        }
        _ => {}
    }
}

fn local_cache(wording: &mut Wording) {
    let (parts, ttl) = (wording.parts, wording.ttl);
    let fact = wording.on(Topic::Fleet);
    fact.finding("No local cache.");
    if let Some(span) = parts.local_ttl {
        let (life, is_told) = (span.of(ttl), parts.local_invalidation == LocalInvalidation::Broadcast);
        let past = if parts.local_expiry == LocalExpiry::Own { "even" } else { "but not" };
        let bound = only_if(parts.local_expiry == LocalExpiry::Remaining, " but not past its expiry");
        let told = only_if(is_told, ", and have a write drop every copy");
        fact.finding(format!("Each process keeps a local copy for {}, {past} past expiry.", spelled(span)))
                .step(format!(
                    "Keep each value in the process's memory for {life}{bound}, and return it from there if you can."
                ))
                .advice(
                    Part::LocalCache,
                    format!("local {life}{}", only_if(is_told, " broadcast")),
                    format!("keep a copy in each process's memory for {life}{told}"),
                );
    }
    if !parts.shared {
        fact.finding("Each process has a cache of its own, and shares nothing.");
    }
}

/// Where a refresh runs, for a label and for a sentence.
fn refresh(wording: &Wording) -> (&'static str, &'static str) {
    match wording.parts.refresh {
        Refresh::Inline => ("inline", "inline"),
        Refresh::Background => ("background", "in the background"),
    }
}

fn first_read(wording: &mut Wording) {
    let (parts, ttl, (tag, how)) = (wording.parts, wording.ttl, refresh(wording));
    let (beta, chance, window) = (parts.beta, parts.early_chance, parts.early_window.of(ttl));
    let fact = wording.on(Topic::Lifetime);
    let (rule, unless) = match parts.early {
        Early::None => {
            fact.finding("No early refresh.");
            if !parts.locks_hits() {
                fact.step("GET the key. If the value is fresh, return it.");
            }
            return;
        }
        Early::Exponential => (
            format!("by XFetch with beta {beta}"),
            format!("now - {beta} × delta × ln(random()) is past its expiry"),
        ),
        Early::Threshold => {
            (format!("in the last {}", spelled(parts.early_window)), format!("it expires within {window}"))
        }
        Early::Uniform => (
            format!("with a chance that grows over the last {}", spelled(parts.early_window)),
            format!("it expires within random() × {window}"),
        ),
        Early::Linear => (
            format!("with a chance that grows with age to {chance}"),
            format!("random() < {chance} × its age / {ttl}"),
        ),
    };
    let (name, delta) = match (parts.early, parts.delta) {
        (Early::Exponential, delta) => {
            let delta = match delta {
                Delta::Query => {
                    "the time of the last query alone, without its wait for a connection (delta = \"query\")"
                        .into()
                }
                Delta::Load => "the time of the last load".into(),
                Delta::Fixed(time) => time.to_string(),
            };
            (format!("xfetch {beta}"), format!(", taking for delta {delta}"))
        }
        (rule, _) => (format!("early {rule:?}").to_lowercase(), String::new()),
    };
    fact.finding(format!("Values are refreshed early {rule}, {how}."))
        .step(format!("GET the key. If the value is fresh, return it, unless {unless}."))
        .advice(
            Part::EarlyRefresh,
            format!("{name} {tag}"),
            format!("refresh values early {rule}, {how}{delta}"),
        );
}

fn old_value(wording: &mut Wording) {
    let (parts, (tag, how), window) =
        (wording.parts, refresh(wording), wording.parts.stale_for.of(wording.ttl));
    let (serves_stale, may_have_value) = (wording.serves_stale(), wording.may_have_value());
    let is_locked_out = parts.lock_for(ReadKind::Stale) != Lock::None && parts.losers == Losers::ServeOld;
    let kept = match parts.stale_for {
        Span::Fixed(time) if time >= days(45) => "however old it is".into(),
        span => format!("for {} after expiry", spelled(span)),
    };
    let fact = wording.on(Topic::OldValues).finding(match (parts.refresh, parts.soft_timeout) {
        _ if !serves_stale => "No old value is served.".into(),
        (_, Some(soft)) => {
            format!("A reader waits {soft} for a refresh and then gets the old value, {kept}.")
        }
        (Refresh::Background, _) => {
            format!("The old value is served {kept}, and refreshed in the background.")
        }
        _ if is_locked_out || parts.extend_for.is_some() => {
            format!("The old value is served {kept}, to all but the reader that refreshes it.")
        }
        _ => format!("The old value is kept {kept}, but readers wait for the new one."),
    });
    if serves_stale {
        let from = only_if(parts.stale_copy, ", from a second key,");
        fact.advice(
            Part::StaleWindow,
            format!("stale{} {window} {tag}", only_if(parts.stale_copy, " copy")),
            format!("serve an expired value{from} for up to {window} while it is refreshed {how}"),
        );
        if parts.stale_copy {
            fact.step("If it is missing, GET its stale copy.");
        }
    }
    match (parts.refresh, parts.soft_timeout) {
        _ if !may_have_value => {}
        (_, Some(soft)) => {
            fact.step(format!("If you have an old value, return it after {soft} at the latest, and go on."));
        }
        (Refresh::Background, None) => {
            fact.step("If you have an old value, return it now, and go on in the background.");
        }
        _ => {}
    }
}
