//! Threads for one job alone.

use crate::error::{Error, Result};

/// Does a job on new threads. On the shared ones it would wait until every job before it has finished.
pub(crate) fn on_own_threads<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    rayon::ThreadPoolBuilder::new().build().map_err(Error::new)?.install(job)
}
