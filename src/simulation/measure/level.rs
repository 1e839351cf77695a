//! The means of a timeline's bucket.
//!
//! A bucket of a month's timeline is hours wide. Its peaks tell of its worst second, and these of all the others.

/// The figures of a bucket, each multiplied by the seconds for which it held, and added up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Level {
    pub db_running: f64,
    pub pool_waiting: f64,
    pub app_waiting: f64,
    pub db_cpu: f64,
    pub cache_load: f64,
    pub p99_ms: f64,
    pub requests: f64,
    pub hits: f64,
    /// The requests of the seconds that have a hit ratio.
    pub lookups: f64,
    /// The seconds in which requests came, and which therefore have a p99.
    pub busy_s: f64,
}

impl<'a> std::iter::Sum<&'a Level> for Level {
    fn sum<I: Iterator<Item = &'a Level>>(levels: I) -> Level {
        levels.fold(Level::default(), |sum, each| Level {
            db_running: sum.db_running + each.db_running,
            pool_waiting: sum.pool_waiting + each.pool_waiting,
            app_waiting: sum.app_waiting + each.app_waiting,
            db_cpu: sum.db_cpu + each.db_cpu,
            cache_load: sum.cache_load + each.cache_load,
            p99_ms: sum.p99_ms + each.p99_ms,
            requests: sum.requests + each.requests,
            hits: sum.hits + each.hits,
            lookups: sum.lookups + each.lookups,
            busy_s: sum.busy_s + each.busy_s,
        })
    }
}
