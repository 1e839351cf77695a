//! Where a sweep's runs are kept: in memory, or on disk so that it can be resumed and shared between processes.

use super::digest::fingerprint;
use super::files::Files;
use super::record::Format;
use super::{Grid, Shard};
use crate::analysis::Control;
use crate::error::{Error, Result};
use crate::simulation::Run;
use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many records are read at a time.
const CHUNK: u64 = 128;

trait Medium: Read + Write + Seek + Send {}

impl<T: Read + Write + Seek + Send> Medium for T {}

/// A grid's runs, kept in a folder as they finish. Memory does not grow with their number.
///
/// It takes up only runs of the same scenario, axes and simulator. Runs of a custom strategy must come
/// from the same executable too. Its fields cannot be seen, so put any that is set at run time in its name.
pub struct Journal<'a> {
    pub(super) grid: Cow<'a, Grid>,
    format: Format,
    /// `None` if the runs are kept in memory.
    files: Option<Files>,
    /// A bit for each slot that the files hold.
    done: Vec<u64>,
    /// The records in the order of their slots. It is whole once the journal is finished.
    sorted: Mutex<Box<dyn Medium>>,
}

impl<'a> Journal<'a> {
    pub(super) fn in_memory(grid: &'a Grid) -> Journal<'a> {
        Journal {
            grid: Cow::Borrowed(grid),
            format: Format::new(grid, 0),
            files: None,
            done: vec![0; grid.run_count().div_ceil(64) as usize],
            sorted: Mutex::new(Box::new(Cursor::new(Vec::new()))),
        }
    }

    /// Creates `folder` if need be, and finds the runs of `grid` that it holds.
    pub fn open(grid: &'a Grid, folder: impl Into<PathBuf>) -> Result<Journal<'a>> {
        let format = Format::new(grid, fingerprint(grid.scenario(), grid.identity())?);
        let files = Files { folder: folder.into(), format, slots: grid.run_count() };
        fs::create_dir_all(&files.folder).map_err(|cause| files.fault(cause))?;
        let mut journal = Journal { format, files: Some(files), ..Journal::in_memory(grid) };
        journal.take_stock()?;
        Ok(journal)
    }

    /// How many runs it held when it was opened, or when its last shard ended.
    pub fn finished(&self) -> u64 {
        self.done.iter().map(|bits| u64::from(bits.count_ones())).sum()
    }

    /// Does those runs of one shard that are missing, and says how many that were.
    pub fn run_shard(&mut self, shard: Shard, control: &Control) -> Result<u64> {
        let ran = self.run_missing(shard, control)?;
        self.take_stock()?;
        Ok(ran)
    }

    /// With all its runs done and sorted.
    pub(super) fn completed(self, control: &Control) -> Result<Journal<'static>> {
        self.run_missing(Shard::WHOLE, control)?;
        if let Some(files) = &self.files {
            self.sort(files).map_err(|cause| files.fault(cause))?;
        }
        let Journal { grid, format, files, done, sorted } = self;
        Ok(Journal { grid: Cow::Owned(grid.into_owned()), format, files, done, sorted })
    }

    fn run_missing(&self, shard: Shard, control: &Control) -> Result<u64> {
        let due = |slot: u64| shard.has(slot) && self.done[slot as usize / 64] & (1 << (slot % 64)) == 0;
        let count = (0..self.grid.run_count()).filter(|slot| due(*slot)).count() as u64;
        if count == 0 {
            return Ok(0);
        }
        let part = self.files.as_ref().map(|files| files.new_part(File::options().append(true)));
        let part = part.transpose().map_err(|cause| self.fault(cause))?;
        let keep = |slot, run: &Run| {
            let record = self.format.encode(slot, run);
            // On disk it is one unbuffered append for each run, which a kill cannot undo.
            let kept = match part.as_ref() {
                Some((file, _)) => (&*file).write_all(&record),
                None => self.put(slot, &record),
            };
            kept.map_err(|cause| self.fault(cause))
        };
        self.grid.perform(due, keep, control).map(|()| count)
    }

    fn take_stock(&mut self) -> Result<()> {
        let Some(files) = &self.files else { return Ok(()) };
        self.done.fill(0);
        let mark = |slot: u64, _: &[u8]| {
            self.done[slot as usize / 64] |= 1 << (slot % 64);
            Ok(())
        };
        files.parts().and_then(|parts| files.each_record(&parts, mark)).map_err(|cause| files.fault(cause))
    }

    /// Merges the parts into the sorted file, and opens that. Until it is whole it is one more part.
    fn sort(&self, files: &Files) -> io::Result<()> {
        let parts = files.parts()?;
        if parts.is_empty() {
            *self.at(0)? = Box::new(File::open(files.sorted())?);
            return Ok(());
        }
        let (file, path) = files.new_part(File::options().read(true).write(true))?;
        *self.at(0)? = Box::new(file.try_clone()?);
        files.each_record(&parts, |slot, record| self.put(slot, record))?;
        file.sync_all()?;
        files.replace(&parts, &path)
    }

    /// The sorted records, wound to this slot.
    fn at(&self, slot: u64) -> io::Result<MutexGuard<'_, Box<dyn Medium>>> {
        let mut sorted = self.sorted.lock().unwrap_or_else(PoisonError::into_inner);
        sorted.seek(SeekFrom::Start(slot * self.format.size as u64))?;
        Ok(sorted)
    }

    fn put(&self, slot: u64, record: &[u8]) -> io::Result<()> {
        self.at(slot)?.write_all(record)
    }

    /// What `decode` makes of the record of each slot.
    pub(super) fn read<T>(
        &self,
        slots: Range<u64>,
        decode: fn(&[u8]) -> T,
    ) -> impl Iterator<Item = Result<T>> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::new(format!("cannot read the sweep's journal ({cause}); run the same command again"))
        };
        slots.clone().step_by(CHUNK as usize).flat_map(move |start| {
            let mut bytes = vec![0; CHUNK.min(slots.end - start) as usize * self.format.size];
            if let Err(cause) = self.at(start).and_then(|mut medium| medium.read_exact(&mut bytes)) {
                return vec![Err(damaged(&cause))];
            }
            let whole = |(slot, record): (u64, &[u8])| match self.format.slot_of(record) {
                Some(own) if own == slot => Ok(decode(record)),
                _ => Err(damaged(&"a run is missing")),
            };
            (start..).zip(bytes.chunks(self.format.size)).map(whole).collect()
        })
    }

    fn fault(&self, cause: io::Error) -> Error {
        match &self.files {
            Some(files) => files.fault(cause),
            None => Error::new(cause),
        }
    }
}
