//! What a request of plain hits asks of the shards and of a worker.

use crate::simulation::cache::Shards;
use crate::simulation::plan::{Item, Plan, RequestPlan};

/// Beyond so many keys, a class's reads are taken to be spread evenly over the shards.
const KEYS_PLACED: u32 = 4096;

/// What a stream of work means for a shard's line.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// The share of the time that it is busy.
    pub busy: f64,
    /// The rate of requests times their mean squared work, in seconds.
    pub squares: f64,
    /// The rate of reads, whatever they weigh.
    pub reads: f64,
    /// The most work that one request brings at once, in seconds.
    pub largest: f64,
}

impl Load {
    pub fn plus(self, other: Load, times: f64) -> Load {
        Load {
            busy: self.busy + other.busy * times,
            squares: self.squares + other.squares * times,
            reads: self.reads + other.reads * times,
            largest: self.largest.max(other.largest),
        }
    }
}

/// One request a second, if all its reads are plain hits.
pub struct Footprint {
    /// For each shard.
    pub commands: Vec<f64>,
    pub loads: Vec<Load>,
    /// How long it holds a worker, in seconds.
    pub on_worker: f64,
    pub peak_rps: f64,
}

impl Footprint {
    pub fn of(plan: &Plan<'_>, request: &RequestPlan, shards: Option<&Shards>) -> Footprint {
        let (count, one) = shards.map_or((0, 0.0), |shards| (shards.len(), shards.load_of(1.0)));
        let [mut commands, mut variances, mut all_reads, mut heaviest] =
            [(); 4].map(|()| vec![0.0f64; count]);
        let is_one_by_one = request.is_serial && !request.is_batch;
        for (number, reads) in &request.reads {
            let class = &plan.classes[usize::from(*number)];
            let Some(shards) = shards.filter(|_| !class.is_local() && class.rules.stores()) else { continue };
            let placed = if count > 1 { KEYS_PLACED.min(class.simulated_keys()) } else { 0 };
            let mut shares = vec![class.popularity.share_of(placed..u32::MAX) / count as f64; count];
            for (rank, share) in (0..placed).zip(class.popularity.shares()) {
                shares[shards.shard_of(Item { class: *number, rank })] += share;
            }
            for (shard, share) in shares.into_iter().enumerate() {
                // Reads that are sent together come as one piece of work.
                let spread = if is_one_by_one { share } else { share * (1.0 - share) };
                commands[shard] += f64::from(*reads) * class.weight * share;
                variances[shard] += f64::from(*reads) * class.weight.powi(2) * spread;
                all_reads[shard] += f64::from(*reads) * share;
                heaviest[shard] = heaviest[shard].max(if share > 0.0 { class.weight } else { 0.0 });
            }
        }
        let together = |commands: f64| if is_one_by_one { 0.0 } else { commands };
        let load = |shard: usize| Load {
            busy: commands[shard] * one,
            squares: (variances[shard] + together(commands[shard]).powi(2)) * one * one,
            reads: all_reads[shard],
            largest: (together(commands[shard]).max(heaviest[shard]) - 1.0) * one,
        };
        Footprint {
            loads: (0..count).map(load).collect(),
            commands,
            on_worker: request.hit_latency(&plan.classes).as_secs(),
            peak_rps: request.rate.highest(plan.scenario.duration),
        }
    }
}
