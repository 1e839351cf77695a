//! The files of a journal on disk.
//!
//! Each process appends to a file of its own, `<fingerprint>-<random>.part`. Nothing is locked and no file
//! has two writers, so a network file system will do. A finished sweep is sorted into `<fingerprint>.runs`.

use super::record::Format;
use crate::error::Error;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

pub(super) struct Files {
    pub folder: PathBuf,
    pub format: Format,
    /// How many runs the sweep has.
    pub slots: u64,
}

impl Files {
    /// Skips what is torn or damaged. The sorted file comes last, in case a part has just moved into it.
    pub fn each_record(
        &self,
        parts: &[PathBuf],
        mut visit: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut record, slots) = (vec![0; self.format.size], self.slots);
        for path in parts.iter().chain([&self.sorted()]) {
            let Some(mut file) = unless_gone(File::open(path))?.map(BufReader::new) else { continue };
            while unless_gone(file.read_exact(&mut record))?.is_some() {
                if let Some(slot) = self.format.slot_of(&record).filter(|slot| *slot < slots) {
                    visit(slot, &record)?;
                }
            }
        }
        Ok(())
    }

    pub fn sorted(&self) -> PathBuf {
        self.folder.join(format!("{:016x}.runs", self.format.fingerprint))
    }

    fn part_prefix(&self) -> String {
        format!("{:016x}-", self.format.fingerprint)
    }

    pub fn parts(&self) -> io::Result<Vec<PathBuf>> {
        let is_own = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            name.to_str().is_some_and(|name| name.starts_with(&self.part_prefix()) && name.ends_with(".part"))
        };
        let entries = fs::read_dir(&self.folder)?.filter(|entry| entry.as_ref().map_or(true, is_own));
        entries.map(|entry| Ok(entry?.path())).collect()
    }

    pub fn new_part(&self, options: &mut fs::OpenOptions) -> io::Result<(File, PathBuf)> {
        // Each `RandomState` has keys of its own, from the operating system's random numbers.
        let random = RandomState::new().hash_one(std::process::id());
        let path = self.folder.join(format!("{}{random:016x}.part", self.part_prefix()));
        Ok((options.create_new(true).open(&path)?, path))
    }

    /// Makes `merged` the sorted file, and removes the parts that it was made of.
    pub fn replace(&self, parts: &[PathBuf], merged: &Path) -> io::Result<()> {
        unless_gone(fs::rename(merged, self.sorted()))?;
        parts.iter().try_for_each(|part| unless_gone(fs::remove_file(part)).map(drop))
    }

    pub fn fault(&self, cause: io::Error) -> Error {
        Error::in_file(&self.folder, format!("cannot keep the sweep's journal: {cause}"))
    }
}

/// Another process may finish the same sweep and clear its parts away, and any file may end mid-record.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => Ok(None),
        other => other.map(Some),
    }
}
