//! Makes a whole page from a candidate for one of its reads.
//!
//! A page is generated if any of its reads is a candidate. To have each such page come once, it is kept only when
//! it was drawn for the first of them.

use super::hot_keys::Candidate;
use super::stream::Stream;
use crate::engine::{Rng, uniform};
use crate::simulation::clients::{PageKeys, Wanted};
use crate::simulation::plan::{Item, Plan};
use crate::traffic::Picker;

pub struct PageMaker {
    /// For each class that a skipped page reads, its keys that are not hot.
    others: Vec<Option<Picker>>,
    wanted: Vec<Wanted>,
    rng: Rng,
}

impl PageMaker {
    pub fn new(plan: &Plan<'_>, streams: &[Stream<'_>]) -> Self {
        let others = (0..).zip(&plan.classes).map(|(number, class)| {
            let is_read =
                streams.iter().any(|stream| stream.class == number && plan.request(stream.kind).is_page);
            is_read.then(|| class.popularity.picker(class.hot_keys..u32::MAX))?
        });
        PageMaker {
            others: others.collect(),
            wanted: Vec::new(),
            rng: plan.streams.stream("page candidates", 0),
        }
    }

    /// Any page of this kind.
    pub fn draw(&mut self, plan: &Plan<'_>, keys: &mut PageKeys, kind: u8) -> &[Wanted] {
        self.wanted.clear();
        self.wanted.extend(plan.request(kind).classes().map(|class| keys.draw(class)));
        &self.wanted
    }

    /// The same, with `item` as its first key of that class.
    pub fn draw_with(&mut self, plan: &Plan<'_>, keys: &mut PageKeys, kind: u8, item: Item) -> &[Wanted] {
        self.draw(plan, keys, kind);
        if let Some(read) = self.wanted.iter_mut().find(|read| read.item.class == item.class) {
            read.item = item;
        }
        &self.wanted
    }

    /// The page of a candidate on `instance`, unless an earlier read of it is a candidate too.
    pub fn complete(
        &mut self,
        plan: &Plan<'_>,
        keys: &mut PageKeys,
        streams: &[Stream<'_>],
        candidate: &Candidate,
        instance: u32,
    ) -> Option<&[Wanted]> {
        let own = &streams[usize::from(candidate.stream)];
        let own_place = (own.place, (uniform(&mut self.rng) * f64::from(own.count)) as u32);
        self.wanted.clear();
        for stream in
            &streams[usize::from(candidate.stream) - own.place..][..plan.request(own.kind).reads.len()]
        {
            for place in (0..stream.count).map(|nth| (stream.place, nth)) {
                let wanted = if place == own_place {
                    self.own_read(plan, own.class, candidate)
                } else {
                    keys.draw(stream.class)
                };
                if place < own_place
                    && wanted.coin
                        < stream.keys[stream.index(wanted.item.rank, instance) as usize].stretch.bound
                {
                    return None;
                }
                self.wanted.push(wanted);
            }
        }
        Some(&self.wanted)
    }

    fn own_read(&mut self, plan: &Plan<'_>, class: u8, candidate: &Candidate) -> Wanted {
        let others = self.others[usize::from(class)].as_ref();
        let others = others.filter(|_| candidate.rank == plan.classes[usize::from(class)].hot_keys);
        let rank = others.map_or(candidate.rank, |others| others.pick(&mut self.rng));
        Wanted { item: Item { class, rank }, coin: uniform(&mut self.rng) * candidate.bound }
    }
}
