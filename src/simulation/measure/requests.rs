//! The tallies of all requests, of each class and of each page.

use super::alarms::Bound;
use super::figures::Figures;
use super::served::{CacheReads, Ending, PageRead, PlainHits, Staleness};
use super::tally::{Tally, Window};
use crate::engine::Time;
use crate::scenario::{ClassKind, Limit, Metric};
use crate::simulation::clients::Client;
use crate::simulation::plan::Plan;
use std::ops::Range;

/// A page counts as one request, and each of its reads counts in its class too.
pub struct Requests<'a> {
    plan: &'a Plan<'a>,
    pub all: Tally,
    /// Empty if there is only one kind.
    kinds: Vec<Tally>,
    hit_latencies: Vec<Time>,
    /// How many reads of cached classes each kind of request makes.
    cache_reads: Vec<u64>,
}

impl<'a> Requests<'a> {
    pub fn new(plan: &'a Plan<'a>, limits: &[Limit]) -> Self {
        let hit_latencies: Vec<Time> =
            plan.requests.iter().map(|request| request.hit_latency(&plan.classes)).collect();
        let count = hit_latencies.len();
        let tally = |kind: Option<usize>| {
            Tally::new(hit_latencies[kind.unwrap_or(0)], Bound::all(limits, kind, count))
        };
        let kinds = (0..count).filter(|_| count > 1).map(|kind| tally(Some(kind))).collect();
        let is_cached = |class: &u8| plan.classes[usize::from(*class)].kind != ClassKind::Uncached;
        let cache_reads =
            plan.requests.iter().map(|it| it.classes().filter(is_cached).count() as u64).collect();
        Requests { plan, all: tally(None), kinds, hit_latencies, cache_reads }
    }

    /// That of all requests, and then those of the classes and pages.
    pub fn tallies(&mut self) -> impl Iterator<Item = &mut Tally> {
        [&mut self.all].into_iter().chain(&mut self.kinds)
    }

    /// A count of these classes together or, if there are none, of the whole system.
    pub fn sum(&self, metric: Metric, classes: &[usize]) -> f64 {
        if classes.is_empty() {
            self.all.figures[metric]
        } else {
            classes.iter().map(|it| self.kinds[*it].figures[metric]).sum()
        }
    }

    /// Brings up to date the counts that are not kept up request by request.
    pub fn settle(&mut self, queries_by_class: &[u64]) {
        for tally in self.tallies() {
            tally.figures[Metric::Attempts] = tally.figures[Metric::Requests] + tally.retries as f64;
        }
        for (tally, queries) in self.kinds.iter_mut().zip(queries_by_class) {
            tally.figures[Metric::DbQueries] = *queries as f64;
        }
    }

    #[inline(always)]
    fn each(&mut self, kind: u8, mut note: impl FnMut(&mut Tally)) {
        note(&mut self.all);
        self.kinds.get_mut(usize::from(kind)).map(note);
    }

    #[inline(always)]
    pub fn arrive(&mut self, client: &Client) {
        self.all.arrive(client.arrived);
        if let Some(tally) = self.kinds.get_mut(usize::from(client.kind)) {
            tally.arrive(client.arrived);
        }
    }

    pub fn arrive_in_classes(&mut self, page: &Client) {
        self.plan
            .request(page.kind)
            .classes()
            .for_each(|class| self.kinds[usize::from(class)].arrive(page.arrived));
    }

    pub fn retry(&mut self, client: &Client) {
        self.each(client.kind, |tally| tally.retries += 1);
    }

    /// The read of a request for one key of this class.
    #[inline(always)]
    pub fn one_read(&self, class: u8, ending: Ending) -> CacheReads {
        CacheReads {
            all: self.cache_reads[usize::from(class)],
            hits: (ending.metric() == Metric::Hits).into(),
        }
    }

    /// A page that got an expired value is taken to have got just one.
    pub fn plain_reads(&self, kind: usize, hits: PlainHits) -> CacheReads {
        let all = hits.all * self.cache_reads[kind];
        CacheReads { all, hits: all - hits.expired }
    }

    /// Returns the second of arrivals that this completes, if any.
    #[inline(always)]
    pub fn end(&mut self, client: &Client, ending: Ending, reads: CacheReads, at: Time) -> Option<Window> {
        if let Some(tally) = self.kinds.get_mut(usize::from(client.kind)) {
            tally.end(client.arrived, ending, at - client.arrived, reads);
        }
        self.all.end(client.arrived, ending, at - client.arrived, reads)
    }

    /// Counts each read of a page that ends `at` this time in its class. Returns them all together.
    pub fn end_in_classes(
        &mut self,
        page: &Client,
        reads: impl Iterator<Item = PageRead>,
        ending: Ending,
        at: Time,
    ) -> CacheReads {
        let mut together = CacheReads::default();
        for (class, read) in self.plan.request(page.kind).classes().zip(reads) {
            let (ending, latency) = match read {
                PageRead::Served(served, latency) => (Ending::Served(served), latency),
                PageRead::Unanswered => (ending, at - page.arrived),
                PageRead::Unneeded => {
                    self.kinds[usize::from(class)].withdraw(page.arrived);
                    continue;
                }
            };
            let read = self.one_read(class, ending);
            self.kinds[usize::from(class)].end(page.arrived, ending, latency, read);
            together += read;
        }
        together
    }

    pub fn hit_latency(&self, kind: usize) -> Time {
        self.hit_latencies[kind]
    }

    /// In the window that began `since` then.
    pub fn add_plain_hits(&mut self, kind: usize, hits: PlainHits, since: Time) {
        // A page may have several expired reads, so its reads are counted class by class.
        let is_page = self.plan.requests[kind].is_page;
        let reads = if is_page { CacheReads::default() } else { self.plain_reads(kind, hits) };
        let latency = self.hit_latencies[kind];
        self.each(kind as u8, |tally| {
            tally.add_plain_hits(hits, latency, since);
            tally.add_reads(reads, since);
        });
    }

    pub fn add_plain_reads(&mut self, page: u8, class: u8, reads: PlainHits, since: Time) {
        let latency = self.plan.classes[usize::from(class)].hit_latency();
        self.kinds[usize::from(class)].add_plain_hits(reads, latency, since);
        let reads = self.plain_reads(class.into(), reads);
        self.kinds[usize::from(class)].add_reads(reads, since);
        self.each(page, |tally| tally.add_reads(reads, since));
    }

    /// Whether a count is above zero both for this kind of request and for this class.
    pub fn has_any(&self, kind: u8, class: u8, metric: Metric) -> bool {
        [kind, class]
            .iter()
            .all(|it| self.kinds.get(usize::from(*it)).unwrap_or(&self.all).figures[metric] > 0.0)
    }

    pub fn note_staleness(&mut self, kind: u8, class: u8, staleness: Staleness, at: Time) {
        let raise = |tally: &mut Tally| tally.note_staleness(staleness, at);
        self.each(kind, raise);
        self.kinds.get_mut(usize::from(class)).map(raise);
    }

    pub fn close(&mut self, span: Range<Time>) -> Option<Window> {
        self.kinds.iter_mut().for_each(|tally| _ = tally.close(span.clone()));
        self.all.close(span)
    }

    /// Returns the figures of each kind.
    pub fn finish(&mut self) -> Vec<Figures> {
        self.all.finish();
        self.kinds.iter_mut().for_each(Tally::finish);
        self.kinds.iter().map(|tally| Figures::clone(&tally.figures)).collect()
    }
}
