//! The time that a file covers, without stray lines far from the rest.

use crate::engine::{Time, secs};
use crate::traffic::Skipped;
use std::collections::BTreeMap;

const STRAY: &str = "its time is far from that of the other lines";
/// No shorter silence sets a line apart.
const SLOT: Time = secs(10);
/// Fewer lines have no "rest" to be far from.
const FEWEST_LINES: u64 = 10;

/// Some lines that are near each other in time.
#[derive(Clone, Copy)]
struct Lines {
    first: Time,
    last: Time,
    count: u64,
    /// Of the one that is first in the file.
    number: u64,
}

impl Lines {
    #[inline]
    fn and(self, other: Lines) -> Lines {
        let (first, last) = (self.first.min(other.first), self.last.max(other.last));
        Lines { first, last, count: self.count + other.count, number: self.number.min(other.number) }
    }
}

#[derive(Default)]
pub(super) struct Span {
    slots: BTreeMap<Time, Lines>,
    /// The slot that the latest lines are in.
    current: Option<(Time, Lines)>,
}

impl Span {
    #[inline]
    pub fn cover(&mut self, at: Time, number: u64) {
        let line = Lines { first: at, last: at, count: 1, number };
        match &mut self.current {
            Some((slot, lines)) if (*slot..*slot + SLOT).contains(&at) => *lines = lines.and(line),
            _ => {
                self.close_slot();
                self.current = Some((at.floor_to(SLOT), line));
            }
        }
    }

    fn close_slot(&mut self) {
        if let Some((slot, lines)) = self.current.take() {
            self.slots.entry(slot).and_modify(|known| *known = known.and(lines)).or_insert(lines);
        }
    }

    /// The first time and the last. Up to a hundredth of the lines at each end are strays, if the silence before
    /// them is a hundred times the usual one and a tenth of the span. They are added to `skipped`.
    pub fn finish(mut self, skipped: &mut Skipped) -> Option<(Time, Time)> {
        self.close_slot();
        let slots: Vec<Lines> = self.slots.into_values().collect();
        let count: u64 = slots.iter().map(|lines| lines.count).sum();
        let most = if count < FEWEST_LINES { 0 } else { (count / 100).max(1) };
        let few = |end: &mut dyn Iterator<Item = &Lines>| {
            let mut so_far = 0;
            end.take_while(|lines| {
                so_far += lines.count;
                so_far <= most
            })
            .count()
        };
        let (mut from, mut to) = (few(&mut slots.iter()), slots.len() - few(&mut slots.iter().rev()));
        let length = slots.get(to.checked_sub(1)?)?.last - slots[from].first;
        let far = length.scaled((100.0 / count as f64).max(0.1)).max(SLOT);
        while from > 0 && slots[from].first - slots[from - 1].last <= far {
            from -= 1;
        }
        while to < slots.len() && slots[to].first - slots[to - 1].last <= far {
            to += 1;
        }
        slots[..from]
            .iter()
            .chain(&slots[to..])
            .for_each(|lines| skipped.add(lines.count, lines.number, STRAY));
        Some((slots[from].first, slots[to - 1].last))
    }
}

/// The usual time from one of these times to the next. Missing rows make many gaps longer, and few shorter.
pub(super) fn usual_step(times: impl Iterator<Item = Time>) -> Option<Time> {
    let mut times: Vec<Time> = times.collect();
    times.sort_unstable();
    times.dedup();
    let mut gaps: Vec<Time> = times.array_windows().map(|[one, next]| *next - *one).collect();
    gaps.sort_unstable();
    let short = *gaps.get(gaps.len() / 4)?;
    let alike = gaps.partition_point(|gap| *gap <= short.scaled(1.5));
    Some(gaps[(alike - 1) / 2].max(short))
}
