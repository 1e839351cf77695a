//! Has a hot key's [losers] counted as hits of its old value, for as long as their fate is known.

use super::fluid::{Fluid, FurtherLoad};
use super::hot_keys::{HotKeys, READS_BETWEEN_LOOKS, Unit};
use super::late_hits::LosingKey;
use super::losers;
use super::stream::{Flawed, HotKey};
use super::thinning::Stretch;
use crate::simulation::agenda::Change;
use crate::simulation::model::Model;
use crate::simulation::system::System;

/// Looking through so many reads in flight costs about as much as generating one.
const READS_SEARCHED_FOR_ONE: f64 = 16.0;

impl HotKeys<'_> {
    #[inline]
    pub fn has_losers(&self) -> bool {
        !self.losing.is_empty()
    }

    pub fn stop_counting_losers(&mut self, system: &mut System<'_>) {
        let mut units: Vec<Unit> = self.losing.keys().copied().collect();
        units.sort();
        units.into_iter().for_each(|unit| self.redraw(system, unit));
    }

    /// If all of a key's reads are being generated, and will be losers for a while, counts them instead.
    #[inline(never)]
    pub(super) fn count_losers(&mut self, model: &mut Model<'_>, fluid: Option<&Fluid<'_>>, unit: Unit) {
        let (now, &HotKey { stretch, share, .. }) = (model.system.now(), self.key(unit));
        if stretch.bound < 1.0 || self.generated_until(&mut model.system, unit).is_some() {
            return;
        }
        let stream = &self.streams[usize::from(unit.stream)];
        let (kind, place, item) = (stream.kind, stream.place, stream.item(unit.index));
        let round_trip = self.plan.class(item).round_trip;
        let loser =
            (!self.pauses.is_paused()).then(|| losers::foresee(model, item, stream.locate(unit.index).1));
        let system = &mut model.system;
        let counted = loser.flatten().and_then(|loser| {
            let wait = round_trip * loser.trips.into();
            let flawed = Flawed::of(&loser.value, true, now, wait)?;
            let rps = self.plan.request(kind).rate.rps_at(now) * share * stream.scale();
            let load =
                FurtherLoad { item, commands: f64::from(loser.commands), workers: wait.as_secs() }.times(rps);
            let is_borne = fluid.is_none_or(|fluid| fluid.bears(system, load));
            let end = loser.until - stream.lead;
            (now < end && is_borne && self.has_generated(system, unit, flawed.flaws))
                .then_some((loser, end, flawed, load))
        });
        let Some((losers::Loser { trips, commands, .. }, end, flawed, load)) = counted else {
            let reads = READS_BETWEEN_LOOKS.max(model.reads.peak_len() as f64 / READS_SEARCHED_FOR_ONE);
            return self.offer(system, unit, self.next_reads(unit, now, reads), None);
        };
        self.offer(system, unit, Stretch { bound: 0.0, end }, Some(flawed));
        let counts = &mut self.counts[usize::from(kind)];
        if commands > 0 {
            counts.add_losing_key(now, LosingKey { place, rank: item.rank, share, trips, commands });
        }
        let load = (commands > 0 && fluid.is_some()).then(|| load.times(counts.counted_share(place)));
        self.losing.insert(unit, load);
        self.change_load(system, load);
    }

    pub(super) fn change_load(&mut self, system: &mut System<'_>, change: Option<FurtherLoad>) {
        if let Some(change) = change {
            self.load_changes.push(change);
            system.agenda.announce(Change::CountedLoad);
        }
    }
}
