//! The parts that a request meets on its way. Each keeps its own state, and none knows another.

use super::agenda::Agenda;
use super::breakers::Breakers;
use super::cache::{Editor, Keyspace, Server};
use super::clients::{Feeds, PageKeys};
use super::fleet::{Flights, LocalCaches, Releases, Workers};
use super::measure::Recorder;
use super::past::Past;
use super::plan::{Home, Plan};
use super::write_log::WriteLog;
use crate::db::{Database, Hardware};
use crate::engine::{Rng, Time};
use std::ops::Range;

/// The random streams that reads draw from.
pub struct Draws {
    pub coin: Rng,
    pub lag: Rng,
    pub compute: Rng,
    pub work: Rng,
    pub writer: Rng,
    pub strategy: Rng,
}

pub struct System<'a> {
    pub plan: &'a Plan<'a>,
    pub past: &'a dyn Past,
    pub agenda: Agenda,
    pub draws: Draws,
    pub recorder: Recorder<'a>,

    pub feeds: Feeds<'a>,
    pub page_keys: PageKeys,
    pub releases: Releases,
    pub workers: Workers,
    pub flights: Flights,
    pub local: LocalCaches<'a>,
    pub redis: Server<'a>,
    pub db: Database,
    pub db_breakers: Option<Breakers>,
    pub writes: WriteLog,
}

impl<'a> System<'a> {
    pub fn new(plan: &'a Plan<'a>, past: &'a dyn Past, agenda: Agenda, recorder: Recorder<'a>) -> Self {
        let (scenario, stream) = (plan.scenario, |name| plan.streams.stream(name, 0));
        let hardware = Hardware {
            pool_sizes: plan.pool_sizes().collect(),
            pool_timeout: scenario.db.pool_timeout,
            pooler: scenario.db.pooler,
            max_connections: scenario.db.max_connections,
            idle_timeout: scenario.db.idle_timeout,
            rate_limit: scenario.db.rate_limit,
            reconnect: scenario.db.reconnect,
            cores: scenario.db.cores,
            cpu_share: scenario.db.cpu_share,
            query_times: plan.classes.iter().map(|class| class.query).collect(),
        };
        let db_breakers = scenario.db.breaker.map(|it| Breakers::new(it, hardware.pool_sizes.len()));
        let mut db = Database::new(hardware, stream("queries"));
        // A run that is shorter than the pools' memory cannot show how they grow, so they start full.
        if scenario.db.idle_timeout.is_none_or(|timeout| timeout >= scenario.duration) {
            let to_come = scenario.app.instance_count()..plan.most_instances;
            db.grow_pools(|pool| !to_come.contains(&pool), &mut stream("pools"));
        }
        System {
            plan,
            past,
            agenda,
            draws: Draws {
                coin: stream("coin"),
                lag: stream("lag"),
                compute: stream("compute"),
                work: stream("work"),
                writer: stream("writer"),
                strategy: stream("strategy"),
            },
            recorder,
            feeds: Feeds::new(plan),
            page_keys: PageKeys::new(plan),
            releases: Releases::new(scenario.app.instance_count()),
            workers: Workers::new(scenario.app.workers, plan.most_instances),
            flights: Flights::default(),
            local: LocalCaches::new(plan, past),
            redis: Server::new(plan, past),
            db,
            db_breakers,
            writes: WriteLog::default(),
        }
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.agenda.now()
    }

    /// These instances are gone, with their idle connections and what their breakers knew.
    pub fn end_processes(&mut self, instances: Range<u32>) {
        for instance in instances {
            self.db.close_idle(instance);
            self.db_breakers.iter_mut().for_each(|breakers| breakers.reset(instance));
            self.redis.reset_breaker(&mut self.agenda, instance);
        }
    }

    /// The cache at `home` that holds this class's keys.
    #[inline(always)]
    pub fn keys(&mut self, home: Home, class: u8) -> &mut Keyspace<'a> {
        self.keys_and_agenda(home, class).0
    }

    /// The same, for changes that take effect `at` this time.
    #[inline(always)]
    pub fn edit(&mut self, home: Home, class: u8, at: Time) -> Editor<'_, 'a> {
        let (keys, agenda) = self.keys_and_agenda(home, class);
        keys.edit(at, agenda)
    }

    #[inline(always)]
    pub fn keys_and_agenda(&mut self, home: Home, class: u8) -> (&mut Keyspace<'a>, &mut Agenda) {
        let keys = match home.instance() {
            None => self.redis.keys(home.release),
            Some(instance) => self.local.keys(home.release, instance, class),
        };
        (keys, &mut self.agenda)
    }
}
