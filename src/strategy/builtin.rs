//! The one strategy behind every preset. `read` names its stages, and each function below it is one of them.
//!
//! The stages pass one [`Best`] along.
#![expect(clippy::manual_async_fn, reason = "an `async fn` keeps its arguments twice in every waiting task")]

use super::code::Strategy;
use super::host::{Wait, Woken};
use super::key::Key;
use super::parts::{Lock, Losers, OnError, OnLeaderError, OnWaitLimit, PollFor, ReadKind, Refresh};
use super::read::Read;
use super::request::Request;
use super::value::{Failure, Found, Value};
use crate::engine::Time;

/// The strategy that does what its [`Parts`](super::Parts) say. A custom strategy can wrap it.
#[derive(Clone, Copy, Debug)]
pub struct Builtin;

/// The best value that a request has seen.
#[derive(Clone, Copy)]
enum Best {
    Nothing,
    Expired(Value),
    Fresh(Value),
}

impl Best {
    #[inline]
    fn value(&self) -> Option<&Value> {
        if let Best::Expired(value) | Best::Fresh(value) = self { Some(value) } else { None }
    }

    fn kind(&self) -> ReadKind {
        match self {
            Best::Nothing => ReadKind::Missing,
            Best::Expired(_) => ReadKind::Stale,
            Best::Fresh(_) => ReadKind::Early,
        }
    }
}

/// What coordination lets a request do.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Serve,
    /// With the lock that it holds.
    Load(Lock),
    LoadWithoutStoring,
}

impl Strategy for Builtin {
    #[inline]
    fn chance(&self, read: &Read<'_>) -> f64 {
        if read.parts().locks_hits() { 1.0 } else { read.parts().early.chance(read) }
    }

    fn read(&self, req: &Request<'_>, found: Found) -> impl Future<Output = Result<Value, Failure>> {
        let mut best = match found {
            _ if req.parts().locks_hits() => Best::Nothing,
            Found::Early(value) => Best::Fresh(value),
            Found::Stale(value) => Best::Expired(value),
            Found::Missing => Best::Nothing,
        };
        async move {
            if matches!(best, Best::Nothing) && req.parts().stale_copy && !req.parts().locks_hits() {
                look(req, &mut best, 1).await?;
            }
            if let Some(extended) = best.value().filter(|old| old.is_extended(req.now())) {
                return Ok(*extended);
            }
            release_client(req, &best);

            let turn = match coordinate(req, &mut best).await {
                Ok(Turn::Serve) => return answer(req, &best, Ok(())),
                Err(failure) => return answer(req, &best, Err(failure)),
                Ok(turn) => turn,
            };
            let mut done = load(req, &mut best, turn).await;
            if let Err(Failure::Database | Failure::PoolTimeout | Failure::TooManyConnections) = done {
                done = done.and(handle_error(req).await);
            }
            if matches!(turn, Turn::Load(Lock::Fleet | Lock::Both)) {
                done = done.and(unlock(req).await);
            }
            answer(req, &best, done)
        }
    }
}

/// Reads the value, or failing that its copy, leaving out the first `reads_done`. Says whether somebody
/// has stored a fresh value since the last look.
fn look(
    req: &Request<'_>,
    best: &mut Best,
    reads_done: usize,
) -> impl Future<Output = Result<bool, Failure>> {
    async move {
        for key in &req.0.rules.keys()[reads_done..] {
            let latest = match req.cache().get(*key).await? {
                Found::Missing => continue,
                // The copy is old whenever it is needed, even if a delete came before its expiry.
                Found::Early(value) if *key == Key::Value => Best::Fresh(value),
                Found::Early(old) | Found::Stale(old) => Best::Expired(old),
            };
            let known = std::mem::replace(best, latest).value().map(Value::written_at);
            return Ok(matches!(latest, Best::Fresh(value) if Some(value.written_at()) != known));
        }
        Ok(false)
    }
}

/// Decides how long the client waits, if there is a value that it could have now.
fn release_client(req: &Request<'_>, best: &Best) {
    let patience = match (req.parts().refresh, best) {
        (Refresh::Background, Best::Fresh(_)) => Some(Time::ZERO),
        (Refresh::Background, _) => req.parts().soft_timeout.or(Some(Time::ZERO)),
        (Refresh::Inline, _) => req.parts().soft_timeout,
    };
    if let (Some(patience), Some(old)) = (patience, best.value()) {
        req.reply_after(patience, old);
    }
}

