//! How far one attempt at a page has got with its reads.

use crate::engine::{Id, Time};
use crate::simulation::clients::Wanted;
use crate::simulation::measure::{PageRead, Served};

#[derive(Clone, Copy)]
enum Stage {
    Unsent,
    Reading(Id),
    /// With how long the read took.
    Served(Served, Time),
    Lost,
}

#[derive(Default)]
pub struct Page {
    reads: Vec<(Wanted, Stage)>,
    /// The place of the first read that has not been sent.
    next: usize,
}

impl Page {
    pub fn reset(&mut self, wanted: &[Wanted]) {
        self.reads.clear();
        self.reads.extend(wanted.iter().map(|wanted| (*wanted, Stage::Unsent)));
        self.next = 0;
    }

    /// The next read to send, with its place.
    #[inline]
    pub fn take_next(&mut self) -> Option<(u16, Wanted)> {
        let (wanted, _) = self.reads.get(self.next)?;
        self.next += 1;
        Some((self.next as u16 - 1, *wanted))
    }

    pub fn next_class(&self) -> Option<u8> {
        self.reads.get(self.next).map(|(wanted, _)| wanted.item.class)
    }

    /// No more reads are sent.
    pub fn stop(&mut self) {
        self.next = self.reads.len();
    }

    #[inline]
    pub fn note_reading(&mut self, place: u16, read: Id) {
        self.reads[usize::from(place)].1 = Stage::Reading(read);
    }

    #[inline]
    pub fn note_end(&mut self, place: u16, served: Option<Served>, latency: Time) {
        self.reads[usize::from(place)].1 =
            served.map_or(Stage::Lost, |served| Stage::Served(served, latency));
    }

    pub fn reading(&self) -> impl Iterator<Item = Id> {
        self.reads
            .iter()
            .filter_map(|(_, stage)| if let Stage::Reading(read) = stage { Some(*read) } else { None })
    }

    pub fn wanted(&self) -> impl Iterator<Item = Wanted> {
        self.reads.iter().map(|(wanted, _)| *wanted)
    }

    /// What became of each read. A failure is that of the read that was lost, or else of those that were under way
    /// when time ran out, or else of those that could not be sent.
    pub fn results(&self) -> impl Iterator<Item = PageRead> {
        let blame = |stage: &Stage| match stage {
            Stage::Served(..) => 0,
            Stage::Unsent => 1,
            Stage::Reading(_) => 2,
            Stage::Lost => 3,
        };
        let most = self.reads.iter().map(|(_, stage)| blame(stage)).max();
        self.reads.iter().map(move |(_, stage)| match stage {
            Stage::Served(served, latency) => PageRead::Served(*served, *latency),
            _ if Some(blame(stage)) == most => PageRead::Unanswered,
            _ => PageRead::Unneeded,
        })
    }

    /// The page as a whole, if every read was served.
    pub fn served(&self) -> Option<Served> {
        self.reads.iter().try_fold(Served::FRESH_HIT, |so_far, (_, stage)| match stage {
            Stage::Served(served, _) => Some(so_far.and(*served)),
            _ => None,
        })
    }
}
