//! A table with a request, or a count of requests, in each row. Twitter's and Meta's cache traces are such tables.

use super::access_log::{host_name, request_line, split_url};
use super::action::Action;
use super::cells::Cells;
use super::clock::NO_TIME;
use super::columns::{COUNT_HOLDS, Columns, OPERATION_HOLDS};
use super::commands::operation;
use super::entry::{Entries, Format, fingerprint};
use super::number::{Notation, is_number};
use super::table::{TIME_HOLDS, TOO_WIDE, TWITTER_WIDTH, Table};
use super::text::{Fault, JOINED, Text};
use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::traffic::{ReadOptions, Unused};

const NO_COUNT: Fault = Fault::Skip("its count is no whole number");
const NO_OPERATION: Fault = Fault::Skip("its operation is none like get, set or delete");
const NO_DURATION: Fault = Fault::Skip("its duration is no number");
const NO_KEY: Fault = Fault::Skip("it has no key");
const NO_REQUEST: Fault = Fault::Unused("row(s) about something else than a request");
const OTHER_FIELDS: Fault =
    Fault::Refuse("its #Fields are not those at the start; split the file at this line");
const DIRECTIVES: [&str; 7] =
    ["#Version:", "#Fields:", "#Software:", "#Start-Date:", "#End-Date:", "#Date:", "#Remark:"];
/// So many rows within a second are more likely to have the wrong column for their time.
const TOO_MANY_FOR_A_SECOND: u64 = 1000;

#[derive(Clone)]
pub(super) struct Rows {
    table: Table,
    columns: Columns,
    cells: Cells,
    counts: Notation,
    /// How the column `took` writes its numbers, and whether the times that it is taken from are whole seconds.
    amounts: Notation,
    has_whole_seconds: bool,
    is_twitter: bool,
    /// Whether the user or a known layout has named the column of times.
    is_time_sure: bool,
    unused: Unused,
}

impl Rows {
    pub fn new(mut table: Table, text: &Text<'_>, options: &ReadOptions) -> Result<Rows> {
        let (columns, is_twitter) = (Columns::of(&table, text, options)?, table.is_twitter());
        let (unused, is_time_sure) =
            (columns.unused(&table), options.time.is_some() || is_twitter || table.layout.is_some());
        if is_twitter {
            (table.format, table.width, table.clock.unit) =
                ("a Twitter cache trace", TWITTER_WIDTH, Some(secs(1)));
        } else if table.called(&["op_time", "key", "op", "op_count"]).count() == 4 {
            table.format = "a Meta kvcache trace";
        }
        table.check_unit(text)?;
        table.clock.needs_seconds = columns.count.is_none();
        // A count has no decimals, so a mark that could mean either stands between thousands.
        let has_points =
            columns.count.is_some_and(|count| table.column(count).any(|cell| cell.contains(&b'.')));
        let either = if has_points { Notation::COMMA } else { Notation::POINT };
        let counts =
            Notation::of(columns.count.iter().flat_map(|count| table.column(*count)), b';').unwrap_or(either);
        let amounts = Notation::of(columns.took.iter().flat_map(|took| table.column(*took)), table.separator)
            .map_err(|cause| text.error_at(table.first_line, cause))?;
        let has_whole_seconds =
            table.timed_column(table.time).iter().all(|(at, _)| *at == at.floor_to(secs(1)));
        Ok(Rows {
            table,
            columns,
            cells: Cells::default(),
            counts,
            amounts,
            has_whole_seconds,
            is_twitter,
            is_time_sure,
            unused,
        })
    }

    /// A W3C log repeats its directives each time that the server starts, and its fields may have changed by then.
    fn directive(&self, line: &[u8]) -> Fault {
        let Some(fields) = line.strip_prefix(b"#Fields:") else { return Fault::Ignore };
        let fields = String::from_utf8_lossy(fields).to_lowercase();
        if fields.split_whitespace().eq(&self.table.names) { Fault::Ignore } else { OTHER_FIELDS }
    }
}

impl Format for Rows {
    fn name(&self) -> String {
        format!("{} ({})", self.table.format, self.columns.describe(&self.table))
    }

    fn shows_refills(&self) -> bool {
        self.columns.ttl.is_some()
    }

    fn has_counts(&self) -> bool {
        self.columns.count.is_some()
    }

    fn hides_writes(&self) -> bool {
        self.columns.operation.is_none() && !self.columns.has_request_lines
    }

