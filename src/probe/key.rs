//! One fresh key in an experiment: the reads that are sent for it, and the loads that come of them.

use super::clock::{now, sleep, until};
use super::http;
use super::origin::{Gate, Load, Row};
use super::rig::Rig;
use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::harness::{duration, open_loop};
use hyper::StatusCode;
use std::cell::RefCell;
use std::rc::Rc;
use tokio::task::spawn_local;
use tokio::time::Instant;

/// What is sure to happen has so long to happen.
pub const PATIENCE: Time = secs(20);

#[derive(Clone)]
pub struct Read {
    pub sent: Time,
    /// `NEVER` while it waits.
    pub answered: Time,
    /// The version that it got, or why it got none.
    pub answer: Option<Result<usize, String>>,
}

impl Read {
    pub fn version(&self) -> Option<usize> {
        self.answer.clone()?.ok()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.answer, Some(Err(_)))
    }
}

/// The read that gave a key its first value, and its load.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    pub sent: Time,
    pub load_began: Time,
    pub load_ended: Time,
    pub answered: Time,
}

#[derive(Clone)]
pub struct Key {
    pub rig: Rc<Rig>,
    row: Rc<Row>,
    reads: Rc<RefCell<Vec<Read>>>,
}

impl Key {
    pub fn new(rig: &Rc<Rig>) -> Key {
        Key { rig: rig.clone(), row: rig.origin.new_row(), reads: Rc::default() }
    }

    pub fn held(rig: &Rc<Rig>) -> Key {
        let key = Key::new(rig);
        key.set(Gate::HELD);
        key
    }

    pub fn set(&self, gate: Gate) {
        self.row.gate.send_replace(gate);
    }

    pub fn name(&self) -> &str {
        &self.row.name
    }

    pub fn loads(&self) -> Vec<Load> {
        self.row.loads.borrow().clone()
    }

    pub fn load_count(&self) -> usize {
        self.row.loads.borrow().len()
    }

    pub fn reads(&self) -> Vec<Read> {
        self.reads.borrow().clone()
    }

    pub fn waiting(&self) -> usize {
        self.reads.borrow().iter().filter(|read| read.answer.is_none()).count()
    }

    pub fn body(&self, version: usize) -> String {
        self.row.body(&self.rig.origin.mark, version)
    }

    /// Sends a read to this copy. The future, which may be dropped, gives it back once it is answered.
    pub fn send(&self, copy: usize) -> impl Future<Output = Read> + use<> {
        let (key, place) = (self.clone(), self.reads.borrow().len());
        self.reads.borrow_mut().push(Read { sent: now(), answered: Time::NEVER, answer: None });
        let task = spawn_local(async move {
            let response = http::get(key.rig.ports[copy], &format!("/{}", key.row.name)).await;
            let answer = response.map_err(|cause| cause.to_string()).and_then(|it| key.version_in(copy, it));
            let read = &mut key.reads.borrow_mut()[place];
            (read.answered, read.answer) = (now(), Some(answer));
        });
        let reads = self.reads.clone();
        async move {
            _ = tokio::time::timeout(duration(PATIENCE), task).await;
            reads.borrow()[place].clone()
        }
    }

    fn version_in(&self, copy: usize, (status, body): (StatusCode, String)) -> Result<usize, String> {
        let shown: String = body.trim().chars().take(120).collect();
        let said = format!("{status} and the body {shown:?}");
        let loads = self.load_count();
        let version = (1..=loads).find(|version| self.body(*version) == body.trim());
        let fault = match version {
            _ if status.is_server_error() => return Err(said),
            Some(version) if status.is_success() => return Ok(version),
            _ if loads == 0 => "without asking the origin; its loader must fetch ORIGIN_URL/KEY",
            _ if matches!(*self.row.gate.borrow(), Gate::FailingUpTo(_)) => {
                "when the origin failed; that takes a status from 500 up"
            }
            _ => "which is the wrong body; it must return the origin's body for that key, unchanged",
        };
        self.rig.fail(self.rig.blame(copy, format!("answered GET /{} with {said}, {fault}", self.row.name)));
        Err(said)
    }

    /// A read that must get a value.
    pub async fn read(&self, copy: usize) -> Result<usize> {
        let cause = match self.send(copy).await.answer {
            Some(Ok(version)) => return Ok(version),
            Some(Err(cause)) => cause,
            None => format!("no answer within {PATIENCE}"),
        };
        let asked =
            if self.load_count() == 0 { "It never asked the origin" } else { "The origin was working" };
        Err(self.rig.blame(copy, format!("failed GET /{}: {cause}. {asked}", self.row.name)))
    }

    /// Gives the key its first value, by a load that takes this long.
    pub async fn fill(&self, copy: usize, load_time: Time) -> Result<Fill> {
        self.set(Gate::Open(load_time));
        let sent = now();
        self.read(copy).await?;
        self.set(Gate::OPEN);
        let (Load { began, ended }, answered) = (self.loads()[0], self.reads()[0].answered);
        Ok(Fill { sent, load_began: began, load_ended: ended.unwrap_or(began), answered })
    }

    /// Sends a read, and waits until a load has come of it. Says whether one did.
    pub async fn lead(&self, copy: usize) -> bool {
        let before = self.load_count();
        drop(self.send(copy));
        until(self.rig.quiet.get() * 5, || self.load_count() > before).await
    }

    /// Sends reads `gap` apart, to the first `copies` in turn.
    pub async fn crowd(&self, reads: usize, copies: usize, gap: Time) -> Result<()> {
        let schedule = (0..reads).map(|index| (duration(gap * index as i64), (index + 1) % copies));
        open_loop(Instant::now(), schedule, async |copy, _| {
            drop(self.send(copy));
            Ok(())
        })
        .await
    }

    /// Waits until every read that was sent has got as far as it will while the loads are held.
    pub async fn settle(&self) {
        let (state, quiet) = (|| (self.load_count(), self.waiting()), self.rig.quiet.get());
        let deadline = now() + quiet * 3;
        loop {
            let before = state();
            if !until(quiet, || state() != before).await || now() > deadline {
                return;
            }
        }
    }

    /// Lets the loads through this gate, and says whether every read was then answered within `limit`.
    pub async fn finish(&self, gate: Gate, limit: Time) -> bool {
        self.set(gate);
        until(limit, || self.waiting() == 0).await
    }

    /// Keeps reading, and returns when the next load began, unless none does within `limit`.
    pub async fn next_load(&self, limit: Time) -> Option<Time> {
        let (before, deadline) = (self.load_count(), now() + limit);
        while self.load_count() == before && now() < deadline {
            if self.waiting() < 8 {
                drop(self.send(0));
            }
            sleep(ms(100)).await;
        }
        self.loads().get(before).map(|load| load.began)
    }
}
