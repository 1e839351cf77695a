//! The keys that always have a slider.

use super::keys::spelled;
use crate::engine::{Delay, Time};
use crate::error::Result;
use crate::scenario::{Contender, Scenario};
use crate::strategy::{Early, Span};

const BETA: &str = "strategy.beta";
const JITTER: &str = "strategy.jitter";

pub(super) struct Slider {
    pub path: &'static str,
    pub label: &'static str,
    /// The values that it stops at, rising.
    pub stops: Vec<String>,
    /// The stop of the value in force.
    pub position: usize,
}

impl Slider {
    /// `usual` and `own` hold each stop's size and its text. Where `own` is not among them, it is added.
    fn new(path: &'static str, label: &'static str, own: (f64, String), usual: Vec<(f64, String)>) -> Slider {
        let is_apart = |(size, _): &(f64, String)| (size - own.0).abs() > 1e-3 * own.0;
        let mut stops: Vec<_> = usual.into_iter().filter(is_apart).collect();
        let position = stops.partition_point(|(size, _)| *size < own.0);
        stops.insert(position, own);
        Slider { path, label, stops: stops.into_iter().map(|(_, text)| text).collect(), position }
    }
}

/// Round numbers from ten to the `low` up to ten to the `high`.
fn round_numbers(low: i32, high: i32) -> impl Iterator<Item = f64> {
    let decade = |power| [1.0, 1.5, 2.0, 3.0, 5.0, 7.0].map(|digits| format!("{digits}e{power}"));
    (low..high).flat_map(decade).chain([format!("1e{high}")]).filter_map(|text| text.parse().ok())
}

fn plain(number: f64) -> (f64, String) {
    (number, number.to_string())
}

fn whole(low: i32, high: i32) -> Vec<(f64, String)> {
    round_numbers(low, high).filter(|number| number.fract() == 0.0).map(plain).collect()
}

/// The sliders, each at its value in `scenario`. `chosen` is that scenario before the page's changes.
pub(super) fn of(scenario: &Scenario, chosen: &Scenario) -> Result<Vec<Slider>> {
    let Scenario { traffic, cache, db, app, .. } = scenario;
    let factors = || round_numbers(-1, 1).map(plain).collect();
    // A rate would replace a curve, a trace or pages.
    let rate = match traffic.rps.filter(|rps| *rps > 0.0) {
        Some(rps) => Slider::new("traffic.rps", "Requests a second", plain(rps), whole(1, 6)),
        None => Slider::new("traffic.scale", "Traffic, times", plain(traffic.scale), factors()),
    };

    let time = |time: Time| (time.as_secs(), time.to_string());
    let ttls = "1s 2s 3s 5s 10s 15s 20s 30s 45s 1m 2m 3m 5m 10m 15m 30m 1h 2h 6h 12h 1d".split(' ');
    let ttls = ttls.filter_map(|text| text.parse().ok()).map(time).collect();

    // A query time keeps its spread.
    let mean = db.query.mean().as_secs();
    let query = |seconds: f64| Ok((seconds, spelled(rounded(db.query.scaled(seconds / mean)))?));
    let queries = round_numbers(-3, 1).map(query).collect::<Result<_>>()?;

    let parts = |path| {
        let user = users_of(path, chosen).and_then(|users| scenario.strategies.get(*users.first()?));
        &user.unwrap_or(&scenario.strategies[0]).parts
    };
    let jitter = |span: Span| (span.of(cache.ttl).as_secs(), span.to_string());
    let jitters = [0, 1, 2, 5, 10, 15, 20, 30, 50, 75, 100].map(|share| jitter(Span::Percent(share.into())));
    Ok(vec![
        rate,
        Slider::new("cache.ttl", "TTL", time(cache.ttl), ttls),
        Slider::new("db.query", "Query time", (mean, spelled(db.query)?), queries),
        Slider::new("db.pool", "Pool per instance", plain(db.pool.into()), whole(0, 3)),
        Slider::new("app.instances", "Instances", plain(app.instance_count().into()), whole(0, 3)),
        Slider::new(BETA, "XFetch's beta", plain(parts(BETA).beta), factors()),
        Slider::new(JITTER, "TTL jitter", jitter(parts(JITTER).jitter), jitters.into()),
    ])
}

fn rounded(delay: Delay) -> Delay {
    match delay {
        Delay::LogNormal { p50, p99 } => Delay::LogNormal { p50: p50.to_digits(3), p99: p99.to_digits(3) },
        Delay::Uniform { min, max } => Delay::Uniform { min: min.to_digits(3), max: max.to_digits(3) },
        other => other,
    }
}

/// For beta and jitter, the places of the strategies that use them.
fn users_of(path: &str, scenario: &Scenario) -> Option<Vec<usize>> {
    let is_user = |Contender { parts, name, .. }: &Contender| match path {
        BETA => parts.early == Early::Exponential,
        _ => parts.jitter.of(scenario.cache.ttl) > Time::ZERO || name == "jitter",
    };
    let users = (0..scenario.strategies.len()).filter(|place| is_user(&scenario.strategies[*place]));
    matches!(path, BETA | JITTER).then(|| users.collect())
}

/// The keys that a field sets. Beta and jitter go only to the strategies that use them, so that `naive` stays naive.
pub(super) fn targets(path: &str, scenario: &Scenario) -> Vec<String> {
    let own = |place: usize| path.replacen('.', &format!(".{}.", scenario.strategies[place].name), 1);
    users_of(path, scenario).map_or_else(|| vec![path.into()], |users| users.into_iter().map(own).collect())
}
