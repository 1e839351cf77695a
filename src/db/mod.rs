//! The database: a pool for each app instance, perhaps a pooler that they share, and the server's cores.

mod connections;
mod pool;
mod rate_limit;
mod server;

pub(crate) use server::{Database, Ending, Hardware, Load, Timer};
