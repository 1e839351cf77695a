//! Seeded random streams, one for each source of chance.

use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Exp1};

/// Portable, unlike `StdRng` and `SmallRng`: a seed means the same everywhere.
pub(crate) type Rng = rand::rngs::Xoshiro256PlusPlus;

/// Makes unrelated streams from a seed and a run number.
#[derive(Clone, Copy)]
pub(crate) struct Streams(u64);

impl Streams {
    pub fn new(seed: u64, run: u32) -> Self {
        Streams(0).branch(seed).branch(run.into())
    }

    /// The SplitMix64 step, so that neighbouring labels share nothing.
    #[inline]
    pub fn branch(self, label: u64) -> Self {
        let mut x = (self.0 ^ label).wrapping_add(0x9e37_79b9_7f4a_7c15);
        x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Streams(x ^ (x >> 31))
    }

    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self, |streams, byte| streams.branch(byte.into()))
    }

    pub fn stream(self, name: &str, index: usize) -> Rng {
        self.named(name).branch(index as u64).rng()
    }

    #[inline]
    pub fn rng(self) -> Rng {
        Rng::seed_from_u64(self.0)
    }

    /// One number in [0, 1) that depends on the labels alone, whatever else has been drawn.
    #[inline]
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The same for a whole number below `count`.
    #[inline]
    pub fn index(self, count: u32) -> u32 {
        (self.fraction() * f64::from(count)) as u32
    }
}

/// Uniform in [0, 1).
#[inline]
pub(crate) fn uniform(rng: &mut Rng) -> f64 {
    rng.random()
}

/// Exponential with mean 1.
#[inline]
pub(crate) fn exponential(rng: &mut Rng) -> f64 {
    // The usual `rng.sample(Exp1)` is not inlined here, which makes drawing arrivals one by one a quarter slower.
    Exp1.sample(rng)
}
