//! Everything that each library can be told, as parts. Each starts from the library's preset.

use crate::analysis::sweep::Vary;
use crate::engine::{Time, mins, ms, secs};
use crate::strategy::{Early, Lock, OnError, Parts, PollFor, ReadKind, Refresh, Span};

/// Times that suit a scenario, in whole seconds, which every library takes.
pub struct Sizes {
    /// Stale windows, the shortest first.
    windows: Vec<Time>,
    /// Leases, the longest first.
    leases: Vec<Time>,
}

impl Sizes {
    /// The keys of the usual search whose values are taken over.
    pub const KEYS: [&str; 2] = ["strategy.stale_for", "strategy.lock_ttl"];

    pub fn only(window: Time, lease: Time) -> Sizes {
        Sizes { windows: vec![window], leases: vec![lease] }
    }

    pub fn of(knobs: &[Vary], ttl: Time) -> Sizes {
        let [windows, leases] = Sizes::KEYS.map(|key| {
            let settings = knobs.iter().filter(|knob| knob.plain_path() == key).flat_map(Vary::settings);
            let times =
                settings.filter_map(|setting| setting.text.parse::<Span>().ok()).map(|span| span.of(ttl));
            let mut times: Vec<Time> = times
                .filter(|time| *time > Time::ZERO)
                .map(|time| time.floor_to(secs(1)).max(secs(1)))
                .collect();
            times.dedup();
            times
        });
        Sizes { windows, leases }
    }
}

/// Each of `bases` as it is, and then changed by each of `values`.
fn optionally<T: Copy>(bases: Vec<Parts>, values: &[T], change: impl Fn(&mut Parts, T)) -> Vec<Parts> {
    let changed = |base: &Parts, value: &T| {
        let mut parts = base.clone();
        change(&mut parts, *value);
        parts
    };
    let all_changed: Vec<Parts> =
        bases.iter().flat_map(|base| values.iter().map(|value| changed(base, value))).collect();
    [bases, all_changed].concat()
}

/// How much of the TTL is left when a refresh sets in, in per cent.
const EARLY_WINDOWS: [f64; 3] = [10.0, 25.0, 50.0];

fn refresh_early(parts: &mut Parts, window: f64) {
    (parts.early, parts.early_window) = (Early::Threshold, Span::Percent(window));
}

pub fn rails(_: Parts, sizes: &Sizes) -> Vec<Parts> {
    // Redis is told to keep a key five minutes past its expiry, so no longer window has an effect.
    let mut windows: Vec<Time> = sizes.windows.iter().map(|window| mins(5).min(*window)).collect();
    windows.dedup();
    optionally(vec![Parts::default()], &windows, |parts, window| {
        (parts.stale_for, parts.extend_for) = (window.into(), Some(window));
    })
}

pub fn laravel(flexible: Parts, sizes: &Sizes) -> Vec<Parts> {
    let leased = |window: Time| {
        let flexible = &flexible;
        let leases = sizes.leases.iter();
        leases.map(move |lease| Parts {
            stale_for: window.into(),
            lock_ttl: Some(*lease),
            ..flexible.clone()
        })
    };
    let remember = Parts { needs_redis: true, ..Parts::default() };
    [remember].into_iter().chain(sizes.windows.iter().copied().flat_map(leased)).collect()
}

pub fn caffeine(preset: Parts, sizes: &Sizes) -> Vec<Parts> {
    let expiring = vec![Parts { stale_for: Span::ZERO, ..preset }];
    let stale = optionally(expiring.clone(), &sizes.windows, |parts, window| parts.stale_for = window.into());
    [optionally(expiring, &EARLY_WINDOWS, refresh_early), stale[1..].to_vec()].concat()
}

pub fn fusioncache(preset: Parts, sizes: &Sizes) -> Vec<Parts> {
    // Only an eager refresh is in the background by itself. Without a soft timeout, a stale read waits in full.
    let plain = Parts {
        early: Early::None,
        stale_for: Span::ZERO,
        refresh: Refresh::Inline,
        soft_timeout: None,
        on_error: OnError::Fail,
        ..preset
    };
    let eager = optionally(vec![plain], &EARLY_WINDOWS, |parts, window| {
        refresh_early(parts, window);
        parts.refresh = Refresh::Background;
    });
    let fail_safes: Vec<_> =
        sizes.windows.iter().flat_map(|window| [ms(100), ms(10)].map(|soft| (*window, soft))).collect();
    optionally(eager, &fail_safes, |parts, (window, soft)| {
        (parts.stale_for, parts.soft_timeout, parts.on_error) =
            (window.into(), Some(soft), OnError::FailSafe);
        parts.backoff = parts.backoff.min(window);
    })
}

pub fn dogpile(preset: Parts, sizes: &Sizes) -> Vec<Parts> {
    let expiring = vec![Parts { stale_for: Span::ZERO, ..preset }];
    let stale = optionally(expiring, &sizes.windows, |parts, window| parts.stale_for = window.into());
    // The distributed lock is redis-py's, whose waiters take it one after another.
    optionally(stale, &sizes.leases, |parts, lease| {
        (parts.lock, parts.lock_ttl, parts.poll, parts.poll_for) =
            (Lock::Fleet, Some(lease), ms(100), PollFor::Lock);
        (parts.owner_check, parts.late_unlock_fails) = (true, true);
    })
}

pub fn nginx(preset: Parts, sizes: &Sizes) -> Vec<Parts> {
    let locked =
        optionally(vec![preset.clone()], sizes.leases.get(..1).unwrap_or_default(), |parts, lease| {
            (parts.lock_ttl, parts.wait_limit) = (Some(lease), Some(lease));
        });
    let updating = optionally(locked, &[Refresh::Inline, Refresh::Background], |parts, refresh| {
        (parts.lock_covers, parts.refresh) = (vec![ReadKind::Stale, ReadKind::Missing], refresh);
    });
    [vec![Parts { lock: Lock::None, wait_limit: None, stale_for: Span::ZERO, ..preset }], updating].concat()
}
