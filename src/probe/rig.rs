//! Some copies of the user's command, with a Redis and an origin of their own.

use super::clock::{TICK, now, sleep};
use super::http;
use super::monitor::Monitor;
use super::origin::Origin;
use super::relay::Relay;
use crate::engine::{Time, ms};
use crate::error::{Error, Result};
use crate::harness::{Home, Process, RedisServer};
use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::fmt::Display;
use std::rc::Rc;

const OUTPUT_LINES: usize = 15;

pub struct Rig {
    /// `None` once it was killed on purpose.
    copies: RefCell<Vec<Option<Process>>>,
    pub ports: Vec<u16>,
    pub ttl: Time,
    pub origin: Origin,
    pub monitor: Rc<Monitor>,
    /// When nothing has happened for this long, nothing more is on its way.
    pub quiet: Cell<Time>,
    /// Without Redis the command may answer anything, or end.
    pub excuses_faults: Cell<bool>,
    fault: RefCell<Option<Error>>,
    redis: RefCell<RedisServer>,
    relay: Option<Relay>,
}

impl Rig {
    /// A relay can make Redis's replies late, but adds some lag to all of them.
    pub async fn start(command: &[OsString], copies: usize, ttl: Time, has_relay: bool) -> Result<Rc<Rig>> {
        let (redis, origin) = (RedisServer::start("")?, Origin::start()?);
        let monitor = Monitor::start(&redis, origin.mark.clone()).await?;
        let relay =
            has_relay.then(|| Relay::start(redis.process.home.port)).transpose().map_err(Error::new)?;
        let redis_url = relay.as_ref().map_or(redis.url(0), |relay| redis.url_through(relay.port, 0));
        let start_copy = |_| {
            Process::spawn(Home::new()?, command, |copy, home| {
                copy.env("PORT", home.port.to_string()).env("TTL_SECONDS", ttl.as_secs().to_string());
                copy.env("REDIS_URL", &redis_url).env("ORIGIN_URL", &origin.url);
                // Each copy stands for a host, so they share no temporary files. No proxy is to come between.
                copy.env("TMPDIR", home.path()).env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
            })
        };
        let copies = (0..copies).map(start_copy).collect::<Result<Vec<_>>>()?;
        Ok(Rc::new(Rig {
            ports: copies.iter().map(|copy| copy.home.port).collect(),
            copies: RefCell::new(copies.into_iter().map(Some).collect()),
            ttl,
            origin,
            monitor,
            quiet: Cell::new(ms(600)),
            fault: RefCell::default(),
            excuses_faults: Cell::new(false),
            redis: RefCell::new(redis),
            relay,
        }))
    }

    pub async fn until_listening(&self, limit: Time) -> Result<()> {
        let deadline = now() + limit;
        for (copy, port) in self.ports.iter().enumerate() {
            while http::connect(*port).await.is_err() {
                if now() > deadline {
                    let advice = "it must serve HTTP on 127.0.0.1 at the port in PORT. If it is only slow, raise --start-within";
                    return Err(self.blame(copy, format!("did not listen within {limit}; {advice}")));
                }
                sleep(TICK * 5).await;
            }
        }
        Ok(())
    }

    /// The error, if a copy has ended or has broken the protocol.
    pub fn fault(&self) -> Option<Error> {
        if self.excuses_faults.get() {
            return None;
        }
        let ended = (0..self.ports.len()).find(|copy| self.has_ended(*copy));
        let what = "ended, but it must keep serving, in the foreground";
        self.fault.take().or_else(|| ended.map(|copy| self.blame(copy, what)))
    }

    pub async fn first_fault(&self) -> Error {
        loop {
            match self.fault() {
                Some(fault) => return fault,
                None => sleep(TICK * 5).await,
            }
        }
    }

    /// Ends the probe with this error, from a task that cannot return it.
    pub fn fail(&self, error: Error) {
        self.fault.borrow_mut().get_or_insert(error);
    }

    /// An error that says what the command did, with this copy's last output.
    pub fn blame(&self, copy: usize, what: impl Display) -> Error {
        let output = self.copies.borrow()[copy].as_ref().map(Process::output).unwrap_or_default();
        let lines: Vec<&str> = output.trim_end().lines().collect();
        let shown = |line: &&str| format!("\n    {}", line.chars().take(200).collect::<String>());
        let last: String = lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().map(shown).collect();
        let output =
            if last.is_empty() { "It printed nothing.".into() } else { format!("Its last output:{last}") };
        Error::new(format!("the command {what}.\n{output}"))
    }

    /// Whether this copy has ended by itself.
    pub fn has_ended(&self, copy: usize) -> bool {
        self.copies.borrow_mut()[copy].as_mut().is_some_and(Process::has_ended)
    }

    pub fn delay_replies(&self, delay: Time) {
        self.relay.as_ref().expect("the rig has a relay").delay.set(delay);
    }

    pub fn kill_redis(&self) {
        self.relay.iter().for_each(Relay::stop);
        self.redis.borrow_mut().process.kill();
    }

    pub fn kill(&self, copy: usize) {
        if let Some(mut process) = self.copies.borrow_mut()[copy].take() {
            process.kill();
        }
    }
}