/// Decides whether this request loads, or waits for another's load.
fn coordinate(req: &Request<'_>, best: &mut Best) -> impl Future<Output = Result<Turn, Failure>> {
    async move {
        if heeds_backoff(req, best) && req.cache().exists(Key::Backoff).await? {
            return Err(Failure::Shed);
        }
        let lock = req.parts().lock_for(best.kind());
        if lock == Lock::None {
            return Ok(Turn::Load(Lock::None));
        }
        let deadline = req.parts().wait_limit.map_or(Time::NEVER, |limit| req.now() + limit);

        if lock != Lock::Fleet && !req.lead_flight() {
            if accepts_old_value(req, best) {
                return Ok(Turn::Serve);
            }
            let shared = match req.await_flight(deadline).await {
                Err(Failure::WaitLimit) => return give_up(req),
                // A read that was cancelled itself gets no query.
                Err(_) if req.parts().on_leader_error == OnLeaderError::Load => {
                    return Ok(Turn::Load(Lock::None));
                }
                shared => shared?,
            };
            if let Some(value) = shared {
                *best = Best::Fresh(value);
                return Ok(Turn::Serve);
            }
        }
        if lock == Lock::Instance || req.cache().set_nx(Key::Lock, req.0.rules.lease).await? {
            return Ok(Turn::Load(lock));
        }
        let (mut sleep, mut sleeps) = (req.parts().poll, 0_u32);
        loop {
            if accepts_old_value(req, best) {
                return Ok(Turn::Serve);
            }
            if req.now() >= deadline || req.parts().poll_limit == Some(sleeps) {
                return give_up(req);
            }
            sleeps = sleeps.saturating_add(1);
            let reads_done = req.0.wait(pause(req, &mut sleep, deadline), Woken::reads_done).await?;
            if req.parts().polls_for() != PollFor::Lock && look(req, best, reads_done).await? {
                return Ok(Turn::Serve);
            }
            if req.parts().polls_for() != PollFor::Value
                && req.cache().set_nx(Key::Lock, req.0.rules.lease).await?
            {
                return Ok(Turn::Load(lock));
            }
        }
    }
}

/// Takes a last look at whether the load is needed and allowed, then queries and stores.
fn load(req: &Request<'_>, best: &mut Best, turn: Turn) -> impl Future<Output = Result<(), Failure>> {
    async move {
        if let Turn::Load(lock @ (Lock::Instance | Lock::Fleet | Lock::Both)) = turn {
            if (req.parts().recheck || req.parts().lock_hits) && look(req, best, 0).await? {
                return Ok(());
            }
            // The lock may have come free because its last holder failed.
            if lock != Lock::Instance && heeds_backoff(req, best) && req.cache().exists(Key::Backoff).await? {
                return Err(Failure::Shed);
            }
        }
        if let (Some(by), Best::Expired(old)) = (req.parts().extend_for, &*best) {
            req.cache().extend(Key::Value, old, by).await?;
        }
        if req.parts().max_loads.is_some_and(|most| req.loads_on_instance() >= most) {
            return Err(Failure::Shed);
        }
        if req.parts().detach {
            req.detach();
        }
        *best = Best::Fresh(req.with_delta(req.query().await?));
        match &*best {
            Best::Fresh(value) if turn != Turn::LoadWithoutStoring => req.store(value).await,
            _ => Ok(()),
        }
    }
}

async fn handle_error(req: &Request<'_>) -> Result<(), Failure> {
    match req.parts().on_error {
        OnError::Fail | OnError::ServeOld => {}
        OnError::BackOff | OnError::FailSafe => {
            _ = req.cache().set_nx(Key::Backoff, req.parts().backoff).await?
        }
        OnError::Delete => {
            for key in req.0.rules.keys() {
                req.cache().del(*key).await?;
            }
        }
    }
    Ok(())
}

async fn unlock(req: &Request<'_>) -> Result<(), Failure> {
    if !req.parts().owner_check {
        return req.cache().del(Key::Lock).await.map(drop);
    }
    let was_own = req.cache().del_if_owner(Key::Lock).await?;
    if !was_own && req.parts().late_unlock_fails { Err(Failure::CacheDown) } else { Ok(()) }
}

/// Choosing not to load is no error while there is a value to serve.
fn answer(req: &Request<'_>, best: &Best, done: Result<(), Failure>) -> Result<Value, Failure> {
    match (done, req.parts().on_error) {
        (Err(failure), OnError::Fail | OnError::Delete) if failure != Failure::Shed => Err(failure),
        _ => best.value().copied().ok_or(done.err().unwrap_or(Failure::Shed)),
    }
}

fn heeds_backoff(req: &Request<'_>, best: &Best) -> bool {
    let on_error = req.parts().on_error;
    on_error == OnError::BackOff || (on_error == OnError::FailSafe && best.value().is_some())
}

/// Whether a request that lost the lock is content with the value that it has.
fn accepts_old_value(req: &Request<'_>, best: &Best) -> bool {
    best.value().is_some() && (req.parts().losers == Losers::ServeOld || req.is_answered())
}

/// A waiter's next wait, which ends by its deadline. This also grows `sleep` for the one after.
fn pause(req: &Request<'_>, sleep: &mut Time, deadline: Time) -> Wait {
    let rules = req.0.rules;
    // One who never tries for the lock again would be woken by a free lock for ever.
    if rules.parts.signalled && rules.parts.polls_for() != PollFor::Value {
        return Wait::Signal(deadline);
    }
    let (planned, left) = ((*sleep).min(rules.longest_poll), deadline - req.now());
    let drawn = rules.jittered_poll(planned, || req.random());
    if planned == rules.longest_poll && planned <= left {
        return Wait::Poll { sleep: drawn, gives_up_at: deadline };
    }
    *sleep = planned.scaled(rules.parts.poll_backoff);
    Wait::Sleep(drawn.min(left))
}

fn give_up(req: &Request<'_>) -> Result<Turn, Failure> {
    match req.parts().on_wait_limit {
        OnWaitLimit::Fail => Err(Failure::WaitLimit),
        OnWaitLimit::Load => Ok(Turn::Load(Lock::None)),
        OnWaitLimit::LoadWithoutStoring => Ok(Turn::LoadWithoutStoring),
    }
}
