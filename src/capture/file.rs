//! Tells a file's format from its first lines, and hands it to that format's reader.

use super::access_log::{AccessLog, HaproxyLog, LoadBalancerLog};
use super::gatling::GatlingLog;
use super::graph::Graph;
use super::head::{Row, cell, is_date, names_time, split_head};
use super::monitor::Monitor;
use super::prefix::without_prefix;
use super::requests::{self, filters_keys, lines_known};
use super::rows::Rows;
use super::table::Table;
use super::text::Text;
use super::{columns, json};
use crate::error::Result;
use crate::traffic::{Capture, Rates, ReadOptions, Trace, Unit};
use std::path::Path;

impl Capture {
    /// Reads a trace or a graph, whichever it is. It may be compressed, and `-` is standard input.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Capture> {
        let file = File::open(path.as_ref(), options)?;
        let is_graph = match &file.kind {
            Kind::Table(table) => columns::is_graph(table, options),
            kind => matches!(kind, Kind::Prometheus),
        };
        if is_graph {
            // Prometheus does not repeat the query in its answer. Most are of `rate()`, which is per second.
            let likely = matches!(file.kind, Kind::Prometheus).then_some(Unit::PerSecond);
            Ok(Capture::Rates(Rates::of(&file.graph(options)?, options, likely)?.into()))
        } else {
            Ok(Capture::Trace(file.trace(options)?.into()))
        }
    }
}

impl Trace {
    /// Reads a Redis MONITOR capture, a log of web requests, a published cache trace, or a table of times and keys.
    pub fn read(path: impl AsRef<Path>) -> Result<Trace> {
        Trace::read_with(path, &ReadOptions::default())
    }

    /// As [`read`](Trace::read), with named columns or only some of the keys.
    pub fn read_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Trace> {
        File::open(path.as_ref(), options)?.trace(options)
    }
}

impl Graph {
    /// Reads the data behind a graph: a CSV file as Grafana and CloudWatch export it, or an answer of Prometheus.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Graph> {
        File::open(path.as_ref(), options)?.graph(options)
    }
}

impl Rates {
    /// Reads one series of a [`Graph`] as a rate of requests.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Rates> {
        Rates::of(&Graph::read(path, options)?, options, None)
    }
}

#[derive(Clone, Copy)]
enum Log {
    Monitor,
    Access,
    LoadBalancer,
    Haproxy,
    Gatling,
}

impl Log {
    /// The one that explains most of the first lines, if any explains one.
    fn of(text: &Text<'_>) -> Option<Log> {
        let logs = [
            (lines_known(&Monitor::default(), text), Log::Monitor),
            (lines_known(&AccessLog::default(), text), Log::Access),
            (lines_known(&LoadBalancerLog::default(), text), Log::LoadBalancer),
            (lines_known(&HaproxyLog::default(), text), Log::Haproxy),
            (lines_known(&GatlingLog::default(), text), Log::Gatling),
        ];
        logs.into_iter().filter(|(lines, _)| *lines > 0).max_by_key(|(lines, _)| *lines).map(|(_, log)| log)
    }

    fn read(self, text: Text<'_>, options: &ReadOptions) -> Result<Trace> {
        match self {
            Log::Monitor => requests::read(Monitor::default().primed(&text), text, 1, options),
            Log::Access => requests::read(AccessLog::default(), text, 1, options),
            Log::LoadBalancer => requests::read(LoadBalancerLog::default(), text, 1, options),
            Log::Haproxy => requests::read(HaproxyLog::default(), text, 1, options),
            Log::Gatling => requests::read(GatlingLog::default(), text, 1, options),
        }
    }
}

/// Takes prefixes off for every format, unless they are part of a table: its first column may be a time, or end in a bar.
fn settle_prefixes(text: &mut Text<'_>) {
    let prefixes =
        Vec::from_iter(text.head().iter().map(|(_, line)| &line[..line.len() - without_prefix(line).len()]));
    if prefixes.iter().all(|prefix| prefix.is_empty()) {
        return;
    }
    // A prefix comes before the header too.
    let (is_on_first_line, first) = (!prefixes[0].is_empty(), prefixes[0].trim_ascii_end());
    let may_be_a_column = (!first.contains(&b' ') || first.ends_with(b"|"))
        && split_head(text).is_some_and(|(_, _, times)| times.contains(&0));
    text.drops_prefixes = true;
    // A time in front is the table's own, unless the rest has one too, or at least a header that names one.
    let is_table = |(_, rows, times): (u8, Vec<Row>, Vec<usize>)| {
        let is_timed = |row: &Row| {
            times
                .iter()
                .map(|column| cell(row, *column))
                .any(|it| is_date(it) || names_time(&String::from_utf8_lossy(it).to_lowercase()))
        };
        !may_be_a_column || rows.first().is_some_and(is_timed)
    };
    text.drops_prefixes = json::fields(text).is_some()
        || Log::of(text).is_some()
        || Table::w3c_fields(text).is_some()
        || (is_on_first_line && split_head(text).is_some_and(is_table));
}

enum Kind {
    Log(Log),
    Prometheus,
    Table(Box<Table>),
}

struct File<'a> {
    kind: Kind,
    text: Text<'a>,
}

impl<'a> File<'a> {
    fn open(path: &'a Path, options: &ReadOptions) -> Result<File<'a>> {
        let mut text = json::without_docker(Text::open(path)?)?;
        settle_prefixes(&mut text);
        let kind = if json::is_prometheus(&text) {
            Kind::Prometheus
        } else if json::is_array(&text) {
            return Err(
                text.error("is one JSON array; put each object on a line of its own, as `jq -c '.[]'` does")
            );
        } else if let Some(fields) = json::fields(&text) {
            text = json::as_table(text, fields.clone())?;
            Kind::Table(Table::named("JSON lines", fields, b'\t', &text, options)?.into())
        } else if let Some(log) = Log::of(&text) {
            Kind::Log(log)
        } else if text.head().first().is_some_and(|(_, line)| Monitor::is_greeting(line)) {
            Kind::Log(Log::Monitor)
        } else {
            text.has_quoted_cells = true;
            Kind::Table(Table::of(&text, options)?.into())
        };
        Ok(File { kind, text })
    }

    fn trace(self, options: &ReadOptions) -> Result<Trace> {
        let File { kind, text } = self;
        let names_columns = [&options.time, &options.key, &options.operation, &options.count];
        match kind {
            Kind::Prometheus => {
                Err(text.error("holds the values of a graph, not requests with their keys; use `curve`"))
            }
            _ if options.series.is_some() || options.unit.is_some() => {
                Err(text.error("lists requests, so it has no series and no unit"))
            }
            Kind::Table(table) => {
                let first_line = table.first_line;
                requests::read(Rows::new(*table, &text, options)?, text, first_line, options)
            }
            _ if names_columns.into_iter().any(Option::is_some) => {
                Err(text.error("is a log with a layout of its own, so it has no columns to name"))
            }
            Kind::Log(log) => log.read(text, options),
        }
    }

    fn graph(self, options: &ReadOptions) -> Result<Graph> {
        let File { kind, text } = self;
        match kind {
            _ if filters_keys(options) => Err(text.error("has no keys to include or exclude")),
            Kind::Prometheus => json::prometheus(text),
            Kind::Table(table) if !columns::is_surely_requests(&table) => Graph::of(*table, text, options),
            _ => Err(text.error("lists requests, not rates; use `trace`")),
        }
    }
}
