//! The files that a scenario and all its changed copies have read, so that each is read once.

use super::graph::Graph;
use crate::error::Result;
use crate::scenario::{Observation, Observed, Reader};
use crate::traffic::{Capture, Rates, ReadOptions, Trace};
use jiff::civil::DateTime;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(crate) struct FileCache(Mutex<Contents>);

/// Each file's content, with the options that it was read with.
type Known<T> = Vec<(PathBuf, ReadOptions, Arc<T>)>;

#[derive(Default)]
struct Contents {
    traces: Known<Trace>,
    rates: Known<Rates>,
    graphs: Known<Graph>,
}

impl FileCache {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reader for FileCache {
    fn trace(&self, path: &Path, options: ReadOptions) -> Result<Arc<Trace>> {
        once(&mut self.contents().traces, path, options, Trace::read_with)
    }

    fn rates(&self, path: &Path, options: ReadOptions) -> Result<Arc<Rates>> {
        once(&mut self.contents().rates, path, options, Rates::read)
    }

    fn capture(&self, path: &Path, options: &ReadOptions) -> Result<Capture> {
        Capture::read(path, options)
    }

    fn incident(
        &self,
        observed: &Observed,
        options: ReadOptions,
        started: Option<DateTime>,
        cores: u32,
    ) -> Result<Observation> {
        let graph = once(&mut self.contents().graphs, &observed.file, options, Graph::read)?;
        observed.read(&graph, started, cores)
    }

    fn paths(&self) -> Vec<PathBuf> {
        let Contents { traces, rates, graphs } = &*self.contents();
        let paths = traces.iter().map(|it| &it.0).chain(rates.iter().map(|it| &it.0));
        paths.chain(graphs.iter().map(|it| &it.0)).cloned().collect()
    }
}

fn once<'a, T>(
    known: &mut Known<T>,
    path: &'a Path,
    options: ReadOptions,
    read: fn(&'a Path, &ReadOptions) -> Result<T>,
) -> Result<Arc<T>> {
    if let Some((_, _, content)) = known.iter().find(|it| it.0 == path && it.1 == options) {
        return Ok(content.clone());
    }
    let content = Arc::new(read(path, &options)?);
    known.push((path.into(), options, content.clone()));
    Ok(content)
}
