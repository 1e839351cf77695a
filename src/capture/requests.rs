//! From the lines of a file to a trace.

use super::action::Action;
use super::entry::{Entries, Entry, Format};
use super::span::{Span, usual_step};
use super::text::{Fault, Tally, Text, about_option, tolerate};
use crate::capture::loads::Changes;
use crate::capture::patterns::{Filter, Shapes};
use crate::engine::{Streams, Time, days, micros, secs, uniform};
use crate::error::Result;
use crate::traffic::Origin;
use crate::traffic::ReadOptions;
use crate::traffic::{Collector, Placed};
use crate::traffic::{MOST_KEYS, Skipped, Trace, Unused};

const FURTHEST: Time = days(366);
const MOST_REQUESTS: u64 = 1_000_000_000;
const TOO_MANY: &str = "a trace may have a billion requests and 200 million keys at most";
/// Requests are taken so many at a time, so that the memory misses on their keys overlap.
const BATCH: usize = 128;

/// The times of those of the first lines that are in this format.
fn head_times(format: &impl Format, text: &Text<'_>) -> Vec<Time> {
    let (mut format, mut entries) = (format.clone(), Entries::default());
    text.head().iter().filter_map(|(_, line)| format.read(line, &mut entries).ok()).collect()
}

/// How many of the first lines are in this format.
pub(super) fn lines_known(format: &impl Format, text: &Text<'_>) -> usize {
    let (mut format, mut entries) = (format.clone(), Entries::default());
    text.head()
        .iter()
        .filter(|(_, line)| matches!(format.read(line, &mut entries), Ok(_) | Err(Fault::Unused(_))))
        .count()
}

pub(super) fn read(
    mut format: impl Format,
    mut text: Text<'_>,
    first_line: u64,
    options: &ReadOptions,
) -> Result<Trace> {
    let mut times = head_times(&format, &text);
    times.sort();
    let mut typical = times.get(times.len() / 2).copied();
    let (mut entries, mut span) = (Entries::default(), Span::default());
    let mut intake = Intake {
        filter: Filter::new(&options.include, &options.exclude),
        cache: format.shows_refills().then(Default::default),
        counted: format.has_counts().then(Vec::new),
        ..Intake::default()
    };
    let mut first_idle = None;
    let Tally { good, mut skipped, unused } = text.read_lines(first_line, |(number, line)| {
        let before = (entries.list.len(), entries.names.len());
        let at = format.read(line, &mut entries)?;
        let typical = *typical.get_or_insert(at);
        if !(typical - FURTHEST..typical + FURTHEST).contains(&at) {
            entries.list.truncate(before.0);
            entries.names.truncate(before.1);
            return Err(Fault::Skip("its time is more than a year from that of the first lines"));
        }
        span.cover(at, number);
        if entries.list.len() == before.0 {
            first_idle.get_or_insert(number);
        }
        if entries.list.len() < BATCH || intake.take(&mut entries) {
            Ok(())
        } else {
            Err(Fault::Refuse(TOO_MANY))
        }
    })?;
    if !intake.take(&mut entries) {
        return Err(text.error(TOO_MANY));
    }
    if let Err(error) = tolerate(text.path(), skipped, good) {
        let Some((key, holds)) = skipped.first.and_then(|(_, cause)| format.option_for(cause)) else {
            return Err(error);
        };
        let line = skipped.first.map_or(0, |(line, _)| line);
        let message = format!("must say which column {holds}; in line {line}, {}", error.message());
        return Err(about_option(key, text.path(), message));
    }
    let (unreadable, span) = (skipped.lines, span.finish(&mut skipped));
    if let Some(doubt) = span.and_then(|(first, last)| format.doubt(good, last - first)) {
        return Err(about_option("time_column", text.path(), doubt));
    }
    let unused = entries.unused.and(unused).and(format.unused());
    let instead = what_else(&unused, first_idle, skipped);
    let origin = Origin {
        format: format.name(),
        skipped,
        unused,
        hides_writes: format.hides_writes(),
        ..Origin::default()
    };
    let trace = span.and_then(|(first, last)| {
        if skipped.lines > unreadable {
            intake.collector.retain(|record| (first.floor_to(micros(1))..=last).contains(&record.at));
        }
        intake.finish((first, last), origin)
    });
    let filtered = if filters_keys(options) { " of the keys that are included" } else { "" };
    trace.ok_or_else(|| {
        text.error(format!("was read as {}, and has no reads{filtered}{instead}", format.name()))
    })
}

/// What a file with no reads holds in their place, as the end of a sentence.
fn what_else(unused: &Unused, first_idle: Option<u64>, skipped: Skipped) -> String {
    let kinds = unused.0.iter().map(|kind| {
        format!(
            "; it has {} {}",
            kind.count,
            kind.what.replace("(s)", if kind.count == 1 { "" } else { "s" })
        )
    });
    let idle = first_idle.map(|line| format!("; line {line} is the first that neither reads nor writes"));
    let unreadable = skipped.first.map(|(line, cause)| format!("; line {line} was skipped, since {cause}"));
    kinds.chain(idle).chain(unreadable).collect()
}

