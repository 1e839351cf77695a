//! The long tail in a piece of a long run: it sleeps while the database has room, and loads it while it has not.
//!
//! One key that never expires stands for all of a tail's keys, so their reads are skipped as hits. The tail's
//! real loads could only matter to a hot key's reload, or suffer from it, when both together come near what the
//! database can take. Only then do they come, as reads of missing keys, at the rate that a full sample has shown.

use super::pages::PageMaker;
use crate::engine::{Rng, Time, exponential, secs, uniform};
use crate::simulation::agenda::Event;
use crate::simulation::clients::Client;
use crate::simulation::model::Model;
use crate::simulation::plan::{Item, Plan};
use crate::simulation::reads::{Owner, Read, Site, Work};

/// A count of independent queries is hardly ever so many standard deviations above its mean.
const DEVIATIONS: f64 = 3.0;

/// The loads that one kind of request causes in one class's tail.
#[derive(Clone, Copy)]
struct Source {
    kind: u8,
    class: u8,
    is_awaited: bool,
    for_each_request: f64,
    /// As the traffic stood when the tail last woke.
    per_second: f64,
}

pub struct Tails {
    sources: Vec<Source>,
    /// With so many queries at the database on average, they begin to hold each other up.
    capacity: f64,
    /// The mean number of queries that the tails have at the database, and until when that is known to hold.
    own: (f64, Time),
    awake_until: Time,
    is_awake: bool,
    /// Each load is of another missing key.
    loads: u32,
    rng: Rng,
}

impl Tails {
    /// `None` if every key is simulated.
    pub fn new(plan: &Plan<'_>) -> Option<Tails> {
        let mut sources = Vec::new();
        for (kind, request) in (0..).zip(&plan.requests).filter(|(_, request)| request.mean_rps > 0.0) {
            for &(class, reads) in &request.reads {
                let Some(tail) = plan.classes[usize::from(class)].tail else { continue };
                sources.extend([(true, tail.misses), (false, tail.refreshes)].map(|(is_awaited, loads)| {
                    Source {
                        kind,
                        class,
                        is_awaited,
                        for_each_request: loads * f64::from(reads),
                        per_second: 0.0,
                    }
                }));
            }
        }
        sources.retain(|source| source.for_each_request > 0.0);
        let (db, instances) = (&plan.scenario.db, f64::from(plan.scenario.app.instance_count()));
        // Where idle connections fill the server, a pool may be left with one.
        let pool = if db.is_oversubscribed(plan.scenario.app.instance_count()) { 1 } else { db.pool };
        // Past these limits a query fails, so even a rare excess counts.
        let refusing = [
            db.max_connections.filter(|_| db.pooler.is_none()).map(f64::from),
            db.rate_limit.map(|limit| limit * db.query.mean().as_secs()),
        ];
        let refusing = refusing.into_iter().flatten().map(|limit| mean_within(limit, DEVIATIONS));
        // Past these it only waits, and briefly unless the excess is common. Queries fall on the pools at random.
        let slowing = db.pooler.map(f64::from).into_iter().chain([f64::from(db.cores) / db.cpu_share]);
        let capacity = refusing.chain(slowing).fold(mean_within(pool.into(), 1.0) * instances, f64::min);
        let (own, rng) = ((0.0, Time::ZERO), plan.streams.stream("tails", 0));
        let tails = Tails { sources, capacity, own, awake_until: Time::ZERO, is_awake: false, loads: 0, rng };
        (!tails.sources.is_empty()).then_some(tails)
    }

    /// A read of this class is about to come that may be no plain hit.
    #[inline(never)]
    pub fn stir(&mut self, model: &mut Model<'_>, pages: &mut PageMaker, class: u8, hits_matter: bool) {
        let (plan, now) = (model.system.plan, model.system.now());
        let load_time = |class: u8| plan.classes[usize::from(class)].load_time;
        if now >= self.own.1 {
            let mut mean = 0.0;
            for source in &mut self.sources {
                let rps = plan.request(source.kind).rate.rps_at(now) * plan.scenario.traffic.scale;
                source.per_second = rps * source.for_each_request;
                mean += source.per_second * load_time(source.class).as_secs();
            }
            self.own = (mean, now + secs(1));
        }
        if !hits_matter && self.own.0 + queries(model) + 1.0 <= self.capacity {
            return;
        }
        self.awake_until = self.awake_until.max(now + load_time(class));
        if !std::mem::replace(&mut self.is_awake, true) {
            // These are the loads that would be under way already.
            for nth in 0..self.sources.len() {
                let source = self.sources[nth];
                let mut left =
                    source.per_second * load_time(source.class).as_secs() - exponential(&mut self.rng);
                while left > 0.0 {
                    self.load(model, pages, source);
                    left -= exponential(&mut self.rng);
                }
            }
            self.await_next(model);
        }
    }

    /// The next load is due.
    pub fn fire(&mut self, model: &mut Model<'_>, pages: &mut PageMaker) {
        let now = model.system.now();
        let is_crowded =
            queries(model) > self.capacity.max(self.own.0 + DEVIATIONS * self.own.0.sqrt() + 1.0);
        self.is_awake = (now < self.awake_until || is_crowded) && now < model.system.plan.scenario.duration;
        if self.is_awake {
            let mut left = uniform(&mut self.rng) * self.per_second();
            let drawn = self.sources.iter().find(|source| {
                left -= source.per_second;
                left < 0.0
            });
            if let Some(&source) = drawn {
                self.load(model, pages, source);
            }
            self.await_next(model);
        }
    }

    fn per_second(&self) -> f64 {
        self.sources.iter().map(|source| source.per_second).sum()
    }

    fn await_next(&mut self, model: &mut Model<'_>) {
        let at = model.system.now() + Time::from_secs(exponential(&mut self.rng) / self.per_second());
        self.is_awake = at < model.system.plan.scenario.duration;
        if self.is_awake {
            model.system.agenda.queue.at(at, Event::TailLoads);
        }
    }

    fn load(
        &mut self,
        model: &mut Model<'_>,
        pages: &mut PageMaker,
        Source { kind, class, is_awaited, .. }: Source,
    ) {
        let (plan, now, instance) = (model.system.plan, model.system.now(), model.next_instance());
        let of_class = &plan.classes[usize::from(class)];
        let first_missing = of_class.simulated_keys() + 1;
        self.loads = self.loads.wrapping_add(1);
        let item =
            Item { class, rank: first_missing + self.loads % (of_class.popularity.keys() - first_missing) };
        model.system.feeds.expect_more(is_awaited.into());
        if !is_awaited {
            let site = Site { instance, release: model.system.releases.of(instance) };
            model.reads.add(
                &mut model.system,
                Read::new(item, site, Owner::Nobody, Work::Load, now),
                None,
                now,
            );
        } else if plan.request(kind).is_page {
            let wanted = pages.draw_with(plan, &mut model.system.page_keys, kind, item);
            model.arrive_for_page(kind, instance, wanted);
        } else {
            model.arrive(Client::new(now, kind, item.rank), instance, 1.0);
        }
    }
}

/// The mean of a count of independent queries that reaches `limit` at so many standard `deviations`.
fn mean_within(limit: f64, deviations: f64) -> f64 {
    ((deviations.powi(2) / 4.0 + limit).sqrt() - deviations / 2.0).powi(2)
}

fn queries(model: &Model<'_>) -> f64 {
    let load = model.system.db.load();
    f64::from(load.running + load.waiting)
}
