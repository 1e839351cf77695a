//! The presets against recorded runs of the real libraries. Only each run's set-up goes into its prediction.

use crate::accuracy::{Case, data, predict};
use crate::common::overrides;
use stampede_sim::Metric::*;
use stampede_sim::analysis::{Agreement, Estimate};
use stampede_sim::strategy::{Builtin, Early, LocalExpiry, Refresh};
use stampede_sim::{Contender, Failure, Found, Request, Scenario, Strategy, Time, Value, simulate};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// bentocache 1.6.1 without grace loses its lock while loads fail, which the preset does not imitate. In the Rails
/// runs the load generator was up to 6 ms late, which is all of their p99 and lets more readers into the race.
const KNOWN_MISSES: [&str; 2] = ["bentocache: delete-fail", "rails-7.2: expiry"];
const RUNS: u32 = 60;
const AGED_RUNS: u32 = 20;

/// The preset for a set-up, and the parts that stand for its options.
fn strategy(case: &Case) -> String {
    let two_tiers = |preset| format!("{preset} local_ttl={}s", case.mean("l1_ttl_s"));
    match case.0[0]["setup"].as_str() {
        "rails-7.2" => "rails".into(),
        "symfony-7.2" => "symfony".into(),
        // `expiresAfter` is called after the load.
        "symfony-late" => "symfony ttl_from=store".into(),
        // On the command line its lock is off.
        "symfony-cli" => "symfony lock=none".into(),
        "dogpile-distributed" => "dogpile lock=fleet lock_ttl=none poll=100ms poll_for=lock".into(),
        "nginx-lock" => "nginx".into(),
        "nginx-updating" => "nginx lock_covers=['stale','missing'] lock_ttl=none".into(),
        "caffeine-expire" => "caffeine stale_for=0s local_invalidation=broadcast".into(),
        "caffeine-refresh" => {
            format!("caffeine ttl={}s local_invalidation=broadcast", case.mean("refresh_after_s"))
        }
        "bentocache-grace" => "bentocache stale_for=1h refresh=background on_error=serve-old".into(),
        "twotier" => two_tiers("naive"),
        "twotier-sf" | "cache-manager" => two_tiers("singleflight"),
        preset => preset.into(),
    }
}

fn scenario(case: &Case) -> Scenario {
    let cell = |column: &str| &case.0[0][column];
    let mut text = format!(
        "duration = '{}s'\nstart = 'warm'\nruns = {RUNS}\ntraffic.rps = {}\napp.instances = {}
         cache = {{ ttl = '{}s', round_trip = '0.1ms' }}
         db = {{ query = '{}ms', cores = 1, cpu_share = 0, pool = 1000 }}
         [[strategy]]\n",
        cell("duration_s"),
        cell("rps"),
        cell("instances"),
        cell("ttl_s"),
        cell("load_ms"),
    );
    if !cell("deletes_at_s").is_empty() {
        let (from, to) = (case.mean("fail_from_s"), case.mean("fail_to_s"));
        text += &format!("[[event]]\nat = '{}s'\nkind = 'write'\n", cell("deletes_at_s"));
        text += &format!("[[event]]\nat = '{from}s'\nkind = 'failing-db'\nover = '{}s'\n", to - from);
    }
    let parts = format!("preset={}", strategy(case));
    let changes = overrides(parts.split(' ').map(|part| format!("strategy.{part}")));
    Scenario::parse(&text, "library".as_ref(), &changes).unwrap()
}

/// The built-in strategy, which sees every read here and notes the greatest age that it serves.
struct NotesAge(Arc<AtomicI64>);

impl Strategy for NotesAge {
    async fn read(&self, req: &Request<'_>, found: Found) -> Result<Value, Failure> {
        let note = |value: &Value| {
            self.0.fetch_max((req.now() - value.written_at()).as_nanos(), Ordering::Relaxed);
        };
        let is_picked = |value: &Value| {
            let left = (value.expires_at() - req.now()).as_secs();
            req.parts().early == Early::Exponential && req.random() < (-left / value.delta().as_secs()).exp()
        };
        match found {
            Found::Early(value) if !is_picked(&value) => return Ok(value).inspect(note),
            Found::Stale(value) if req.parts().refresh == Refresh::Background => note(&value),
            _ => {}
        }
        Builtin.read(req, found).await.inspect(note)
    }
}

fn greatest_age(scenario: &Scenario, run: u32) -> f64 {
    let preset = &scenario.strategies[0];
    // A strategy never sees the reads of a copy that lives its own time.
    if preset.parts.local_ttl.is_some() && preset.parts.local_expiry == LocalExpiry::Own {
        return scenario.cache.ttl.as_secs() + simulate(scenario, preset, run).unwrap()[MaxStaleS];
    }
    let age = Arc::new(AtomicI64::new(0));
    let noting = Contender::custom("noting", NotesAge(age.clone()));
    simulate(scenario, &noting.with(|parts| *parts = preset.parts.clone()), run).unwrap();
    Time::from_nanos(age.load(Ordering::Relaxed)).as_secs()
}

#[test]
fn the_presets_predict_their_libraries() {
    let mut figures = Vec::new();
    for (name, case) in Case::all_in(&data("measured/libraries.csv"), "case") {
        let scenario = scenario(&case);
        let predicted = predict(&scenario);
        let ages = Estimate::of((1..=AGED_RUNS).map(|run| greatest_age(&scenario, run)));
        let age = Agreement { metric: MaxStaleS, predicted: ages, measured: case.estimate("max_age_s") };
        let others = [DbQueries, Failed, MeanMs, P99Ms].map(|metric| case.agreement(&predicted, metric));
        figures.extend(others.into_iter().flatten().chain([age]).map(|each| (name.clone(), each)));
    }
    for (name, each) in &figures {
        let metric = if each.metric == MaxStaleS { "max_age_s" } else { each.metric.name() };
        let (predicted, measured, error) = (each.predicted.mean, each.measured.mean, each.error() * 100.0);
        let mark = if each.is_miss() { "miss" } else { "" };
        println!("{name:40} {metric:12} {predicted:8.2} {measured:8.2} {error:+6.1}% {mark}");
    }
    let median = Agreement::median_error(figures.iter().map(|(_, each)| each));
    println!("median error of {} figures: {:.1}%", figures.len(), median * 100.0);

    let mut missed: Vec<_> =
        figures.iter().filter(|(_, each)| each.is_miss()).map(|(name, _)| name).collect();
    missed.dedup();
    assert_eq!(missed, KNOWN_MISSES);
    assert!(figures.len() >= 130 && median <= Agreement::MEDIAN_TARGET);
}
