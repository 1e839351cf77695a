//! Seeded systems that are cheap to leave running for months, with limits near what they do.
//!
//! They are drawn from a table that has every key of the scenario reference.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use stampede_sim::Metric::{self, *};
use stampede_sim::{Preset, Run, Scenario, Time, days, hours, simulate};

/// What a line needs of the system that it goes into.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// It has every request simulated, so there must be few.
    FewRequests,
}
use Needs::*;

/// A line comes with this chance, as one of the choices that have ` | ` between them.
type Line = (f64, Needs, &'static str);

const TRAFFIC: &[Line] = &[
    (
        1.0,
        Nothing,
        "keys = 1 | keys = 1 | keys = 4\nzipf = 0 | keys = 12\nhottest_share = 0.6 | keys = 8\ntop_shares = [[1, 0.5]]",
    ),
    (
        0.3,
        Nothing,
        "daily = { swing = 0.8, peak_at = '14h' } | daily = { period = '8h' } | bursts = { factor = 6, length = '1m', gap = '40m' }",
    ),
    (0.4, Nothing, "write_rps = 0.0003 | write_rps = 0.002"),
    (0.4, Nothing, "on_write = 'update' | on_write = 'ignore' | on_write = 'mark-stale'"),
    (0.1, Nothing, "scale = 0.5 | weight = 5"),
    (0.1, FewRequests, "arrivals = 'even'"),
];

const CACHE: &[Line] = &[
    (1.0, Nothing, "ttl = '10m' | ttl = '23m' | ttl = '1h'"),
    (0.2, Nothing, "round_trip = '300us' | capacity = 20000\nshards = 2"),
    (0.5, Nothing, "timeout = '100ms' | timeout = '300ms'\non_error = 'closed'"),
    (0.15, Nothing, "breaker = { after = 3, open_for = '2s' }"),
    (0.4, FewRequests, "max_keys = 3 | max_keys = 6\neviction = 'refuse'"),
];

const DB: &[Line] = &[
    (
        1.0,
        Nothing,
        "query = '40ms' | query = { min = '50ms', max = '250ms' } | query = { mean = '60ms' } | query = { p50 = '30ms', p99 = '300ms' }",
    ),
    (1.0, Nothing, "cores = 2 | cores = 4\ncpu_share = 0.5 | cores = 16"),
    (1.0, Nothing, "pool = 2 | pool = 10"),
    (0.2, Nothing, "pool_timeout = '2s' | reconnect = '10ms'"),
    (0.15, Nothing, "max_connections = 12\nidle_timeout = '5s' | pooler = 4 | rate_limit = 30"),
    (0.1, Nothing, "breaker = { after = 3, open_for = '2s' }"),
    (0.2, Nothing, "replica_lag = '50ms'"),
];

const APP: &[Line] = &[
    (1.0, Nothing, "instances = 2 | instances = 5"),
    (0.3, Nothing, "workers = 8 | workers = 30"),
    (
        0.4,
        Nothing,
        "timeout = '1s' | timeout = '2s'\non_timeout = 'cancel' | timeout = '1s'\non_timeout = 'orphan'",
    ),
    (0.3, Nothing, "retries = 1 | retries = 2\nretry_backoff = '100ms'\nretry_jitter = 0.5"),
    (0.2, Nothing, "lag = '3ms' | compute = '30ms' | work = '4ms'"),
];

const CLASS: &[Line] = &[
    (1.0, Nothing, "keys = 1 | keys = 3\nzipf = 1.5"),
    (0.6, Nothing, "ttl = '17m' | ttl = '2h'\nwrite_rps = 0.0005"),
    (0.7, Nothing, "query = '5ms' | query = '200ms'\ncompute = '20ms'"),
    (0.2, Nothing, "strategy = { preset = 'xfetch' } | strategy = { preset = 'singleflight' }"),
    (0.15, Nothing, "limits = { worst_p99_ms = 2000 }"),
];

const UNSTORED: &[Line] =
    &[(1.0, Nothing, "kind = 'uncached' | kind = 'uncached'\npool = 2 | kind = 'absent'\nkeys = 3")];

const PAGE: &[Line] = &[
    (
        1.0,
        Nothing,
        "reads = { main = 1 } | reads = { main = 2 }\nbatch = true | reads = { main = 2 }\nwork = '3ms'",
    ),
    (0.6, FewRequests, "order = 'serial'"),
];

const STRATEGY: &[Line] = &[
    (0.1, Nothing, "ttl = '80%' | jitter = '1m'\njitter_step = '1s' | negative_ttl = '10m'"),
    (
        0.1,
        Nothing,
        "early = 'exponential'\nbeta = 2\ndelta = 'query' | early = 'uniform'\nearly_window = '20s'\nearly_chance = 0.1",
    ),
    (0.15, Nothing, "stale_for = '1m' | stale_for = '100%'\nstale_copy = true\nrefresh = 'background'"),
    (0.05, Nothing, "soft_timeout = '30ms' | extend_for = '5s'"),
    (
        0.1,
        Nothing,
        "lock = 'fleet'\nrecheck = true\nowner_check = true | lock = 'both'\nlock_covers = ['missing'] | lock = 'instance'\nlosers = 'wait'",
    ),
    (
        0.1,
        Nothing,
        "lock_ttl = '300ms'\npoll = '20ms' | poll_backoff = 2\npoll_max = '200ms'\npoll_jitter = 0.5 | lock_ttl_factor = 0.01",
    ),
    (
        0.1,
        Nothing,
        "signalled = true | poll_for = 'lock' | poll_limit = 20 | late_unlock_fails = true | fleet_lock_covers = ['early']",
    ),
    (
        0.1,
        Nothing,
        "wait_limit = '300ms'\non_wait_limit = 'load' | max_loads = 4 | detach = true | needs_redis = true",
    ),
    (0.1, Nothing, "fenced = true | on_error = 'serve-old' | on_error = 'back-off'\nbackoff = '1s'"),
    (
        0.1,
        Nothing,
        "on_leader_error = 'retry' | fair_lock = false | lock_stripes = 2 | ttl_from = 'load-start'",
    ),
    (0.1, Nothing, "expiry_step = '5m'\nexpiry_rounds = 'down' | ttl_step = '1s'\nexpiry_slack = '1s'"),
    (
        0.1,
        Nothing,
        "warm_keys = 2\nwarm_concurrency = 2\nready = 'at-once' | warm_keys = 2\nrefresh_every = '70%'",
    ),
    (0.1, FewRequests, "lock_hits = true"),
];

/// Every system gets one of these, so that no preset's own local cache makes it slow.
const LOCAL: &[Line] = &[
    (
        1.0,
        Nothing,
        "shared = true\nlocal_ttl = 'none' | shared = true\nlocal_ttl = 'none' | shared = true\nlocal_ttl = '7m' \
        | shared = true\nlocal_ttl = '15m'\nlocal_expiry = 'remaining' | shared = false\nlocal_ttl = 'none'",
    ),
    (0.3, Nothing, "local_invalidation = 'broadcast'"),
    (0.3, FewRequests, "local_keys = 2"),
];

const EVENT: &[Line] = &[
    (
        1.0,
        Nothing,
        "at = '20m'\nevery = '7h' | at = '2h'\nevery = '1d' | every = { mean = '10h' } | every = { mean = '8d' }",
    ),
    (
        1.0,
        Nothing,
        "kind = 'flush' | kind = 'flush'\nshare = 0.5\nwhich = 'hottest' | kind = 'spike'\nrequests = 100\nover = '2s'\nto = 'all' \
        | kind = 'write' | kind = 'invalidate' | kind = 'crash' | kind = 'traffic'\nfactor = 4\nover = '10m'\nramp = '1m' \
        | kind = 'traffic'\nfactor = 0\nover = '70m' | kind = 'slow-db'\nfactor = 3\nover = '10m' | kind = 'failing-db'\nshare = 0.5\nover = '20s' \
        | kind = 'cache-outage'\nover = '2s' | kind = 'cache-hang'\nover = '1s' | kind = 'failover'\nover = '2s'\nloses = '1s' \
        | kind = 'restart' | kind = 'deploy'\nover = '20s' | kind = 'scale'\ninstances = 4",
    ),
];

/// The keys that no system here has.
const LEFT_OUT: &[&str] = &[
    // They say how to run or judge, and not what the system is.
    "seed",
    "runs",
    "pass_share",
    "every_request",
    "guessed",
    "effort",
    // They make a story, which the plain runs have no truth for, or come from a verdict itself.
    "start",
    "expire",
    "from",
    "of",
    "around",
    "class",
    "after",
    "misses",
    "refreshes",
    // They say how a file is read.
    "trace",
    "curve_unit",
    "curve_column",
    "time_column",
    "key_column",
    "operation_column",
    "count_column",
    "include",
    "exclude",
    "speed",
    "loop",
    "file",
    "db_cpu",
    "hit_ratio",
    "p99_s",
    "failed_rps",
];

#[test]
fn every_key_of_the_reference_is_drawn_or_left_out_by_name() {
    let source = include_str!("random_systems.rs");
    let rows = include_str!("../../docs/scenario.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    for key in rows.filter(|(path, _)| !path.contains('`')).filter_map(|(path, _)| path.rsplit('.').next()) {
        let is_drawn = source.contains(&format!("{key} = ")) || source.contains(&format!("kind = '{key}'"));
        assert!(is_drawn || LEFT_OUT.contains(&key), "no random system has `{key}`");
    }
}

pub struct Draws(pub Xoshiro256PlusPlus);

impl Draws {
    pub fn new(seed: u64) -> Draws {
        Draws(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Evenly on a log scale.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.0.random())
    }

    pub fn one_of(&mut self, choices: &'static str) -> &'static str {
        choices.split(" | ").collect::<Vec<_>>().choose(&mut self.0).unwrap()
    }

    fn lines(&mut self, lines: &[Line], has_few_requests: bool) -> String {
        let possible = lines.iter().filter(|(_, needs, _)| *needs == Nothing || has_few_requests);
        let mut text = String::new();
        for (chance, _, choices) in possible {
            if self.0.random_bool(*chance) {
                text += &format!("{}\n", self.one_of(choices));
            }
        }
        text
    }
}

/// The period of a curve, and the `duration` of a system that has one.
const LAP: Time = hours(6);

/// A system with a horizon of a day, and no limits yet.
fn unlimited(draws: &mut Draws) -> Scenario {
    let few = draws.0.random_bool(0.25);
    let rps = if few { draws.between(0.01, 0.05) } else { draws.between(3.0, 80.0) };
    let shape = draws.lines(TRAFFIC, few);
    let (duration, amount) = match draws.0.random_range(0..10) {
        0 => (
            LAP,
            format!("curve = [['0s', {0}], ['2h', {0}], ['3h', {1}], ['4h', {0}]]", rps / 2.0, rps * 3.0),
        ),
        1 if few && !["daily", "bursts", "even"].iter().any(|it| shape.contains(it)) => {
            (hours(1), format!("clients = 3\nthink = {{ mean = '{:.0}s' }}", 3.0 / rps))
        }
        _ => (hours(1), format!("rps = {rps}")),
    };
    let mut text =
        format!("name = 'random'\nduration = '{duration}'\nhorizon = '1d'\n[traffic]\n{amount}\n{shape}");
    for (table, lines) in [("cache", CACHE), ("db", DB), ("app", APP)] {
        text += &format!("[{table}]\n{}", draws.lines(lines, few));
    }
    let more = [
        ("class", "nav", 0.4, rps / 2.0, CLASS),
        ("class", "other", 0.15, 0.005, UNSTORED),
        ("page", "page", 0.3, rps / 2.0, PAGE),
    ];
    for (table, name, chance, rps, lines) in more {
        if draws.0.random_bool(chance) {
            text += &format!("[[{table}]]\nname = '{name}'\nrps = {rps}\n{}", draws.lines(lines, few));
        }
    }
    // A preset that locks every hit has every request simulated.
    let presets: Vec<_> = Preset::ALL.iter().filter(|preset| few || !preset.parts().lock_hits).collect();
    let preset = presets.choose(&mut draws.0).unwrap();
    text += &format!(
        "[[strategy]]\npreset = '{preset}'\n{}{}",
        draws.lines(STRATEGY, few),
        draws.lines(LOCAL, few)
    );
    for _ in 0..draws.0.random_range(0..5usize).saturating_sub(2) {
        text += &format!("[[event]]\n{}", draws.lines(EVENT, few));
    }
    Scenario::from_toml(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// An ordinary run of a system for this long, which shares no random numbers with a verdict on it.
pub fn plain_run(system: &Scenario, length: Time, number: u32) -> Run {
    let mut plain = Scenario::clone(system);
    (plain.duration, plain.seed) = (length, system.seed + 1_000_003);
    if let Some(stampede_sim::scenario::Curve::Points(points)) = &mut plain.traffic.curve {
        let laps = (0..=length.steps_of(LAP)).flat_map(|lap| points.iter().map(move |point| (lap, *point)));
        *points = laps
            .map(|(lap, mut point)| {
                point.at = point.at + LAP * lap;
                point
            })
            .collect();
    }
    simulate(&plain, &plain.strategies[0], number).unwrap()
}

/// The highest value of a figure in any class.
pub fn highest(run: &Run, metric: Metric) -> f64 {
    run.classes.iter().map(|class| class[metric]).fold(run[metric], f64::max)
}

/// Limits far from what a system does would make any test easy, so they go by one day of it.
pub fn system(seed: u64) -> Scenario {
    let mut draws = Draws::new(seed);
    let mut system = unlimited(&mut draws);
    let day = plain_run(&system, days(1), 1000);
    let mut near = |metric, least: f64| (highest(&day, metric) * draws.between(0.35, 2.2)).max(least);
    let mut limits = vec![(WorstP99Ms, near(WorstP99Ms, 20.0).round())];
    let optional = [(MaxStaleS, near(MaxStaleS, 1.0)), (PeakDbRunning, near(PeakDbRunning, 2.0).round())];
    limits.extend(optional.into_iter().filter(|_| draws.0.random_bool(0.2)));
    if day[Failed] > 0.0 {
        limits.push((FailedShare, (highest(&day, FailedShare) * draws.between(0.2, 8.0)).min(1.0)));
    }
    (system.limits, system.seed) = (limits.into_iter().collect(), seed);
    system
}
