//! The recipes, as an application would write them.

use super::cache::Entry;
use super::{Answer, Request, until};
use crate::duration;
use crate::log::Outcome;
use rand::RngExt;
use stampede_sim::harness::Alarm;
use stampede_sim::strategy::{Delta, Early, Lock, Refresh};
use std::time::SystemTime;
use tokio::sync::watch;
use tokio::task::spawn_local;
use tokio::time::Instant;

impl Request {
    pub(super) async fn read(&self) -> Answer {
        let began = SystemTime::now();
        let Some(entry) = self.app.cache.get(self.key).await? else { return self.refresh(None).await };
        if entry.is_fresh && !self.is_due_early(&entry) {
            self.app.log.note_served(self.key, entry.as_of, began);
            return Ok(Outcome::Hit);
        }
        if self.app.parts.refresh == Refresh::Inline {
            return self.refresh(Some(entry)).await;
        }
        let (background, in_flight) =
            (Request { deadline: None, ..self.clone() }, self.app.log.tasks.enter());
        spawn_local(async move {
            let _in_flight = in_flight;
            background.app.log.unless_broken(background.refresh(Some(entry)).await);
        });
        self.app.log.note_served(self.key, entry.as_of, began);
        Ok(entry.served())
    }

    /// XFetch, in the form of its paper: now − delta × beta × ln(rand) ≥ expiry.
    fn is_due_early(&self, entry: &Entry) -> bool {
        if self.app.parts.early == Early::None {
            return false;
        }
        let draw: f64 = self.app.dice.borrow_mut().random();
        let left = entry.expiry.duration_since(SystemTime::now()).unwrap_or_default();
        -entry.delta.as_secs_f64() * self.app.parts.beta * draw.ln() >= left.as_secs_f64()
    }

    async fn refresh(&self, old: Option<Entry>) -> Answer {
        match self.app.parts.lock {
            Lock::None => self.load().await,
            Lock::Instance => self.single_flight(old).await,
            _ => self.with_mutex(old).await,
        }
    }

    async fn single_flight(&self, old: Option<Entry>) -> Answer {
        let flight = self.app.flights.borrow().get(&self.key).cloned();
        match (flight, old) {
            (Some(_), Some(old)) => Ok(old.served()),
            (Some(mut flight), None) => {
                let _waiting = self.app.log.awaiting_app.enter();
                let shared = until(self.deadline, flight.wait_for(Option::is_some)).await??.clone();
                shared.transpose().map(|_| Outcome::Waited)
            }
            (None, _) => {
                let (result, flight) = watch::channel(None);
                self.app.flights.borrow_mut().insert(self.key, flight);
                let answer = self.load_as_holder(old).await;
                self.app.flights.borrow_mut().remove(&self.key);
                result.send_replace(Some(answer.clone()));
                answer
            }
        }
    }

    async fn with_mutex(&self, mut old: Option<Entry>) -> Answer {
        let (cache, token) = (&self.app.cache, rand::random());
        while !cache.lock(self.key, token).await? {
            if let Some(old) = old {
                return Ok(old.served());
            }
            let _waiting = self.app.log.awaiting_app.enter();
            let next_try = Instant::now() + duration(self.app.parts.poll);
            until(self.deadline, Alarm::new()?.sleep_until(next_try)).await??;
            old = cache.get(self.key).await?;
            if old.is_some_and(|entry| entry.is_fresh) {
                return Ok(Outcome::Waited);
            }
        }
        let answer = self.load_as_holder(old).await;
        cache.unlock(self.key, token).await?;
        answer
    }

    async fn load_as_holder(&self, old: Option<Entry>) -> Answer {
        if self.app.parts.recheck
            && let Some(entry) = self.app.cache.get(self.key).await?
            && entry.is_fresh
            && old.is_none_or(|old| old.expiry != entry.expiry)
        {
            return Ok(Outcome::Waited);
        }
        self.load().await
    }

    pub(super) async fn load(&self) -> Answer {
        let began = Instant::now();
        let time = self.app.keys.class_of(self.key).query;
        let query = self.app.database.query(time, self.deadline, self.app.on_timeout).await?;
        let delta = match self.app.parts.delta {
            Delta::Query => query,
            Delta::Fixed(delta) => duration(delta),
            _ => began.elapsed(),
        };
        self.app.cache.set(self.key, delta, SystemTime::now() - query).await?;
        Ok(Outcome::Loaded)
    }
}
