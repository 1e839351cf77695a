//! Measurements, taken as a run goes and in memory that does not grow with its requests.

mod alarms;
mod blame;
mod cpu;
mod dashboard;
mod figures;
mod incident;
mod level;
mod log;
mod origin;
mod reasons;
mod record;
mod recorder;
mod recovery;
mod requests;
mod served;
mod tally;
mod timeline;
mod watchman;

pub(crate) use dashboard::mismatch;
pub use figures::{Figures, Run};
pub use incident::Incident;
pub(crate) use incident::{Excess, RECOVERED_AFTER};
pub(crate) use level::Level;
pub(crate) use log::{Answer, RequestLog};
pub(crate) use origin::Origin;
pub(crate) use reasons::Reason;
pub(super) use reasons::Room;
pub(crate) use record::Resource;
pub(crate) use recorder::Watch;
pub(super) use recorder::{Recorder, Totals};
pub(crate) use served::Outcome;
pub(super) use served::{Ending, PageRead, PlainHits, Served, Staleness};
pub use timeline::{Bucket, Mark, Timeline};
