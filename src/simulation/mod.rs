//! Joins the parts for one scenario, strategy and run. It does no I/O and has no globals.
//!
//! To follow a request, read `model.rs`, then `attempts/` and `reads/`. They work on the parts in `system.rs`.
//! The model is whole without `shortcuts/`, which only hears of its changes and spares it plain hits and futile polls.

mod agenda;
mod attempts;
mod breakers;
mod cache;
mod clients;
mod conclusion;
mod driver;
mod events;
mod fleet;
mod host;
mod measure;
mod model;
mod past;
mod plan;
mod reads;
mod run;
mod shortcuts;
mod store;
mod supervisor;
mod system;
mod warming;
mod write_log;
mod writes;

pub use driver::simulate;
pub(crate) use driver::simulate_valid;
pub(crate) use measure::{
    Answer, Excess, Level, Origin, Outcome, RECOVERED_AFTER, Reason, RequestLog, Resource, Watch, mismatch,
};
pub use measure::{Bucket, Figures, Incident, Mark, Run, Timeline};
pub(crate) use supervisor::{Caller, Pulse};
