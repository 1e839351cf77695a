//! One pass of warming over the hottest keys.

use super::class::ClassPlan;
use super::item::Item;
use crate::engine::Time;
use crate::scenario::ClassKind;
use crate::strategy::Ready;

/// The warmed keys of one class. Without Redis, each instance loads its own copy.
struct Warmed {
    keys: u32,
    copies: u32,
}

impl Warmed {
    fn loads(&self) -> u64 {
        u64::from(self.keys) * u64::from(self.copies)
    }
}

/// Class by class, and hottest first.
pub struct Round {
    classes: Vec<Warmed>,
    instances: u32,
    pub concurrency: u64,
    /// Whether traffic waits for it.
    pub delays_readiness: bool,
    /// Of the timer, if there is one.
    pub period: Option<Time>,
    /// The time of one load on an idle database.
    pub pace: Time,
}

impl Round {
    pub(super) fn new(classes: &[ClassPlan<'_>], instances: u32) -> Round {
        let warmed = |class: &ClassPlan<'_>| {
            let keys = if class.kind == ClassKind::Cached { class.rules.parts.warm_keys } else { 0 };
            let copies = if class.rules.parts.shared { 1 } else { instances };
            Warmed { keys: keys.min(class.simulated_keys()), copies }
        };
        let warming = || classes.iter().filter(|class| warmed(class).keys > 0);
        let at_once =
            |class: &ClassPlan<'_>| Warmed { keys: class.rules.parts.warm_concurrency, ..warmed(class) };
        Round {
            classes: classes.iter().map(warmed).collect(),
            instances,
            concurrency: warming().map(|class| at_once(class).loads()).max().unwrap_or(1),
            delays_readiness: warming().any(|class| class.rules.parts.ready == Ready::AfterWarming),
            period: warming()
                .filter_map(|class| Some(class.rules.parts.refresh_every?.of(class.rules.ttl)))
                .min(),
            pace: warming().next().map_or(Time::TICK, |class| class.load_time + class.round_trip),
        }
    }

    pub fn loads(&self) -> u64 {
        self.classes.iter().map(Warmed::loads).sum()
    }

    pub fn keys_of(&self, class: usize) -> u32 {
        self.classes[class].keys
    }

    /// The key of the load with this number, and the instance that runs it.
    pub fn load(&self, number: u64) -> Option<(Item, u32)> {
        let mut rest = number;
        for (class, warmed) in (0..).zip(&self.classes) {
            if rest < warmed.loads() {
                let item = Item { class, rank: (rest / u64::from(warmed.copies)) as u32 };
                return Some((item, (number % u64::from(self.instances)) as u32));
            }
            rest -= warmed.loads();
        }
        None
    }

    /// About how long after its start a round has loaded `item`.
    pub fn done_with(&self, item: Item) -> Option<Time> {
        let (earlier, own) = self.classes.split_at(item.class.into());
        let place =
            earlier.iter().map(Warmed::loads).sum::<u64>() + Warmed { keys: item.rank, ..own[0] }.loads();
        (item.rank < own[0].keys).then(|| self.pace * (place / self.concurrency + 1) as i64)
    }

    /// About how long a round takes.
    pub fn length(&self) -> Time {
        self.pace * self.loads().div_ceil(self.concurrency) as i64
    }

    /// The time from one round of the timer to the next. A round that overruns delays the next.
    pub fn cycle(&self) -> Option<Time> {
        Some(self.period?.max(self.length()))
    }
}
