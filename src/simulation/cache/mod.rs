//! Caches: the keys of any cache, and Redis as a server that can be slow, down or full.

mod journal;
mod keyspace;
mod room;
mod server;
mod shards;
mod sweep;
mod table;
mod unseen;

pub(super) use keyspace::{Editor, Keyspace};
pub(super) use server::{Delivery, Order, Server};
pub(super) use shards::Shards;
pub(super) use sweep::{Sweep, after_write};
