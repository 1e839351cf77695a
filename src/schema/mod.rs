//! How scenario keys are declared. One declaration gives a key its field, type, default, range and meaning.
//! Reading, writing, validation, `--set`, sweeps and the reference page all follow it.

mod declare;
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only `explore` lists the keys"))]
mod key;
mod table;
mod values;
mod words;

pub(crate) use declare::{keys, kinds, spelled_as_text, words};
pub(crate) use key::{Bound, KeyInfo, Kind, plain_key, plain_word};
pub(crate) use table::{Detail, Field, FileValue, Keys, check_keys, plain_table, take_keys, write_keys};
pub(crate) use words::{read_word, text_of, words_of};

use crate::engine::{Time, days};

pub(crate) const LONGEST_RUN: Time = days(366);
pub(crate) const LONGEST_LIFE: Time = days(3660);
pub(crate) const MOST_RPS: f64 = 1e8;
pub(crate) const MOST_INSTANCES: u32 = 100_000;
/// Of cores, connections, workers and locks.
pub(crate) const MOST_OF_A_RESOURCE: u32 = 10_000_000;
