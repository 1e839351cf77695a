//! Strategies that users write: right by default, and told when they break a rule.

use crate::common::overrides;
use stampede_sim::Metric::*;
use stampede_sim::strategy::Key;
use stampede_sim::{
    Contender, Failure, Found, Preset, Read, Request, Run, Scenario, Start, Strategy, Time, Value,
};
use stampede_sim::{ms, secs, simulate};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

fn scenario() -> Scenario {
    let traffic = Scenario::builder().duration(secs(5)).start(Start::Warm).rps(500).ttl(secs(2));
    traffic.query(ms(50)).cores(8).pool(50).build().unwrap()
}

fn play(strategy: impl Strategy) -> stampede_sim::Result<Run> {
    simulate(&scenario(), &Contender::custom("mine", strategy), 1)
}

/// Runs `$body` on every read that is not a plain hit. A `$chance` says which those are.
macro_rules! strategy {
    (|$req:pat_param, $found:pat_param| $body:expr $(, |$read:pat_param| $chance:expr)?) => {{
        struct Mine;
        impl Strategy for Mine {
            async fn read(&self, $req: &Request<'_>, $found: Found) -> Result<Value, Failure> {
                $body
            }
            $(fn chance(&self, $read: &Read<'_>) -> f64 {
                $chance
            })?
        }
        Mine
    }};
}

#[test]
fn one_that_says_nothing_about_hits_sees_every_request() {
    static READS: AtomicU64 = AtomicU64::new(0);
    let run = play(strategy!(|req, found| {
        READS.fetch_add(1, Relaxed);
        if let Some(value) = found.fresh() { Ok(value) } else { req.load().await }
    }))
    .unwrap();
    assert_eq!(READS.load(Relaxed) as f64, run[Requests]);
    assert_eq!(run[Hits] + run[Loaded], run[Requests]);
    assert_eq!(run[Reloads], 2.0);
}

#[test]
fn look_aside_by_hand_is_the_naive_preset() {
    let by_hand = strategy!(
        |req, _| {
            let value = req.query().await?;
            req.cache().set(Key::Value, &value, req.ttl()).await?;
            Ok(value)
        },
        |_| 0.0
    );
    assert_eq!(
        play(by_hand).unwrap().figures,
        simulate(&scenario(), &Preset::Naive.into(), 1).unwrap().figures
    );
}

#[test]
fn a_sliding_lifetime_keeps_a_hot_key_for_ever() {
    let sliding = strategy!(|req, found| {
        let Some(value) = found.value() else { return req.load().await };
        req.cache().set(Key::Value, value, req.ttl()).await?;
        Ok(*value)
    });
    assert_eq!(play(sliding).unwrap()[DbQueries], 0.0);
}

#[test]
fn a_fenced_set_refuses_a_value_that_a_write_has_overtaken() {
    let fenced = strategy!(
        |req, _| {
            let value = req.query().await?;
            req.cache().set_fenced(Key::Value, &value, req.ttl()).await.map(|_| value)
        },
        |_| 0.0
    );
    let mut scenario = scenario();
    scenario.traffic.write_rps = 5.0;
    let play = |strategy: Contender| simulate(&scenario, &strategy, 1).unwrap().figures;
    let by_hand = play(Contender::custom("fenced", fenced));
    assert_eq!(by_hand, play(Preset::Naive.variant("fenced", |parts| parts.fenced = true)));
    assert!(by_hand[Outdated] == 0.0 && play(Preset::Naive.into())[Outdated] > 0.0);
}

#[track_caller]
fn assert_refused(strategy: impl Strategy, words: &str) {
    let error = play(strategy).unwrap_err().to_string();
    assert!(error.starts_with("strategy `mine`") && error.contains(words), "{error}");
}

#[test]
fn a_chance_that_falls_with_time_is_caught() {
    assert_refused(strategy!(|req, _| req.load().await, |read| read.left().as_secs() / 100.0), "never falls");
    let bump =
        strategy!(|req, _| req.load().await, |read| f64::from((ms(900)..ms(950)).contains(&read.age())));
    assert_refused(bump, "never falls");
    assert_refused(strategy!(|req, _| req.load().await, |_| f64::NAN), "must be a number");
}

#[test]
fn waits_that_the_simulation_cannot_follow_are_caught() {
    assert_refused(strategy!(|_, _| std::future::pending().await), "not part of the simulation");
    let after_a_query = strategy!(|req, _| {
        req.query().await?;
        std::future::pending().await
    });
    assert_refused(after_a_query, "not part of the simulation");
}

/// One read at time zero, on an empty cache. Its first `GET` takes 1 ms, and a query 50 ms.
fn lone_read(strategy: impl Strategy) -> Run {
    let changes = ["start=cold", "traffic.rps=1e-6", "event=[{at='0s',kind='spike',requests=1,over='0s'}]"];
    let lone = scenario().changed(&overrides(changes)).unwrap();
    simulate(&lone, &Contender::custom("mine", strategy), 1).unwrap()
}

#[test]
fn two_things_awaited_at_once_take_as_long_as_the_longer() {
    let run = lone_read(strategy!(|req, _| {
        let commands = async { req.cache().exists(Key::Lock).await.and(req.sleep(ms(70)).await) };
        let ((first, second), slept) = req.join(req.join(req.query(), req.query()), commands).await;
        slept.and(first).and(second)
    }));
    assert_eq!([run[MaxMs], run[PeakDbRunning], run[Loaded]], [72.0, 2.0, 1.0]);
}

#[test]
fn a_timeout_cancels_the_query_that_it_guards() {
    let run = lone_read(strategy!(|req, _| {
        assert_eq!(req.timeout(ms(20), req.query()).await, Err(Failure::TimedOut));
        req.timeout(ms(60), req.query()).await
    }));
    assert_eq!([run[MaxMs], run[PeakDbRunning], run[DbQueries], run[Loaded]], [71.0, 1.0, 2.0, 1.0]);
}

#[test]
fn a_result_waits_for_a_strategy_that_is_busy_with_something_else() {
    let run = lone_read(strategy!(|req, _| {
        let mut query = std::pin::pin!(req.query());
        assert_eq!(req.timeout(ms(20), &mut query).await, Err(Failure::TimedOut));
        req.sleep(ms(100)).await?;
        query.await
    }));
    assert_eq!([run[MaxMs], run[DbQueries], run[Loaded]], [121.0, 1.0, 1.0]);
}

#[test]
#[ignore = "takes ten seconds"]
fn a_loop_in_which_no_time_passes_is_caught() {
    let spinning = strategy!(|req, _| loop {
        req.sleep(Time::ZERO).await?;
    });
    assert_refused(spinning, "without time passing");
}

#[test]
fn a_lifetime_that_redis_refuses_is_caught() {
    let fleeting = strategy!(|req, _| {
        let value = req.query().await?;
        req.cache().set(Key::Value, &value, Time::ZERO).await.map(|()| value)
    });
    assert_refused(fleeting, "less than 1 ms");
}
