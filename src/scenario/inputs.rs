//! The trace, rate file and observed series that a scenario names.

use super::{At, Class, ClassKind, Curve, Scenario, Traffic};
use crate::engine::{Time, ms};
use crate::error::{Error, Result};
use crate::traffic::{ReadOptions, Skipped, Trace, Zipf};
use std::path::{Path, PathBuf};

impl Scenario {
    /// The files that it, or any changed copy of it, has read traffic from.
    pub fn input_files(&self) -> Vec<PathBuf> {
        self.traffic.files.0.as_ref().map(|reader| reader.paths()).unwrap_or_default()
    }

    /// The lines of its file that could not be read, if it has one.
    pub fn skipped(&self) -> Option<Skipped> {
        let Traffic { recording, rates, .. } = &self.traffic;
        recording.as_ref().map(|trace| trace.skipped()).or(rates.as_ref().map(|rates| rates.skipped))
    }

    /// The recorded requests of the class or page with this number, if they are replayed. The main class is 0.
    pub(crate) fn recording_of(&self, kind: usize) -> Option<&Trace> {
        match kind.checked_sub(1) {
            None => self.traffic.recording.as_deref(),
            Some(class) => self.traffic.absent_reads_for(self.classes.get(class)?),
        }
    }

    /// A copy that names its traffic file from `folder`, so that both can be committed and moved together.
    pub(crate) fn saved_in(&self, folder: &Path) -> Scenario {
        let mut copy = self.clone();
        if let Traffic { trace: Some(path), .. } | Traffic { curve: Some(Curve::File(path)), .. } =
            &mut copy.traffic
        {
            *path = relative(path, folder).unwrap_or_else(|| path.clone());
        }
        if let Some(observed) = &mut copy.observed {
            observed.file = relative(&observed.file, folder).unwrap_or_else(|| observed.file.clone());
        }
        copy
    }

    /// Reads the file that it names, and lets an unstated `duration` be that file's length.
    pub(super) fn read_inputs(&mut self) -> Result<()> {
        let traffic = &mut self.traffic;
        let options = ReadOptions {
            time: traffic.time_column.clone(),
            key: traffic.key_column.clone(),
            operation: traffic.operation_column.clone(),
            count: traffic.count_column.clone(),
            ..ReadOptions::default()
        };
        if let Some(path) = &mut traffic.trace {
            let (include, exclude) = (traffic.include.clone(), traffic.exclude.clone());
            let options = ReadOptions { include, exclude, ..options.clone() };
            traffic.recording = Some(traffic.files.reader(path)?.trace(&pin(path)?, options)?);
        }
        if let Some(Curve::File(path)) = &mut traffic.curve {
            let options =
                ReadOptions { unit: traffic.curve_unit, series: traffic.curve_column.clone(), ..options };
            traffic.rates = Some(traffic.files.reader(path)?.rates(&pin(path)?, options)?);
        }
        if self.classes.iter().all(|class| class.kind != ClassKind::Absent && class.name != ABSENT) {
            self.classes.extend(traffic.absent_class());
        }
        if self.duration == Time::ZERO {
            self.duration = traffic.own_length().unwrap_or_default();
        }
        self.read_observed()?;
        let (started, duration) = (self.started(), self.duration);
        for (index, event) in self.events.iter_mut().enumerate() {
            if let At::Clock(time) = event.at {
                let at = time.within(started, duration);
                event.at = at.map_err(|cause| Error::about(format!("event.{}.at", index + 1), cause))?.into();
            }
        }
        Ok(())
    }

    fn read_observed(&mut self) -> Result<()> {
        let Some(observed) = self.observed.as_mut().filter(|it| it.file != Path::new("")) else {
            return Ok(());
        };
        let Traffic { curve, time_column, rates, files, .. } = &self.traffic;
        let path = pin(&mut observed.file)?;
        let time = time_column.clone().filter(|_| *curve == Some(Curve::File(path.clone())));
        let (options, started) =
            (ReadOptions { time, ..ReadOptions::default() }, rates.as_ref().and_then(|rates| rates.started));
        let incident = files.reader(&path)?.incident(observed, options, started, self.db.cores)?;
        if self.duration == Time::ZERO {
            self.duration = incident.end();
        }
        if incident.start >= self.duration || incident.end() <= Time::ZERO {
            let cause = "has no time in common with the run; export it and the traffic in one time zone";
            return Err(Error::about("observed.file", cause));
        }
        observed.incident = Some(incident.into());
        Ok(())
    }

