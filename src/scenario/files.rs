//! How a scenario gets the content of the files that it names, without opening them itself.

use super::observed::{Observation, Observed};
use crate::error::{Error, Result};
use crate::traffic::{Capture, Rates, ReadOptions, Trace};
use jiff::civil::DateTime;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Turns files into plain data. The layer `capture` is one, and `lib.rs` gives it to every new scenario.
pub(crate) trait Reader: Send + Sync {
    fn trace(&self, path: &Path, options: ReadOptions) -> Result<Arc<Trace>>;
    fn rates(&self, path: &Path, options: ReadOptions) -> Result<Arc<Rates>>;
    /// A trace or rates, whichever the file holds.
    fn capture(&self, path: &Path, options: &ReadOptions) -> Result<Capture>;
    /// `started` is when the traffic's own file starts, and `cores` are the database's.
    fn incident(
        &self,
        observed: &Observed,
        options: ReadOptions,
        started: Option<DateTime>,
        cores: u32,
    ) -> Result<Observation>;
    /// The files that it has read for a scenario.
    fn paths(&self) -> Vec<PathBuf>;
}

/// The reader of a scenario and all its copies, if this build has one. It is no part of a scenario's value, so all are equal.
#[derive(Clone)]
pub(crate) struct Files(pub Option<Arc<dyn Reader>>);

impl Files {
    /// The reader, or an error about the file that it is wanted for.
    pub fn reader(&self, path: &Path) -> Result<&dyn Reader> {
        let missing = "cannot be read without the cargo feature `capture` of stampede-sim; turn it on";
        self.0.as_deref().ok_or_else(|| Error::in_file(path, missing))
    }
}

impl PartialEq for Files {
    fn eq(&self, _: &Files) -> bool {
        true
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Files")
    }
}
