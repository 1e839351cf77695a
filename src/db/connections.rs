//! The server's open connections. An idle one stays with its pool, and counts against `max_connections`.

use crate::engine::{Rng, Time, uniform};
use std::collections::VecDeque;

/// What a pool gets when it wants a connection.
#[derive(Clone, Copy, PartialEq)]
pub enum Grant {
    Idle,
    New,
    Refused,
}

#[derive(Clone, Default)]
struct Idle {
    count: u32,
    /// When each is closed, the soonest first. It is empty if they are kept for ever.
    closes_at: VecDeque<Time>,
}

pub struct Connections {
    by_pool: Vec<Idle>,
    /// Idle or not.
    open: u32,
    most: u32,
    idle_timeout: Option<Time>,
    /// No idle connection is closed before then.
    first_closes_at: Time,
}

impl Connections {
    /// None is open.
    pub fn new(pools: usize, most: Option<u32>, idle_timeout: Option<Time>) -> Self {
        let (by_pool, most) = (vec![Idle::default(); pools], most.unwrap_or(u32::MAX));
        Connections { by_pool, open: 0, most, idle_timeout, first_closes_at: Time::ZERO }
    }

    /// Opens the connections that pools of these `sizes` hold after long use.
    ///
    /// A pool grows in every herd. If not all fit, each has its first connection, and the rest have gone to
    /// whichever pool happened to ask next.
    pub fn grow(&mut self, sizes: &[u32], rng: &mut Rng) {
        let mut counts = sizes.to_vec();
        if sizes.iter().map(|size| u64::from(*size)).sum::<u64>() > self.most.into() {
            counts.fill(0);
            let mut growing: Vec<usize> = (0..sizes.len()).filter(|pool| sizes[*pool] > 0).collect();
            let firsts = growing.len().min(self.most as usize);
            growing[..firsts].iter().for_each(|pool| counts[*pool] = 1);
            growing.retain(|pool| sizes[*pool] > 1);
            for _ in firsts..self.most as usize {
                let place = (uniform(rng) * growing.len() as f64) as usize;
                let pool = growing[place];
                counts[pool] += 1;
                if counts[pool] == sizes[pool] {
                    growing.swap_remove(place);
                }
            }
        }
        // They outlast the run, so they need no time at which to close.
        self.idle_timeout = None;
        self.open = counts.iter().sum();
        self.by_pool.iter_mut().zip(counts).for_each(|(idle, count)| idle.count = count);
    }

    /// A pool takes the connection that it used last, so that those that it does not need can time out.
    #[inline]
    pub fn take(&mut self, now: Time, pool: u32) -> Grant {
        self.close_lapsed(now, pool as usize);
        let idle = &mut self.by_pool[pool as usize];
        if idle.count > 0 {
            idle.count -= 1;
            idle.closes_at.pop_back();
            return Grant::Idle;
        }
        if self.open == self.most
            && let Some(timeout) = self.idle_timeout.filter(|_| self.first_closes_at < now)
        {
            (0..self.by_pool.len()).for_each(|pool| self.close_lapsed(now, pool));
            let firsts = self.by_pool.iter().filter_map(|idle| idle.closes_at.front().copied());
            self.first_closes_at = firsts.fold(now + timeout, Time::min);
        }
        if self.open == self.most {
            return Grant::Refused;
        }
        self.open += 1;
        Grant::New
    }

    #[inline]
    pub fn put_back(&mut self, now: Time, pool: u32) {
        let idle = &mut self.by_pool[pool as usize];
        idle.count += 1;
        idle.closes_at.extend(self.idle_timeout.map(|timeout| now + timeout));
    }

    /// Closes one that was taken.
    pub fn close(&mut self) {
        self.open -= 1;
    }

    pub fn close_idle(&mut self, pool: u32) {
        self.open -= std::mem::take(&mut self.by_pool[pool as usize]).count;
    }

    #[inline]
    fn close_lapsed(&mut self, now: Time, pool: usize) {
        let idle = &mut self.by_pool[pool];
        while idle.closes_at.front().is_some_and(|at| *at < now) {
            idle.closes_at.pop_front();
            (idle.count, self.open) = (idle.count - 1, self.open - 1);
        }
    }

    /// Panics unless so many are taken.
    pub fn audit(&self, taken: u32) {
        let idle: u32 = self.by_pool.iter().map(|idle| idle.count).sum();
        assert!(idle + taken == self.open && self.open <= self.most, "connections");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Streams;

    #[test]
    fn pools_that_do_not_fit_fill_the_server_and_have_one_each() {
        let (mut connections, mut rng) = (Connections::new(41, Some(100), None), Streams::new(1, 1).rng());
        connections.grow(&[&[10; 40][..], &[0]].concat(), &mut rng);
        let counts: Vec<u32> = connections.by_pool.iter().map(|idle| idle.count).collect();
        assert_eq!((counts.iter().sum::<u32>(), counts[40]), (100, 0));
        assert!(counts[..40].iter().all(|count| (1..=10).contains(count)));
    }
}
