//! Replacing one result by another, whole.

use super::Folder;
use super::list::{self, LIST, Listed, checksum};
use crate::error::{Error, Result};
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Deref;
use std::path::Path;

const STAGING: &str = ".stampede-unfinished";

/// A result that is being written. Nothing in its [`Folder`] changes until [`commit`](Staged::commit).
#[derive(Debug)]
pub struct Staged {
    folder: Folder,
    _lock: Option<File>,
}

impl Folder {
    /// Begins a result. It first waits for any other that is being written here, and tidies up after one that was killed.
    pub fn stage(&self) -> Result<Staged> {
        // Some file systems cannot lock a folder. That matters only to two commands that save to it at once.
        let lock = File::open(&self.path).ok().filter(|folder| folder.lock().is_ok());
        let staging = self.path.join(STAGING);
        if staging.join(LIST).exists() {
            self.move_in(&staging).map_err(|cause| self.cannot_save(&cause))?;
        }
        _ = fs::remove_dir_all(&staging);
        fs::create_dir(&staging).map_err(|cause| self.cannot_save(&cause))?;
        Ok(Staged { folder: Folder { staging: Some(staging), ..self.clone() }, _lock: lock })
    }

    /// Puts a whole result in place. It only renames and removes, and may be repeated if it is cut short.
    fn move_in(&self, staging: &Path) -> io::Result<()> {
        let Some(new) = list::read(staging) else { return Ok(()) };
        let old = list::read(&self.path);
        if old.is_none() {
            keep_aside(&self.path.join(LIST))?;
        }
        let ours: Vec<Listed> =
            old.into_iter().flatten().filter(|old| old.is_intact_in(&self.path)).collect();
        for listed in new.iter().filter(|listed| staging.join(&listed.file).exists()) {
            let target = self.path.join(&listed.file);
            let is_spare = ours.iter().any(|our| our.file == listed.file) || listed.is_intact_in(&self.path);
            if !is_spare || self.target(&listed.file).is_err() {
                keep_aside(&target)?;
            }
            fs::rename(staging.join(&listed.file), target)?;
        }
        for leftover in ours.iter().filter(|our| new.iter().all(|listed| listed.file != our.file)) {
            if self.target(&leftover.file).is_ok() {
                fs::remove_file(self.path.join(&leftover.file))?;
            }
        }
        fs::rename(staging.join(LIST), self.path.join(LIST))
    }

    fn cannot_save(&self, cause: &io::Error) -> Error {
        Error::in_file(&self.path, format!("cannot save the result: {cause}"))
    }
}

impl Staged {
    /// Puts the result of `verb` in place of its earlier one, and of any that has a CSV file of the same name.
    ///
    /// A file in the way that we did not write, or that has changed since, is kept under another name, and a line on
    /// standard error says so.
    pub fn commit(self, verb: &str) -> Result<()> {
        let written = self.written(verb).map_err(|cause| self.cannot_save(&cause))?;
        let is_written = |old: &Listed| written.iter().any(|new| new.file == old.file);
        let (overwritten, mut list): (Vec<_>, Vec<_>) =
            list::read(&self.path).into_iter().flatten().partition(is_written);
        // Most verbs write incidents.csv, so it is the latest one's, as resolved.toml is.
        let is_main = |old: &Listed| old.file.ends_with(".csv") && old.file != "incidents.csv";
        let is_replaced =
            |other: &str| other == verb || overwritten.iter().any(|old| old.verb == other && is_main(old));
        list.retain(|old| {
            (!is_replaced(&old.verb) || self.target(&old.file).is_err()) && old.is_intact_in(&self.path)
        });
        list.extend(written);
        // The list comes last, so it also marks the result as whole.
        self.write_csv(LIST, |csv| list::write(&list, csv))?;
        self.move_in(self.written_to()).map_err(|cause| self.cannot_save(&cause))
    }

    fn written(&self, verb: &str) -> io::Result<Vec<Listed>> {
        let mut written = Vec::new();
        for entry in fs::read_dir(self.written_to())? {
            let entry = entry?;
            let (file, checksum) = (entry.file_name().display().to_string(), checksum(&entry.path())?);
            written.push(Listed { verb: verb.into(), file, checksum });
        }
        written.sort_by(|one, other| one.file.cmp(&other.file));
        Ok(written)
    }
}

impl Deref for Staged {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // A whole result that could not be moved in stays, for the next one to finish.
        if !self.written_to().join(LIST).exists() {
            _ = fs::remove_dir_all(self.written_to());
        }
    }
}

/// Renames `report.html`, if it is there, to the first free name like `report.kept-1.html`.
fn keep_aside(path: &Path) -> io::Result<()> {
    let is_taken = |path: &Path| fs::symlink_metadata(path).is_ok();
    let extension = path.extension().unwrap_or_default().display();
    let mut names = (1u64..).map(|number| path.with_extension(format!("kept-{number}.{extension}")));
    if let Some(kept) = names.find(|name| !is_taken(name)).filter(|_| is_taken(path)) {
        fs::rename(path, &kept)?;
        let (path, kept) = (path.display(), kept.display());
        _ = writeln!(io::stderr(), "{path} may hold your own work, so it is kept as {kept}.");
    }
    Ok(())
}
