//! What an application does on a read: the trait, the parts and the presets.

mod builtin;
mod cache;
mod code;
mod early;
mod futures;
mod host;
mod key;
mod parts;
mod presets;
mod read;
mod request;
mod rules;
mod span;
mod value;

pub use builtin::Builtin;
pub use cache::Cache;
pub use code::Strategy;
pub(crate) use code::{Code, Job};
pub use early::Early;
pub(crate) use host::{Command, Facts, Host, Reply, Sent, Wait, Woken};
pub use key::Key;
pub use parts::{
    Delta, LocalExpiry, LocalInvalidation, Lock, Losers, OnError, OnLeaderError, OnWaitLimit, Parts, PollFor,
    ReadKind, Ready, Refresh, Rounding, TtlFrom,
};
pub use presets::Preset;
pub use read::Read;
pub use request::Request;
pub(crate) use rules::{Rules, Tiers};
pub use span::Span;
pub use value::{Failure, Found, Value};
