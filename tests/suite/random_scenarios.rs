//! Small seeded scenario files that mix every feature.

use crate::common::Place;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use stampede_sim::{Preset, Scenario};

/// How much of the model the scenarios draw on. Each level has all of the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Mix {
    /// Requests for one key each, at a stated rate, from one cache that holds them all.
    Simple,
    /// All that skipping must get exactly right.
    Exact,
    /// A Redis with a capacity too, on which skipped hits are a fluid.
    Everything,
}

const BREAKERS: &str =
    "breaker = { after = 1, open_for = '100ms' } | breaker = { after = 4, open_for = '700ms' }";

/// So many for each preset. `STAMPEDE_THOROUGHNESS=20` multiplies that, for a deeper search.
pub fn for_each_preset(count: u64, mix: Mix) -> impl Iterator<Item = Scenario> {
    let times = std::env::var("STAMPEDE_THOROUGHNESS").map_or(1, |times| times.parse().unwrap());
    let (presets, place) = (Preset::ALL.iter().cycle(), Place::empty().with("trace.csv", trace()));
    (0..count * times * Preset::ALL.len() as u64).zip(presets).map(move |(seed, preset)| {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let text = Writer { rng, text: format!("seed = {seed}\n"), mix }.file(*preset);
        Scenario::parse(&text, &place.path("random.toml"), &[])
            .unwrap_or_else(|error| panic!("{error}\n{text}"))
    })
}

/// Bursts of reads on a few keys, and some writes.
fn trace() -> String {
    let (mut rng, mut at) = (Xoshiro256PlusPlus::seed_from_u64(1), 0.0);
    let line = |_| {
        at += rng.random::<f64>().powi(4) * 0.02;
        let operation = if rng.random_bool(0.02) { "delete" } else { "get" };
        format!("{at:.6},k{},{operation}\n", rng.random_range(0..4u32).pow(rng.random_range(0..3)))
    };
    ["time,key,op\n".into()].into_iter().chain((0..1200).map(line)).collect()
}

struct Writer {
    rng: Xoshiro256PlusPlus,
    text: String,
    mix: Mix,
}

impl Writer {
    fn file(mut self, preset: Preset) -> String {
        self.add("duration = '5s'");
        self.add("start = 'steady' | start = 'warm' | start = 'cold'");
        self.traffic();
        self.cache();
        self.add("[db]");
        self.add("query = '20ms' | query = '80ms' | query = { mean = '30ms' } | query = { p50 = '15ms', p99 = '150ms' }");
        self.add("cores = 2 | cores = 8");
        self.add("cpu_share = 0 | cpu_share = 0.4 | cpu_share = 1");
        self.add("pool = 2 | pool = 5 | pool = 40");
        self.maybe(0.4, "pool_timeout = '150ms' | pool_timeout = 'none'");
        self.maybe(0.3, "reconnect = '10ms'");
        self.maybe_from(Mix::Exact, 0.15, "max_connections = 3 | max_connections = 20");
        self.maybe_from(Mix::Exact, 0.2, "idle_timeout = '0s' | idle_timeout = '300ms'");
        self.maybe_from(Mix::Exact, 0.15, "pooler = 1 | pooler = 4");
        self.maybe_from(Mix::Exact, 0.15, "rate_limit = 2 | rate_limit = 40");
        self.maybe_from(Mix::Exact, 0.25, BREAKERS);
        self.maybe_from(Mix::Exact, 0.15, "replica_lag = '40ms'");
        self.app();
        let classes = &["second", "third"][..self.rng.random_range(0..5usize).saturating_sub(2)];
        classes.iter().for_each(|name| self.class(name));
        if self.mix >= Mix::Exact && self.rng.random_bool(0.35) {
            self.page(classes.first().copied());
        }
        self.strategy(preset);
        (0..self.rng.random_range(0..4)).for_each(|_| self.event());
        self.text
    }

    fn traffic(&mut self) {
        self.add("[traffic]");
        self.add("on_write = 'delete' | on_write = 'update' | on_write = 'ignore' | on_write = 'mark-stale'");
        self.maybe(0.3, "write_rps = 1 | write_rps = 4");
        self.maybe_from(Mix::Everything, 0.3, "weight = 5 | weight = 50");
        match self.rng.random_range(0..if self.mix >= Mix::Exact { 12 } else { 10 }) {
            11 => return self.add("trace = 'trace.csv' | trace = 'trace.csv'\nspeed = 3\nloop = true"),
            10 => self.add("clients = 20\nthink = { mean = '80ms' } | clients = 5\nthink = '10ms'"),
            _ => {
                self.add("rps = 100 | rps = 400 | curve = [['0s', 20], ['2s', 600], ['2s', 100], ['4s', 0], ['5s', 300]]");
                self.maybe(0.2, "bursts = { factor = 4, length = '200ms', gap = '1s' } | daily = { swing = 0.8, period = '3s' }");
            }
        }
        self.add("keys = 1 | keys = 3\nzipf = 0 | keys = 30\nzipf = 1.5 | keys = 2000\nhottest_share = 0.7");
    }

