//! A token bucket, which holds one second's queries.

use crate::engine::{Time, secs};

pub struct RateLimit {
    /// The time in which one token comes.
    gap: Time,
    /// The time in which an empty bucket fills.
    depth: Time,
    full_at: Option<Time>,
}

impl RateLimit {
    pub fn new(per_s: f64) -> Self {
        let gap = Time::from_nanos((1e9 / per_s) as i64);
        RateLimit { gap, depth: gap.max(secs(1)), full_at: None }
    }

    /// Takes a token, if there is one.
    pub fn admits(&mut self, now: Time) -> bool {
        let full_at = self.full_at.unwrap_or(now).max(now) + self.gap;
        let has_token = full_at - now <= self.depth;
        if has_token {
            self.full_at = Some(full_at);
        }
        has_token
    }
}
