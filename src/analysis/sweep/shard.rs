//! A share of a sweep's runs, for one process.

use crate::error::{Error, Result};
use std::str::FromStr;

/// One of several equal shares of a sweep's runs: `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u64,
    of: u64,
}

impl Shard {
    pub(super) const WHOLE: Shard = Shard { number: 1, of: 1 };

    /// Share `number`, counted from 1, `of` so many.
    pub fn new(number: u64, of: u64) -> Result<Shard> {
        if !(1..=of).contains(&number) {
            return Err(Error::new(format!("shards count from 1 to N, so there is no shard {number}/{of}")));
        }
        Ok(Shard { number, of })
    }

    pub(super) fn has(self, slot: u64) -> bool {
        slot % self.of == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shard> {
        let numbers = || {
            let (number, of) = text.split_once('/')?;
            number.trim().parse().ok().zip(of.trim().parse().ok())
        };
        let (number, of) = numbers().ok_or(Error::new("expected I/N, such as 2/8"))?;
        Shard::new(number, of)
    }
}