    fn cache(&mut self) {
        self.add("[cache]");
        self.add("ttl = '700ms' | ttl = '2s' | ttl = '3s'");
        self.maybe(0.3, "round_trip = '0s' | round_trip = '300us' | round_trip = '8ms'");
        match self.mix {
            Mix::Everything => {
                self.add("capacity = 'none' | capacity = 100000 | capacity = 5000 | capacity = 600")
            }
            _ => self.add("capacity = 'none'"),
        }
        self.maybe_from(Mix::Exact, 0.2, "shards = 3");
        self.maybe_from(Mix::Exact, 0.4, BREAKERS);
        self.maybe_from(Mix::Exact, 0.3, "timeout = '30ms' | timeout = '100ms'\non_error = 'closed'");
        self.maybe_from(
            Mix::Exact,
            0.2,
            "max_keys = 4 | max_keys = 110 | max_keys = 10\neviction = 'refuse'",
        );
    }

    fn class(&mut self, name: &str) {
        self.add(&format!("[[class]]\nname = '{name}'"));
        if name == "third" && self.mix >= Mix::Exact && self.rng.random_bool(0.3) {
            return self.add("rps = 20\nkind = 'uncached'\npool = 2");
        }
        self.add("rps = 15\nkind = 'uncached' | rps = 30\nkind = 'absent' | rps = 80\nttl = '1s'\nwrite_rps = 1 | rps = 40");
        if self.text.ends_with("rps = 40\n") {
            self.maybe_from(
                Mix::Exact,
                0.7,
                "strategy = { preset = 'xfetch' } | strategy = { preset = 'mutex', local_ttl = '900ms' }",
            );
        }
        self.maybe(0.5, "keys = 3");
        self.maybe(0.5, "query = '5ms'");
    }

    fn page(&mut self, other: Option<&str>) {
        self.add("[[page]]\nname = 'page'");
        self.add("rps = 40 | rps = 150");
        match other {
            Some(other) => self
                .add(&format!("reads = {{ main = 2, {other} = 1 }} | reads = {{ {other} = 2, main = 1 }}")),
            None => self.add("reads = { main = 1 } | reads = { main = 3 }"),
        }
        self.add("order = 'parallel' | order = 'serial'");
        self.maybe(0.4, "batch = true");
        self.maybe(0.15, "work = '4ms'");
    }

    fn app(&mut self) {
        self.add("[app]");
        self.add("instances = 1 | instances = 3");
        self.maybe(0.4, "workers = 1 | workers = 3 | workers = 12");
        self.maybe(0.5, "timeout = '60ms' | timeout = '400ms'");
        self.add("on_timeout = 'finish' | on_timeout = 'cancel' | on_timeout = 'orphan'");
        self.maybe(0.25, "lag = '2ms' | lag = '15ms'");
        self.maybe(0.3, "retries = 1 | retries = 3\nretry_backoff = '20ms'\nretry_jitter = 0.5");
        self.maybe_from(Mix::Exact, 0.15, "compute = '30ms' | compute = { mean = '10ms' }");
        self.maybe_from(Mix::Exact, 0.2, "work = '2ms' | work = '9ms' | work = { mean = '5ms' }");
    }

