//! How traffic is spread over keys. Rank 0 is the hottest.

use super::Picker;
use std::ops::Range;

/// A band of ranks is at most this fraction of its first rank wide.
const BAND_FRACTION: u32 = 256;
/// More than the misses of a tail in any one run.
const MISSING_KEYS: u32 = 1 << 24;

/// Neighbouring keys that are equally popular.
#[derive(Clone)]
struct Band {
    ranks: Range<u32>,
    share_each: f64,
    /// The same in the time before the run.
    past_each: f64,
}

impl Band {
    fn share(&self) -> f64 {
        self.share_each * self.ranks.len() as f64
    }
}

/// Each key's share of the traffic.
///
/// Past rank 512, keys whose ranks are within 0.4% of each other share one weight. So a hundred million
/// keys take a few thousand bands, and neither start-up nor a draw grows with their number.
#[derive(Clone)]
pub(crate) struct Popularity {
    bands: Vec<Band>,
    /// For each [`bucket`] of ranks, the first band that reaches into it. A search would cost a tenth of a miss.
    first_bands: Vec<u32>,
}

/// Rises with the rank, by 256 each time that doubles. It is the top of the rank's bits as a float.
#[inline]
fn bucket(rank: u32) -> usize {
    (((f64::from(rank) + 1.0).to_bits() - 1f64.to_bits()) >> 44) as usize
}

impl Popularity {
    fn of(bands: Vec<Band>) -> Self {
        let mut first_bands = Vec::new();
        for (number, band) in (0..).zip(&bands).filter(|(_, band)| !band.ranks.is_empty()) {
            first_bands.resize(bucket(band.ranks.end - 1) + 1, number);
        }
        Popularity { bands, first_bands }
    }

    pub fn zipf(keys: u32, exponent: f64) -> Self {
        Popularity::zipf_below(&[], keys, exponent)
    }

    /// Each pair of `top` says that so many of the hottest keys get this share together. The keys that a pair
    /// adds are equally popular, and those below the last share what is left.
    pub fn zipf_below(top: &[(u32, f64)], keys: u32, exponent: f64) -> Self {
        let (mut bands, mut first, mut above) = (Vec::new(), 0, 0.0);
        for &(end, share) in top {
            bands.push(Band {
                ranks: first..end,
                share_each: (share - above) / f64::from(end - first),
                past_each: 0.0,
            });
            (first, above) = (end, share);
        }
        // Relative to the first of them, so that no weight is too small for a float.
        let weight = |ranks: Range<u32>| {
            libm::pow(f64::from(ranks.start + ranks.end + 1) / f64::from(2 * first + 2), -exponent)
        };
        bands.extend(Popularity::bands(first..keys, 1.0 - above, weight));
        Popularity::of(bands).with_past(|_, share| share)
    }

    /// `mean_weight` gives the mean weight of a range of ranks, and must not rise with rank.
    pub fn weighted(keys: u32, mean_weight: impl Fn(Range<u32>) -> f64) -> Self {
        Popularity::of(Popularity::bands(0..keys, 1.0, mean_weight)).with_past(|_, share| share)
    }

    fn bands(all: Range<u32>, share: f64, mean_weight: impl Fn(Range<u32>) -> f64) -> Vec<Band> {
        let (mut bands, mut first, keys) = (Vec::new(), all.start, all.end);
        while first < keys {
            let ranks = first..keys.min(first + (first / BAND_FRACTION).max(1));
            first = ranks.end;
            bands.push(Band { share_each: mean_weight(ranks.clone()), past_each: 0.0, ranks });
        }
        let total: f64 = bands.iter().map(Band::share).sum();
        bands.iter_mut().for_each(|band| band.share_each *= share / total);
        bands
    }

    /// `past` gives a key's share before the run, from its rank and its share in the run.
    pub fn with_past(mut self, past: impl Fn(u32, f64) -> f64) -> Self {
        for band in &mut self.bands {
            band.past_each = past(band.ranks.start.midpoint(band.ranks.end), band.share_each);
        }
        self
    }

