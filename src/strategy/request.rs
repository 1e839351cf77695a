//! One request's view of the clock, the cache, the database and its own process.

use super::cache::Cache;
use super::futures::Link;
use super::host::{Command, Wait, Woken};
use super::parts::{Delta, Parts};
use super::value::{Failure, Value};
use crate::engine::Time;
use futures_lite::future::{or, zip};
use std::future::poll_fn;
use std::task::Poll;

/// One read of one key, on one app instance.
pub struct Request<'a>(pub(super) Link<'a>);

impl Request<'_> {
    /// The time since the run began.
    pub fn now(&self) -> Time {
        self.0.host.now()
    }

    /// A number from 0 up to 1, from the run's seed.
    pub fn random(&self) -> f64 {
        self.0.host.random()
    }

    /// The TTL of this key, without jitter.
    pub fn ttl(&self) -> Time {
        self.0.rules.ttl
    }

    /// The strategy's settings. A sweep varies these for custom strategies too.
    pub fn parts(&self) -> &Parts {
        &self.0.rules.parts
    }

    /// Redis or, under `shared = false`, this instance's own cache.
    pub fn cache(&self) -> Cache<'_> {
        Cache(&self.0)
    }

    /// Waits for a connection of this instance's pool, and runs the query and any `compute`.
    pub fn query(&self) -> impl Future<Output = Result<Value, Failure>> {
        self.0.wait(Wait::Query, |woken| woken.value().expect("a query ends with a value or an error"))
    }

    /// Writes a value to the cache as the parts say: with their jitter, stale window, copy and fence.
    #[inline]
    pub async fn store(&self, value: &Value) -> Result<(), Failure> {
        if self.0.rules.stores() {
            let ttl = self.0.rules.lifetime(|| self.random());
            for key in self.0.rules.keys() {
                self.0.send(*key, Command::Set { value, ttl, fenced: self.parts().fenced }, |_| ()).await?;
            }
        }
        Ok(())
    }

    /// [`query`](Request::query), then [`store`](Request::store) with the parts' `delta`.
    pub async fn load(&self) -> Result<Value, Failure> {
        let value = self.with_delta(self.query().await?);
        self.store(&value).await?;
        Ok(value)
    }

    #[inline]
    pub(super) fn with_delta(&self, just_loaded: Value) -> Value {
        match self.parts().delta {
            Delta::Load => just_loaded,
            Delta::Query => just_loaded.with_delta(self.now() - just_loaded.written_at),
            Delta::Fixed(delta) => just_loaded.with_delta(delta),
        }
    }

    /// Sleeps, as between two tries for a lock. It counts as waiting in `recovery_s`.
    pub fn sleep(&self, time: Time) -> impl Future<Output = Result<(), Failure>> {
        self.0.wait(Wait::Sleep(time), |_| ())
    }

    /// Awaits two things at once.
    pub fn join<A: Future, B: Future>(
        &self,
        one: A,
        other: B,
    ) -> impl Future<Output = (A::Output, B::Output)> {
        zip(one, other)
    }

    /// Gives `work` so long, and then drops it and fails with [`Failure::TimedOut`]. That cancels its query.
    /// A command that it has sent still takes effect.
    pub async fn timeout<T>(
        &self,
        limit: Time,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let due = self.now() + limit.max(Time::ZERO);
        self.0.host.resume_at(self.0.read, due);
        let timer =
            poll_fn(|_| if self.now() < due { Poll::Pending } else { Poll::Ready(Err(Failure::TimedOut)) });
        or(work, timer).await
    }

    /// Answers the client now and frees its worker. What follows is background work.
    pub fn reply(&self, value: &Value) {
        self.reply_after(Time::ZERO, value);
    }

    /// As [`reply`](Request::reply), if the client is still waiting after `patience`.
    pub fn reply_after(&self, patience: Time, value: &Value) {
        self.0.host.reply(self.0.read, value, patience);
    }

    /// Whether the client has had its answer or its timeout.
    pub fn is_answered(&self) -> bool {
        self.0.host.facts(self.0.read).answered
    }

    /// Shields what follows from the client's timeout.
    pub fn detach(&self) {
        self.0.host.detach(self.0.read);
    }

    /// Takes this process's lock on the key, if it is free. It is held until the strategy returns.
    pub fn lead_flight(&self) -> bool {
        self.0.host.lead_flight(self.0.read)
    }

    /// After `lead_flight` said no: shares the leader's result, or fails with [`Failure::WaitLimit`] at `deadline`.
    /// If the lock passes to this request, under `on_leader_error` or `lock_stripes`, it [loads](Request::load).
    pub async fn follow_flight(&self, deadline: Time) -> Result<Value, Failure> {
        match self.await_flight(deadline).await? {
            Some(shared) => Ok(shared),
            None => self.load().await,
        }
    }

    /// The leader's value, or `None` if the lock has passed to this request.
    pub(super) fn await_flight(
        &self,
        deadline: Time,
    ) -> impl Future<Output = Result<Option<Value>, Failure>> {
        self.0.wait(Wait::Flight(deadline), Woken::value)
    }

    /// How many loads this instance has waiting for a connection or running.
    pub fn loads_on_instance(&self) -> u32 {
        self.0.host.facts(self.0.read).loads_on_instance
    }
}

impl Woken {
    #[inline]
    fn value(self) -> Option<Value> {
        if let Woken::With(value) = self { Some(value) } else { None }
    }

    pub(super) fn reads_done(self) -> usize {
        if let Woken::After { reads_done } = self { reads_done.into() } else { 0 }
    }
}