    fn strategy(&mut self, preset: Preset) {
        self.add(&format!("[[strategy]]\npreset = '{preset}'"));
        let parts = [
            "jitter = '300ms' | jitter = '2s'\njitter_step = '1s'",
            "negative_ttl = '800ms'",
            "beta = 0.5 | beta = 2\ndelta = 'query'",
            "stale_for = '400ms' | stale_for = '200%'\nstale_copy = true",
            "lock = 'fleet' | lock = 'both' | lock = 'instance'",
            "lock_covers = ['missing'] | lock_covers = ['early', 'stale']",
            "lock_ttl = '15ms' | lock_ttl = '600ms'",
            "poll = '7ms'",
            "poll_backoff = 2 | poll_backoff = 1.5\npoll_max = '60ms' | poll_max = '20ms'",
            "poll_jitter = 1 | poll_jitter = 0.3",
            "recheck = true\nowner_check = true",
            "wait_limit = '45ms'\non_wait_limit = 'fail' | wait_limit = '120ms'\non_wait_limit = 'load'",
            "soft_timeout = '10ms'",
            "detach = true",
            "max_loads = 2",
            "fenced = true",
            "on_error = 'serve-old' | on_error = 'delete' | on_error = 'fail-safe' | on_error = 'back-off'\nbackoff = '300ms'",
            "warm_keys = 4\nready = 'at-once' | warm_keys = 3\nrefresh_every = '60%' | warm_keys = 3\nready = 'after-warming'",
        ];
        parts.into_iter().for_each(|part| self.maybe(0.12, part));
        let parts = [
            "on_leader_error = 'retry' | on_leader_error = 'load'",
            "signalled = true | poll_for = 'lock' | signalled = true\npoll_for = 'lock' | poll_for = 'value'",
            "fleet_lock_covers = ['early'] | lock_ttl_factor = 0.1 | needs_redis = true",
            "poll_limit = 6 | lock_hits = true | late_unlock_fails = true",
            "ttl_step = '300ms'",
            "fair_lock = false",
            "lock_stripes = 1 | lock_stripes = 2",
            "ttl_from = 'load-start'",
            "expiry_step = '500ms' | expiry_step = '300ms'\nexpiry_rounds = 'down'",
        ];
        parts.into_iter().for_each(|part| self.maybe_from(Mix::Exact, 0.12, part));
        if self.mix == Mix::Simple {
            self.add("shared = true\nlocal_ttl = 'none'\nlocal_keys = 'none'\nlocal_invalidation = 'none'");
        } else if self.rng.random_bool(0.35) {
            self.add(
                "shared = false\nlocal_ttl = 'none' | shared = true\nlocal_ttl = '150%'\nlocal_expiry = 'remaining' \
                 | shared = true\nlocal_ttl = '400ms' | shared = true\nlocal_ttl = '1500ms'\nlocal_expiry = 'own'",
            );
            self.maybe(0.3, "local_keys = 2 | local_keys = 100");
            self.maybe(0.5, "local_invalidation = 'broadcast'");
        }
    }

    fn event(&mut self) {
        let at = self.rng.random_range(0..4500);
        self.add(&format!("[[event]]\nat = '{at}ms' | [[event]]\nat = '{at}ms' | [[event]]\nat = 'expiry'"));
        self.maybe_from(Mix::Exact, 0.15, "every = '1300ms'");
        if self.mix >= Mix::Exact && self.rng.random_bool(0.45) {
            return self.add(
                "kind = 'invalidate' | kind = 'scale'\ninstances = 2 | kind = 'scale'\ninstances = 5 \
                 | kind = 'traffic'\nfactor = 2\nover = '1s'\nclass = 'main' | kind = 'restart'\nkeeps_cache = true \
                 | kind = 'cache-hang'\nover = '300ms' | kind = 'cache-hang'\nover = '600ms'\nshare = 0.3 \
                 | kind = 'failover'\nover = '400ms' | kind = 'failover'\nover = '200ms'\nshare = 0.5\nloses = '600ms' \
                 | kind = 'failover'\nover = '900ms'\nread_only = true\nloses = '50ms' \
                 | kind = 'traffic'\nfactor = 4\nover = '1s'\nramp = '700ms'",
            );
        }
        self.add(
            "kind = 'flush' | kind = 'flush'\nshare = 0.5 | kind = 'flush'\nshare = 0.4\nwhich = 'hottest' \
             | kind = 'spike'\nrequests = 60 | kind = 'spike'\nrequests = 150\nover = '400ms'\nto = 'all' \
             | kind = 'write' | kind = 'crash' \
             | kind = 'traffic'\nfactor = 3\nover = '600ms' | kind = 'traffic'\nfactor = 0\nover = '1s' \
             | kind = 'slow-db'\nfactor = 5\nover = '1s' | kind = 'failing-db'\nshare = 0.7\nover = '1s' \
             | kind = 'cache-outage'\nover = '300ms' | kind = 'cache-outage'\nover = '500ms'\nmode = 'closed' \
             | kind = 'restart'\ndown_for = '200ms' | kind = 'deploy'\nover = '800ms'",
        );
    }

    /// Adds one of the choices, which have ` | ` between them.
    fn add(&mut self, choices: &str) {
        let choices: Vec<&str> = choices.split(" | ").collect();
        self.text += &format!("{}\n", choices.choose(&mut self.rng).unwrap());
    }

    fn maybe(&mut self, chance: f64, choices: &str) {
        self.maybe_from(Mix::Simple, chance, choices);
    }

    fn maybe_from(&mut self, mix: Mix, chance: f64, choices: &str) {
        if self.mix >= mix && self.rng.random_bool(chance) {
            self.add(choices);
        }
    }
}
