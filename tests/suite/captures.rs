//! Traffic files for the tests: seeded requests, and each format's way of writing them.

use crate::common::{Place, overrides};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Zipf};
use stampede_sim::analysis::fit;
use stampede_sim::report::Report;
use stampede_sim::traffic::{ReadOptions, Trace};
use stampede_sim::{Preset, Result, Scenario};
use std::path::PathBuf;

/// 2024-01-31 23:59:00 UTC, so that a few minutes cross into another hour, day and month.
pub const EPOCH: i64 = 1_706_745_540;

#[derive(Clone, Copy)]
pub struct Request {
    pub micros: i64,
    pub key: u32,
    pub is_write: bool,
}

impl Request {
    pub fn stamp(&self) -> String {
        format!("{}.{:06}", EPOCH + self.micros / 1_000_000, self.micros % 1_000_000)
    }

    pub fn date(&self, spelling: &str) -> String {
        jiff::Timestamp::from_microsecond(EPOCH * 1_000_000 + self.micros)
            .unwrap()
            .strftime(spelling)
            .to_string()
    }

    pub fn either(&self, read: &'static str, write: &'static str) -> &'static str {
        if self.is_write { write } else { read }
    }

    pub fn monitor(&self) -> String {
        format!(
            r#"{} [0 10.9.8.7:5123] "{}" "/secret/{}""#,
            self.stamp(),
            self.either("GET", "del"),
            self.key
        )
    }

    pub fn access_log(&self) -> String {
        let (date, method) = (self.date("%d/%b/%Y:%H:%M:%S +0000"), self.either("GET", "PUT"));
        format!(r#"10.9.8.7 - - [{date}] "{method} /secret/{} HTTP/1.1" 200 512 "-" "curl/8""#, self.key)
    }

    pub fn twitter(&self) -> String {
        format!("{},/secret/{},9,100,3,{},0", self.micros / 1_000_000, self.key, self.either("get", "delete"))
    }

    pub fn csv(&self) -> String {
        format!("{},/secret/{},{}", self.stamp(), self.key, self.either("read", "write"))
    }
}

pub fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Poisson reads of Zipf keys, at a rate that is asked for every 10 ms, and a share of writes on top.
pub fn requests(
    seconds: i64,
    mut rps: impl FnMut(f64) -> f64,
    keys: u32,
    zipf: f64,
    writes: f64,
) -> Vec<Request> {
    let (mut rng, law, mut all) = (rng(keys.into()), Zipf::new(keys.into(), zipf).unwrap(), Vec::new());
    for slot in 0..seconds * 100 {
        let mean_gap = 1e6 / (rps(slot as f64 / 100.0) * (1.0 + writes));
        let mut at = mean_gap * rng.sample::<f64, _>(Exp1);
        while at < 1e4 {
            let (key, is_write) =
                (rng.sample::<f64, _>(law) as u32, rng.random_bool(writes / (1.0 + writes)));
            all.push(Request { micros: slot * 10_000 + at as i64, key, is_write });
            at += mean_gap * rng.sample::<f64, _>(Exp1);
        }
    }
    all
}

pub fn lines(requests: &[Request], line: impl Fn(&Request) -> String) -> String {
    requests.iter().map(|request| line(request) + "\n").collect()
}

/// A folder with one traffic file, `traffic.txt`.
pub struct Saved(Place);

impl Saved {
    pub fn new(content: impl AsRef<[u8]>) -> Saved {
        Saved(Place::empty().with("traffic.txt", content))
    }

    pub fn path(&self) -> PathBuf {
        self.0.path("traffic.txt")
    }

    /// Writes `shop.toml` beside it, with this `[traffic]` table, a 10 s TTL and a database that never slows.
    pub fn scenario(&self, traffic: &str, changes: &[&str]) -> Result<Scenario> {
        let rest =
            "runs = 2\ncache.ttl = '10s'\ndb = { query = '100ms', cores = 1, cpu_share = 0, pool = 1000 }";
        self.0.write("shop.toml", format!("{rest}\n[traffic]\n{traffic}"));
        Ok(Scenario::read(self.0.path("shop.toml"), &overrides(changes))?.with_strategies([Preset::Naive]))
    }
}

pub fn read(content: impl AsRef<[u8]>) -> Result<Trace> {
    Trace::read(Saved::new(content).path())
}

pub fn named(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    change(&mut options);
    options
}

/// The line that says how a file was read.
pub fn read_as(content: impl AsRef<[u8]>, options: &ReadOptions) -> Result<String> {
    Ok(fit(Saved::new(content).path(), options)?.summary().verdict.remove(0))
}

/// A header, and so many rows.
pub fn rows(header: &str, count: i64, row: impl Fn(i64) -> String) -> String {
    (0..count).fold(format!("{header}\n"), |text, nth| text + &row(nth) + "\n")
}

/// A MONITOR capture of commands, each as a time, a client's port and words.
pub fn monitor(commands: &[(f64, u32, &str)]) -> String {
    let line = |(at, port, words): &(f64, u32, &str)| {
        format!("{:.6} [0 127.0.0.1:{port}] \"{}\"\n", 1.7e9 + at, words.replace(' ', "\" \""))
    };
    commands.iter().map(line).collect()
}

#[track_caller]
pub fn assert_says(line: &str, words: &str) {
    assert!(line.contains(words) && !line.contains("secret") && !line.contains('\n'), "{line}");
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words) && !message.contains("secret"), "{message}");
}
