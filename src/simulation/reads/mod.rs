//! Reads of one key each: the first `GET`, and then the strategy's commands and operations.

mod batches;
mod commands;
mod first;
mod in_flight;
mod operations;
mod read;

pub(super) use first::{First, first_read};
pub(super) use in_flight::{Reads, Step};
pub(super) use read::{Owner, Read, Site, Work};
