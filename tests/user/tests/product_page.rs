use stampede_sim::analysis::sweep::{Grid, Vary};
use stampede_sim::{At, Contender, EventKind, Failure, Found, Metric, Preset, Read, Request, Scenario};
use stampede_sim::{Strategy, Value, check, hours, mins, ms};
use std::time::Duration;

const TTL: Duration = Duration::from_secs(60);

fn flash_sale(strategy: impl Into<Contender>) -> Scenario {
    let traffic = Scenario::builder().duration(mins(3)).horizon(hours(1)).rps(10_000).ttl(TTL).seed(7);
    let hardware = traffic.query(ms(200)).cores(8).instances(10).pool(5).timeout(ms(2500));
    let sale = hardware.event(At::Expiry, EventKind::spike(5_000, ms(1))).strategy(strategy);
    sale.limit(Metric::WorstP99Ms, ms(150)).limit(Metric::Failed, 0).build().unwrap()
}

#[test]
fn survives_a_flash_sale() {
    check(&flash_sale(Preset::MutexSwr)).unwrap().assert_passed();
}

#[test]
fn a_failure_names_the_figure_the_limit_the_moment_and_the_replay() {
    let panic = std::panic::catch_unwind(|| check(&flash_sale(Preset::Mutex)).unwrap().assert_passed());
    let message = panic.unwrap_err().downcast::<String>().unwrap();
    for part in ["worst_p99_ms reached 4", "limit of 150 ms", "at 30 s", ".replay(\"mutex\")"] {
        assert!(message.contains(part), "{message}");
    }
}

/// Refreshes in the background, with a chance that doubles every `beta` seconds.
struct Doubling;

impl Strategy for Doubling {
    async fn read(&self, req: &Request<'_>, found: Found) -> Result<Value, Failure> {
        if let Some(value) = found.value() {
            req.reply(value);
        }
        req.load().await
    }

    fn chance(&self, read: &Read<'_>) -> f64 {
        0.5f64.powf(read.left().as_secs() / read.parts().beta)
    }
}

#[test]
fn a_custom_strategy_is_checked_and_swept_like_a_preset() {
    let sale = flash_sale(Contender::custom("doubling", Doubling));
    check(&sale).unwrap().assert_passed();

    let sweep = Grid::new(&sale, [Vary::list("strategy.beta", [0.5, 1.0])]).unwrap().run().unwrap();
    let lead =
        |point: stampede_sim::analysis::sweep::Point| point.outcomes[0].estimate(Metric::MeanLeadS).mean;
    let leads: Vec<f64> = sweep.points().map(|point| lead(point.unwrap())).collect();
    assert!(leads[1] > 2.0 * leads[0], "{leads:?}");
}
