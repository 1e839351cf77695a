//! What a strategy needs from the simulation that runs it.

use super::key::Key;
use super::value::{Failure, Found, Value};
use crate::engine::{Id, Time};
use std::task::Poll;

/// A cache command, on a key that belongs to the request's own.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Get,
    GetEx(Time),
    Set { value: &'a Value, ttl: Time, fenced: bool },
    Extend { value: &'a Value, by: Time },
    SetNx(Time),
    Del,
    DelIfOwner,
    Expire(Time),
    Pttl,
}

/// A command's reply. Each command fills in what it has to say.
#[derive(Clone, Copy)]
pub(crate) enum Reply {
    Found(Found),
    Done(bool),
    Left(Option<Time>),
}

/// What became of a command. The read is resumed when it is `due`.
pub(crate) struct Sent {
    /// `None` if the application lags first. The command is then to be sent again.
    pub reply: Option<Result<Reply, Failure>>,
    pub due: Time,
}

/// An operation that takes time and can be interrupted.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    Query,
    Sleep(Time),
    /// A sleep between tries for the fleet lock, once those sleeps have stopped growing.
    Poll {
        sleep: Time,
        gives_up_at: Time,
    },
    /// Until the fleet lock is released or lapses, or until this time.
    Signal(Time),
    /// For the process lock that another request holds, up to this time.
    Flight(Time),
}

/// How a wait ended.
#[derive(Clone, Copy)]
pub(crate) enum Woken {
    With(Value),
    /// The process lock has passed to this request.
    Leading,
    /// After a sleep. If rounds of polling were skipped: so many reads of this one have found nothing.
    After {
        reads_done: u8,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Facts {
    pub answered: bool,
    pub loads_on_instance: u32,
}

/// Every method that starts a wait also arranges for the read to be resumed.
pub(crate) trait Host {
    fn now(&self) -> Time;
    fn random(&self) -> f64;
    fn facts(&self, read: Id) -> Facts;
    /// The value that the read which is starting has found.
    fn first_value(&self) -> Value;
    fn send(&self, read: Id, key: Key, command: &Command<'_>, has_lagged: bool) -> Sent;
    fn resume_at(&self, read: Id, at: Time);
    /// Returns the operation.
    fn begin(&self, read: Id, wait: Wait) -> Id;
    /// An operation's result can be taken once.
    fn take_result(&self, operation: Id) -> Poll<Result<Woken, Failure>>;
    fn abandon(&self, operation: Id);
    fn lead_flight(&self, read: Id) -> bool;
    fn reply(&self, read: Id, value: &Value, after: Time);
    fn detach(&self, read: Id);
    fn finish(&self, read: Id, result: &Result<Value, Failure>);
}
