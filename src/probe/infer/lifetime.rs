//! How long values live: in Redis, in a local cache, and after their expiry.

use super::inference::{AT_LEAST, FOR_EVER, Inference, LAG};
use crate::engine::{Time, ms, secs};
use crate::probe::experiments::{Life, Lifetimes, Seen, Stale};
use crate::probe::expiry::{Rule, SHORT_TTL, Window};
use crate::probe::round::{roundest, roundest_time, setting_behind};
use crate::strategy::{Early, LocalExpiry, Span, TtlFrom};

/// Lifetimes that are rounded to a second, on a machine that lags, spread this far without any jitter.
const ROUNDING: Time = ms(1900);

fn percent(part: Time, whole: Time) -> f64 {
    100.0 * part.as_secs() / whole.as_secs()
}

pub(super) fn lifetime(found: &mut Inference, seen: &Seen) {
    let (parts, lifetime, Rule(early, setting)) = (&mut found.parts, seen.expiry.lifetime, seen.expiry.rule);
    parts.ttl_from = lifetime.from;
    if let Some(rounding) = lifetime.rounding {
        (parts.expiry_step, parts.expiry_rounds) = (Some(secs(1)), rounding);
    }
    // Redis is told what is left of the TTL after the load, and may be told it in whole seconds.
    let in_seconds = seen
        .lifetimes
        .as_ref()
        .filter(|[_, long]| long.are_whole_seconds && lifetime.from == TtlFrom::LoadStart);
    if let Some([_, long]) = in_seconds {
        parts.ttl_step = Some(secs(1));
        if long.longest == long.ttl {
            parts.expiry_slack = long.free_load;
        }
    }
    parts.early = early;
    match early {
        Early::Exponential => parts.beta = setting,
        Early::Linear => parts.early_chance = setting,
        Early::None => {}
        _ => {
            let length = SHORT_TTL.scaled(setting);
            parts.early_window = match seen.doubled.as_ref().and_then(|doubled| doubled.window) {
                Some(Window::Share) => Span::Percent((setting * 100.0).round()),
                Some(Window::Start) => Span::Fixed((found.ttl - SHORT_TTL + length).max(Time::ZERO)),
                _ => Span::Fixed(length),
            };
        }
    }
    if let Some([short, long]) = seen.lifetimes.as_ref().filter(|[_, long]| long.spread() > ROUNDING) {
        jitter(found, short, long);
    } else if lifetime.jitter > 0.0 {
        let jitters = [Span::Percent(lifetime.jitter * 100.0), SHORT_TTL.scaled(lifetime.jitter).into()];
        found.either("whether the jitter follows the TTL", jitters, |parts, jitter| parts.jitter = jitter);
    }
    if seen.expiry.unexplained > 0.25 {
        let age = seen.expiry.median_age.floor_to(ms(100));
        found.oddity = Some(format!(
            "Under a TTL of {SHORT_TTL}, values are loaded again at times that no rule explains, typically after {age}. \
                 A refresh on a timer does that, and so does a fixed window or jitter that is longer than this TTL."
        ));
    }
}

fn jitter(found: &mut Inference, short: &Lifetimes, long: &Lifetimes) {
    // The extremes of the sample lie a little inside the true range.
    let (margin, is_fixed) = (long.spread().scaled(0.05), short.spread() * 2 > long.spread());
    let above_ttl = percent(long.shortest - long.ttl, long.ttl);
    let shift = roundest(100.0 + above_ttl - percent(margin, long.ttl), 100.0 + above_ttl);
    let shortest = if is_fixed {
        roundest_time(long.shortest - margin, long.shortest)
    } else {
        long.ttl.scaled(shift / 100.0)
    };
    let (least, ttl) = (long.longest - shortest, shortest.min(long.ttl));
    if ttl < long.ttl {
        found.parts.ttl = Span::Percent(roundest(percent(ttl, long.ttl) - 0.5, percent(ttl, long.ttl)));
    }
    found.parts.jitter = match is_fixed {
        true => Span::Fixed(roundest_time(least, least + margin)),
        false => Span::Percent(roundest(percent(least, ttl), percent(least + margin, ttl))),
    };
    if long.are_whole_seconds {
        found.parts.jitter_step = secs(1);
    }
}

pub(super) fn local_cache(found: &mut Inference, seen: &Seen) {
    let Some(local) = seen.local else { return };
    found.parts.local_expiry = if local.outlives_redis { LocalExpiry::Own } else { LocalExpiry::Remaining };
    let readings = match (local.long_life, local.short_life) {
        (Life::EndsAfter(life), _) => [Span::Fixed(setting_behind(life, LAG)); 2],
        (_, Life::Refreshed) => [Span::Percent(100.0), AT_LEAST.into()],
        (_, Life::EndsAfter(life)) => {
            [Span::Percent(percent(setting_behind(life, LAG), SHORT_TTL).round().min(100.0)), AT_LEAST.into()]
        }
        (_, Life::Outlasts) => [AT_LEAST, found.ttl.max(AT_LEAST)].map(Span::Fixed),
    };
    found.either("the end of a local copy's life", readings, |parts, life| parts.local_ttl = Some(life));
}

pub(super) fn stale_window(found: &mut Inference, seen: &Seen, stale: &Stale) {
    let Some(used_at) = stale.used_at else { return };
    let gone_at = stale.gone_at.unwrap_or(Time::NEVER);
    // Redis's lifetime is the window, unless the code stops using the value sooner or may do so.
    let in_redis = seen.lifetimes.as_ref().filter(|[short, _]| {
        let ends_there = short.kept_for() - seen.expiry.doubt() - ms(500) <= gone_at;
        ends_there && (stale.gone_at.is_some() || stale.extended_for.is_none())
    });
    let readings = match (in_redis, stale.gone_at) {
        (Some([short, long]), gone_at) => {
            found.parts.stale_copy = long.copy.is_some();
            let kept = kept_for(short, long);
            [kept, if gone_at.is_some() { kept } else { AT_LEAST.into() }]
        }
        (None, Some(gone_at)) => {
            let window = roundest_time(used_at, gone_at);
            let mut readings = [window.into(), Span::Percent(percent(window, SHORT_TTL))];
            // Nobody sets a share of several times the TTL, unless it is a whole multiple.
            match window.floor_to(SHORT_TTL) {
                multiple if multiple == window => readings.reverse(),
                Time::ZERO => {}
                _ => readings[1] = readings[0],
            }
            readings
        }
        (None, None) => {
            [AT_LEAST, seen.lifetimes.as_ref().map_or(FOR_EVER, |[_, long]| long.kept_for().min(FOR_EVER))]
                .map(Span::Fixed)
        }
    };
    found.either("the end of the stale window", readings, |parts, window| parts.stale_for = window);
    if let Some(time) = stale.extended_for {
        found.measured("an old value's extension", time, |parts, time| parts.extend_for = Some(time));
    }
}

/// How long Redis keeps a value past its expiry.
fn kept_for(short: &Lifetimes, long: &Lifetimes) -> Span {
    let (kept, spread) = (long.kept_for().min(FOR_EVER), long.spread());
    // The shortest of the sample lies a little above the least that jitter gives, and below what was rounded.
    let (least, most) =
        if spread > ROUNDING { (kept - spread.scaled(0.05), kept) } else { (kept, kept + spread) };
    match short.kept_for().min(FOR_EVER) * 2 > kept {
        true => Span::Fixed(roundest_time(least, most)),
        false => Span::Percent(roundest(percent(least, long.ttl) - 0.5, percent(most, long.ttl))),
    }
}