    /// The hottest keys stay, and the next rank gets the reads of all others. No read picks the ranks after it, so
    /// they can stand for keys that are missing.
    pub fn with_tail_as_one_key(mut self, hottest: u32) -> Self {
        let share = self.share_of(hottest..u32::MAX);
        self.bands.retain(|band| band.ranks.start < hottest);
        self.bands.iter_mut().for_each(|band| band.ranks.end = band.ranks.end.min(hottest));
        let band = |ranks, share_each| Band { ranks, share_each, past_each: share_each };
        self.bands
            .extend([band(hottest..hottest + 1, share), band(hottest + 1..hottest + 1 + MISSING_KEYS, 0.0)]);
        Popularity::of(self.bands)
    }

    /// The Zipf exponent that gives the hottest of `keys` this share.
    pub fn exponent_for(keys: u32, hottest_share: f64) -> f64 {
        let (mut low, mut high) = (0.0, 40.0);
        for _ in 0..30 {
            let middle = (low + high) / 2.0;
            if Popularity::zipf(keys, middle).share(0) < hottest_share { low = middle } else { high = middle }
        }
        high
    }

    pub fn keys(&self) -> u32 {
        self.bands.last().map_or(0, |band| band.ranks.end)
    }

    pub fn share(&self, rank: u32) -> f64 {
        self.band(rank).share_each
    }

    pub fn past_share(&self, rank: u32) -> f64 {
        self.band(rank).past_each
    }

    fn band(&self, rank: u32) -> &Band {
        let mut number = self.first_bands[bucket(rank)] as usize;
        while self.bands[number].ranks.end <= rank {
            number += 1;
        }
        &self.bands[number]
    }

    /// The share of each key, hottest first.
    pub fn shares(&self) -> impl Iterator<Item = f64> {
        self.bands.iter().flat_map(|band| band.ranks.clone().map(|_| band.share_each))
    }

    /// The share of these ranks together.
    pub fn share_of(&self, ranks: Range<u32>) -> f64 {
        let within =
            |band: &Band| band.ranks.end.min(ranks.end).saturating_sub(band.ranks.start.max(ranks.start));
        self.bands.iter().map(|band| band.share_each * f64::from(within(band))).sum()
    }

    /// The sum over all keys of something that follows from a key's share.
    pub fn sum(&self, of_share: impl Fn(f64) -> f64) -> f64 {
        self.bands.iter().map(|band| of_share(band.share_each) * band.ranks.len() as f64).sum()
    }

    /// How many keys have at least this share.
    pub fn keys_with(&self, share: f64) -> u32 {
        self.bands.iter().take_while(|band| band.share_each >= share).last().map_or(0, |band| band.ranks.end)
    }

    /// Draws from these ranks alone, if any traffic goes to them.
    pub fn picker(&self, ranks: Range<u32>) -> Option<Picker> {
        let within = |band: &Band| Band {
            ranks: band.ranks.start.max(ranks.start)..band.ranks.end.min(ranks.end),
            ..*band
        };
        let bands: Vec<Band> = self.bands.iter().map(within).filter(|band| band.share() > 0.0).collect();
        let shares = bands.into_iter().map(|band| (band.share(), band.ranks));
        Picker::new(shares.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_stay_close_to_the_exact_law() {
        let keys = 100_000;
        let harmonic: f64 = (1..=keys).map(|rank| 1.0 / f64::from(rank)).sum();
        for (rank, share) in (1..).zip(Popularity::zipf(keys, 1.0).shares()) {
            let error = share * harmonic * f64::from(rank) - 1.0;
            assert!(error.abs() < if rank <= 512 { 1e-6 } else { 0.002 }, "rank {rank}: {error}");
        }
    }

    #[test]
    fn finds_the_share_of_every_rank() {
        let popularity = Popularity::zipf_below(&[(1, 0.1), (700, 0.5), (701, 0.5001)], 50_000, 0.8);
        assert!((0..).zip(popularity.shares()).all(|(rank, share)| popularity.share(rank) == share));
    }

    #[test]
    fn finds_the_exponent_behind_a_share() {
        let exponent = Popularity::exponent_for(3, 36.0 / 49.0);
        assert!((exponent - 2.0).abs() < 1e-6, "{exponent}");
    }
}