    fn option_for(&self, cause: &'static str) -> Option<(&'static str, &'static str)> {
        match Fault::Skip(cause) {
            NO_TIME => Some(("time_column", TIME_HOLDS)),
            NO_KEY => Some(("key_column", "has the keys")),
            NO_OPERATION => Some(("operation_column", OPERATION_HOLDS)),
            NO_COUNT => Some(("count_column", COUNT_HOLDS)),
            _ => None,
        }
    }

    fn doubt(&self, lines: u64, span: Time) -> Option<String> {
        let column = self.table.label(self.table.time);
        (!self.is_time_sure && lines >= TOO_MANY_FOR_A_SECOND && span <= secs(1)).then(|| {
            format!("is required, since {column} puts all {lines} rows within one second; name it if that is right, or another")
        })
    }

    fn unused(&self) -> Unused {
        self.unused.clone()
    }

    fn read(&mut self, line: &[u8], entries: &mut Entries) -> Result<Time, Fault> {
        if line.starts_with(b"#") && DIRECTIVES.iter().any(|name| line.starts_with(name.as_bytes())) {
            return Err(self.directive(line));
        }
        let Rows { table, columns, cells, .. } = self;
        cells.split(line, table.separator)?;
        // Twitter's keys may hold commas, and are not quoted.
        let extra = cells.len().saturating_sub(table.width);
        if extra > 0 && !self.is_twitter {
            return Err(TOO_WIDE);
        }
        // These are the two sizes of a first record, and no parts of a key.
        if extra >= 4 && is_number(cells.get(line, 2)) && is_number(cells.get(line, 3)) {
            return Err(JOINED);
        }
        if columns.only.iter().any(|(column, value)| cells.get(line, *column) != value.as_bytes()) {
            // Any row has a metric, and a time and a value or else what describes it.
            return Err(if cells.len() < 3 { Fault::Skip("it is cut off") } else { NO_REQUEST });
        }
        let mut at = table.time_of(line, cells)?;
        let mut key = cells.across(line, columns.key, columns.key + extra);
        let cell = |column: Option<usize>| column.map(|column| cells.get(line, column + extra));
        let (mut action, mut host) = (Action::Read, cell(columns.host));
        if key.is_empty() {
            return Err(NO_KEY);
        } else if let Some(layout) = table.layout {
            if layout.no_key.is_some_and(|word| word.as_bytes() == key) {
                return Err(NO_REQUEST);
            }
            if let Some(took) = cell(columns.took) {
                let took =
                    self.amounts.read_all(took).and_then(|took| took.times(ms(1))).ok_or(NO_DURATION)?;
                // A time in whole seconds must stay one, so that a replay spreads it.
                at = at - if self.has_whole_seconds { (took + ms(500)).floor_to(secs(1)) } else { took };
            }
            let (own_host, target) = split_url(key);
            (host, key) = (host.or(Some(own_host)), target);
        }
        if columns.has_request_lines {
            let Some(request) = request_line(key, &mut entries.unused) else { return Ok(at) };
            (action, key) = request;
        } else if let Some(name) = cell(columns.operation) {
            match operation(name).ok_or(NO_OPERATION)? {
                Ok(named) => action = named,
                Err(what) => {
                    entries.unused.add_named(what, name);
                    return Ok(at);
                }
            }
        }
        if matches!(action, Action::Read) {
            action = action.answered(cell(columns.status).unwrap_or_default());
        } else {
            let ttl = cell(columns.ttl).and_then(|ttl| Notation::POINT.read_all(ttl)?.times(secs(1)));
            action = action.with_ttl(ttl.filter(|ttl| *ttl > Time::ZERO));
        }
        let count =
            match cell(columns.count).map(|count| self.counts.read_all(count).map(|count| count.value())) {
                None => 1,
                Some(Some(count)) if count.fract() == 0.0 => count as u32,
                Some(_) => return Err(NO_COUNT),
            };
        let entry = match (host, cell(columns.query).filter(|query| !matches!(*query, b"" | b"-"))) {
            (None, None) => entries.push(at, &[key], 0, action),
            (host, query) => {
                let (host, mark) =
                    (host_name(host.unwrap_or_default()), &b"?"[..usize::from(query.is_some())]);
                entries.push(at, &[&host, key, mark, query.unwrap_or_default()], 0, action)
            }
        };
        (entry.client, entry.count) = (cell(columns.client).map_or(0, fingerprint), count);
        Ok(at)
    }
}