    /// As `read_inputs`, for a changed copy of `old`. A duration that was the file's length follows it.
    pub(super) fn take_inputs_from(&mut self, old: &Scenario, states_duration: bool) -> Result<()> {
        let (new, was) = (&mut self.traffic, &old.traffic);
        new.files = was.files.clone();
        if new.rps.is_none() && new.clients.is_none() && new.curve.is_none() {
            // It may come from no file.
            new.recording.clone_from(&was.recording);
        }
        let replayed = self.classes.iter().position(|class| was.absent_reads_for(class).is_some());
        let replayed = replayed.map(|place| (place, self.classes.remove(place)));
        let others = self.classes.len();
        self.read_inputs()?;
        // The class of absent keys follows the trace in its size, and keeps its place and whatever else was set for it.
        if let Some((place, class)) = replayed.filter(|_| self.classes.len() > others) {
            let Class { rps, keys, zipf, .. } = self.classes.remove(others);
            self.classes.insert(place, Class { rps, keys, zipf, ..class });
        }
        if !states_duration && was.own_length() == Some(old.duration) && !was.looped {
            self.duration = self.traffic.own_length().unwrap_or(self.duration);
        }
        Ok(())
    }
}

/// Makes a path hold from any folder, so that a scenario can be saved anywhere.
fn pin(path: &mut PathBuf) -> Result<PathBuf> {
    if path != Path::new("-") {
        *path = std::path::absolute(&path).map_err(|cause| Error::in_file(path, cause))?;
    }
    Ok(path.clone())
}

/// Links among the folders are followed first, since `..` leads out of a link's target.
fn relative(file: &Path, folder: &Path) -> Option<PathBuf> {
    let way = pathdiff::diff_paths(file.parent()?.canonicalize().ok()?, folder.canonicalize().ok()?)?;
    Some(way.join(file.file_name()?).to_str()?.replace(std::path::MAIN_SEPARATOR, "/").into())
}

const ABSENT: &str = "absent";

impl Class {
    /// The requests of a trace that were answered with "no such key", as a class of their own.
    pub(crate) fn absent_in(trace: &Trace, length: Time) -> Option<Class> {
        let absent = trace.absent.as_ref()?;
        let Zipf { keys, exponent: zipf, .. } = absent.plain_zipf().clone();
        let rps = absent.reads() as f64 / length.as_secs();
        // Names that never repeat imply any number of keys.
        Some(Class {
            name: ABSENT.into(),
            kind: ClassKind::Absent,
            rps,
            keys: keys.min(1_000_000).max(absent.reads_by_rank().len() as u32),
            zipf,
            ..Class::default()
        })
    }
}

impl Traffic {
    fn absent_class(&self) -> Option<Class> {
        Class::absent_in(self.recording.as_ref()?, self.own_length()?)
    }

    /// The trace's reads of absent keys, if this class stands for them. One with a rate or keys of its own does not.
    fn absent_reads_for(&self, class: &Class) -> Option<&Trace> {
        let (reads, own) = (self.recording.as_ref()?.absent.as_deref()?, self.absent_class()?);
        ((&class.name, class.kind, class.rps, class.keys) == (&own.name, own.kind, own.rps, own.keys))
            .then_some(reads)
    }

    fn own_length(&self) -> Option<Time> {
        // A speed that is out of range must get its own error, not one about the duration.
        let speed = Some(self.speed).filter(|speed| Traffic::SPEEDS.contains(speed)).unwrap_or(1.0);
        let replayed = self.recording.as_ref().map(|trace| trace.length().scaled(1.0 / speed).max(ms(1)));
        replayed.or(self.rates.as_ref().map(|rates| rates.length()))
    }
}
