//! Parts and a TTL, written as each library's own settings.

use crate::engine::{Time, ms, secs};
use crate::strategy::{Early, Lock, Parts, ReadKind, Refresh, Span};

/// Rounded up, for settings that take nothing finer.
fn whole_seconds(time: Time) -> i64 {
    (time + secs(1) - Time::TICK).steps_of(secs(1))
}

/// When a value is dropped.
fn end_of_window(parts: &Parts, ttl: Time) -> Time {
    ttl + parts.stale_for.of(ttl)
}

pub fn rails(parts: &Parts, ttl: Time) -> String {
    let race = parts.extend_for.map(|window| format!(", race_condition_ttl: {}.seconds", window.as_secs()));
    format!(
        "Rails.cache.fetch(key, expires_in: {}.seconds{}) {{ load }}",
        ttl.as_secs(),
        race.unwrap_or_default()
    )
}

pub fn laravel(parts: &Parts, ttl: Time) -> String {
    let [fresh, kept, lease] =
        [ttl, end_of_window(parts, ttl), parts.lock_ttl.unwrap_or_default()].map(whole_seconds);
    match parts.lock {
        Lock::None => format!("Cache::remember($key, {fresh}, $load)"),
        _ => format!("Cache::flexible($key, [{fresh}, {kept}], $load, ['seconds' => {lease}])"),
    }
}

pub fn caffeine(parts: &Parts, ttl: Time) -> String {
    let time = |time: Time| match time.floor_to(secs(1)) == time {
        true => format!("{}, SECONDS", time.as_secs()),
        false => format!("{}, MILLISECONDS", time.steps_of(ms(1))),
    };
    let expiry = end_of_window(parts, ttl);
    let refresh = if parts.early == Early::None { ttl } else { ttl - parts.early_window.of(ttl) };
    // By default, refreshes queue for the few threads of the common pool, and values expire meanwhile.
    let refreshing =
        format!(".refreshAfterWrite({}).executor(Executors.newCachedThreadPool())", time(refresh));
    // Keys in one bin of the hash table wait for each other's loads, so the table starts large.
    format!(
        "Caffeine.newBuilder().initialCapacity(1 << 16){}.expireAfterWrite({}).build(load)",
        if refresh < expiry { &refreshing } else { "" },
        time(expiry)
    )
}

pub fn fusioncache(parts: &Parts, ttl: Time) -> String {
    let span = |time: Time| format!("TimeSpan.FromSeconds({})", time.as_secs());
    let mut options = vec![format!("Duration = {}", span(ttl))];
    if let (Early::Threshold, Span::Percent(window)) = (parts.early, parts.early_window) {
        options.push(format!("EagerRefreshThreshold = {}f", (100.0 - window) / 100.0));
    }
    if let Some(soft) = parts.soft_timeout {
        options.extend([
            "IsFailSafeEnabled = true".into(),
            format!("FailSafeMaxDuration = {}", span(end_of_window(parts, ttl))),
            format!("FailSafeThrottleDuration = {}", span(parts.backoff)),
            format!("FactorySoftTimeout = {}", span(soft)),
        ]);
    }
    format!("new FusionCacheEntryOptions {{ {} }}", options.join(", "))
}

pub fn dogpile(parts: &Parts, ttl: Time) -> String {
    let mut arguments =
        format!("\"url\": url, \"redis_expiration_time\": {}", whole_seconds(end_of_window(parts, ttl)));
    if let (Lock::Fleet, Some(lease)) = (parts.lock, parts.lock_ttl) {
        let (lease, poll) = (lease.as_secs(), parts.poll.as_secs());
        arguments +=
            &format!(", \"distributed_lock\": True, \"lock_timeout\": {lease}, \"lock_sleep\": {poll}");
        arguments += ", \"thread_local_lock\": False";
    }
    format!(
        "region.configure(\"dogpile.cache.redis\", expiration_time={}, arguments={{{arguments}}})",
        ttl.as_secs()
    )
}

pub fn nginx(parts: &Parts, ttl: Time) -> String {
    let mut lines = vec![format!("proxy_cache_valid 200 {}s;", whole_seconds(ttl))];
    if let Some(wait) = parts.wait_limit.map(whole_seconds) {
        lines.push(format!(
            "proxy_cache_lock on; proxy_cache_lock_age {wait}s; proxy_cache_lock_timeout {wait}s;"
        ));
    }
    if parts.lock_covers.contains(&ReadKind::Stale) {
        lines.push("proxy_cache_use_stale updating;".into());
    }
    if parts.refresh == Refresh::Background {
        lines.push("proxy_cache_background_update on;".into());
    }
    lines.push(format!("# with inactive={}s on proxy_cache_path", whole_seconds(end_of_window(parts, ttl))));
    lines.join(" ")
}
