//! The user's own traffic, read from files. A file's content says what it is; its name does not matter.
//!
//! A known format is read by its own layout. In any other table a column is taken only if it is the one candidate or
//! the user names it. The shape of the data may raise a question, but never answers one.

mod access_log;
mod action;
mod cache;
mod cells;
mod clock;
mod columns;
mod commands;
mod date;
mod entry;
mod file;
mod gatling;
mod graph;
mod head;
mod json;
mod layouts;
mod loads;
mod monitor;
mod number;
mod observed;
mod patterns;
mod prefix;
mod quotes;
mod rates;
mod requests;
mod rows;
mod span;
mod table;
mod text;
mod unit;

pub(crate) use cache::FileCache;
pub use graph::{Graph, Samples};
pub use unit::Measure;