/// What is known of a key before the classes are.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Wanted,
    Absent,
    Excluded,
}

#[derive(Default)]
struct Intake {
    collector: Collector,
    filter: Filter,
    /// By the number of the key.
    kinds: Vec<Kind>,
    /// What else is kept of a capture of the cache itself.
    cache: Option<(Shapes, Changes)>,
    /// Rows with a count, each with its key's number. They wait until it is known how much time a row covers.
    counted: Option<Vec<(Entry, u32)>>,
    requests: u64,
}

impl Intake {
    /// Says whether the trace is still within its limits.
    fn take(&mut self, entries: &mut Entries) -> bool {
        entries.list.iter().for_each(|entry| self.collector.prefetch(entry.key));
        let mut name_start = 0;
        for entry in &entries.list {
            let key = self.collector.number(entry.key);
            if key as usize == self.kinds.len() {
                self.note_new_key(&entries.names[name_start..entry.name_end], entry.action);
            }
            if let Some((shapes, _)) = &mut self.cache
                && !matches!(entry.action, Action::Read | Action::ReadAbsent)
            {
                shapes.note_change(key, &entries.names[name_start..entry.name_end]);
            }
            name_start = entry.name_end;
            self.requests += u64::from(entry.count);
            match &mut self.counted {
                Some(counted) => counted.push((*entry, key)),
                None => self.add(entry.at, entry, key),
            }
        }
        entries.clear();
        self.requests <= MOST_REQUESTS && self.collector.keys() <= MOST_KEYS as usize
    }

    fn note_new_key(&mut self, name: &[u8], action: Action) {
        let kind = match action {
            _ if !self.filter.takes(name) => Kind::Excluded,
            Action::ReadAbsent => Kind::Absent,
            _ => Kind::Wanted,
        };
        self.kinds.push(kind);
        if let Some((shapes, _)) = &mut self.cache {
            shapes.push(name, kind == Kind::Wanted);
        }
    }

    #[inline]
    fn add(&mut self, at: Time, entry: &Entry, key: u32) {
        let is_read = matches!(entry.action, Action::Read | Action::ReadAbsent);
        if self.cache.as_mut().is_none_or(|(_, changes)| changes.follow(at, entry.client, key, entry.action))
        {
            self.collector.add(at, key, !is_read);
        }
    }

    /// Spreads the requests of each row over the time until the next row, and gives the span with that time.
    fn spread_counts(&mut self, (first, last): (Time, Time)) -> (Time, Time) {
        let mut counted = self.counted.take().unwrap_or_default();
        counted.retain(|(entry, _)| (first..=last).contains(&entry.at));
        // Every replay spreads the requests of whole seconds in its own way.
        let step = usual_step(counted.iter().map(|(entry, _)| entry.at)).filter(|step| *step != secs(1));
        let width = step.map_or(Time::ZERO, |step| step - Time::TICK);
        for (entry, key) in counted {
            let mut rng = Streams::new(entry.key, 0).branch(entry.at.as_nanos() as u64).rng();
            (0..entry.count).for_each(|_| self.add(entry.at + width.scaled(uniform(&mut rng)), &entry, key));
        }
        (first, last + width)
    }

    fn finish(mut self, span: (Time, Time), mut origin: Origin) -> Option<Trace> {
        let span = self.spread_counts(span);
        let Intake { mut collector, kinds, filter, cache, .. } = self;
        collector.close();
        let is_cache = cache.is_some();
        let class_of =
            cache.map(|(shapes, changes)| changes.study(&mut collector, shapes, &filter, span, &mut origin));
        let place = |key: u32| match kinds[key as usize] {
            Kind::Wanted => {
                class_of.as_ref().map_or(Some(0), |of| of(key)).map_or(Placed::LeftOut, Placed::InClass)
            }
            Kind::Absent => Placed::Absent,
            Kind::Excluded => Placed::LeftOut,
        };
        let requests = collector.len();
        let mut trace = collector.finish(span, place, origin)?;
        let (unread, reads) = (
            trace.all_writes - trace.writes(),
            trace.reads() + trace.absent.as_ref().map_or(0, |it| it.reads()),
        );
        trace.origin.unused.add(unread, "write(s) to keys that nobody reads");
        // The study of a cache has counted these by their role.
        if !is_cache {
            trace
                .origin
                .unused
                .add(requests - reads - trace.all_writes, "request(s) for keys that you excluded");
        }
        Some(trace)
    }
}

pub(super) fn filters_keys(options: &ReadOptions) -> bool {
    !(options.include.is_empty() && options.exclude.is_empty())
}
