//! What the columns of a table hold, besides the time.

use super::access_log::is_address;
use super::head::words;
use super::number::is_number;
use super::table::Table;
use super::text::Text;
use super::unit::{self, is_amount};
use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::traffic::{ReadOptions, Unused};
use rustc_hash::{FxHashMap, FxHashSet};

const USE_CURVE: &str =
    "holds the values of a graph, not requests with their keys; use `curve`, or name its `key_column`";

/// Ours, nginx's and the W3C's. The first that a table has is its key, whatever else it has.
const SURE_KEYS: [&str; 5] = ["key", "cache_key", "request_uri", "request", "cs-uri-stem"];
/// One of these is the key if no other column has such a word in its name.
const LIKELY_KEYS: [&str; 9] =
    ["key", "cachekey", "url", "uri", "path", "target", "item", "object", "obj_id"];
const OPERATIONS: [&str; 9] =
    ["op", "operation", "command", "cmd", "method", "verb", "request_method", "http_method", "cs-method"];
const COUNTS: [&str; 7] = ["count", "requests", "hits", "reads", "request_count", "op_count", "num_requests"];
pub(super) const VALUES: [&str; 2] = ["value", "rate"];
const STATUSES: [&str; 5] = ["status", "status_code", "http_status", "response", "sc-status"];
const HOSTS: [&str; 5] = ["http_host", "vhost", "x-host-header", "cs(host)", "cs-host"];
const QUERIES: [&str; 3] = ["args", "query_string", "cs-uri-query"];
/// No dashboard has its points closer together.
const FINEST_GRAPH: Time = ms(400);

/// The columns of a table of requests.
#[derive(Clone, Default)]
pub(super) struct Columns {
    pub key: usize,
    /// Whether the keys are like `GET /a HTTP/1.1`.
    pub has_request_lines: bool,
    pub host: Option<usize>,
    pub query: Option<usize>,
    pub status: Option<usize>,
    pub operation: Option<usize>,
    pub count: Option<usize>,
    pub client: Option<usize>,
    pub ttl: Option<usize>,
    /// As a [`Layout`](super::layouts::Layout) has them.
    pub only: Vec<(usize, &'static str)>,
    pub took: Option<usize>,
}

impl Columns {
    pub fn of(table: &Table, text: &Text<'_>, options: &ReadOptions) -> Result<Columns> {
        if table.is_twitter() {
            return Ok(Columns {
                key: 1,
                operation: Some(5),
                client: Some(4),
                ttl: Some(6),
                ..Columns::default()
            });
        }
        let stated = |key, wanted: &Option<String>| match wanted {
            Some(wanted) if wanted.eq_ignore_ascii_case("none") => Ok(Some(None)),
            wanted => wanted.as_ref().map(|wanted| table.find(key, wanted, text).map(Some)).transpose(),
        };
        let the_one = |key, what, candidates: Vec<usize>| match candidates[..] {
            [] | [_] => Ok(candidates.first().copied()),
            _ => Err(table.ask(key, what, text)),
        };
        let layout = table.layout;
        let stated_key =
            stated("key_column", &options.key)?.flatten().or_else(|| first_of(table, layout?.key));
        if stated_key.is_none() && (has_units(table) || (named_key(table).is_none() && is_sampled(table))) {
            return Err(text.error(USE_CURVE));
        }
        let named_key = stated_key.or_else(|| named_key(table));
        let others = || table.others().filter(|column| Some(*column) != named_key);

        let operation = match stated("operation_column", &options.operation)?
            .or(layout.map(|it| first_of(table, it.operation)))
        {
            Some(column) => column,
            None => {
                let mut candidates: Vec<usize> = table.called(&OPERATIONS).collect();
                if candidates.is_empty() && table.others().count() > 1 {
                    candidates.extend(others().filter(|column| table.has_operations(*column)));
                }
                the_one("operation_column", OPERATION_HOLDS, candidates)?
            }
        };
        let stated_count = stated("count_column", &options.count)?.or(layout.map(|_| None));
        let counts = || table.called(&COUNTS).filter(|column| Some(*column) != named_key).collect();
        let count = stated_count.map_or_else(|| the_one("count_column", COUNT_HOLDS, counts()), Ok)?;
        let (status, ttl) = (
            first_of(table, layout.map_or(&STATUSES, |it| it.status)),
            first_of(table, &["ttl"]).filter(|_| layout.is_none()),
        );
        let rest: Vec<usize> =
            others().filter(|column| ![operation, count, status, ttl].contains(&Some(*column))).collect();
        let only = rest.first().copied().filter(|_| rest.len() == 1);
        let key = named_key.or(only).ok_or_else(|| table.ask("key_column", "has the keys", text))?;

        let numbers = rest.iter().filter(|column| **column != key && table.mostly(**column, is_number));
        let could_count = |column: &usize| {
            words(table.name(*column)).any(|word| COUNTS.contains(&word)) || is_summed(table, key)
        };
        if stated_count.is_none() && count.is_none() && numbers.clone().any(could_count) {
            return Err(table.ask("count_column", COUNT_HOLDS, text));
        }

        let is_url = table.mostly(key, |cell| cell.starts_with(b"/"));
        let has_request_lines = table.mostly(key, |cell| memchr::memmem::find(cell, b" HTTP/").is_some());
        let has_query = has_request_lines || table.column(key).any(|cell| cell.contains(&b'?'));
        // Outside nginx, `host` is as often the client or the server that wrote the line.
        let is_nginx = ["request", "request_uri"].contains(&table.name(key));
        let host = first_of(table, &HOSTS).or(first_of(table, &["host", "server_name"]).filter(|_| is_nginx));
        Ok(Columns {
            key,
            has_request_lines,
            host: host.filter(|host| (is_url || has_request_lines) && !table.mostly(*host, is_address)),
            query: first_of(table, &QUERIES).filter(|_| is_url && !has_query && !is_nginx),
            status,
            operation,
            count,
            client: first_of(table, &["client", "client_id"]),
            ttl,
            only: layout
                .iter()
                .flat_map(|it| it.only)
                .filter_map(|(name, value)| Some((first_of(table, &[name])?, *value)))
                .collect(),
            took: layout.and_then(|it| first_of(table, &[it.took?])),
        })
    }

    /// What a table of no known layout has besides these.
    pub fn unused(&self, table: &Table) -> Unused {
        let Columns { host, query, status, operation, count, client, ttl, .. } = *self;
        let used = [Some(self.key), host, query, status, operation, count, client, ttl];
        let mut unused = table.unused();
        for column in table.others().filter(|column| !used.contains(&Some(*column))) {
            if table.layout.is_none() && !table.is_twitter() && table.column(column).next().is_some() {
                unused.add_named("other column(s)", table.name(column).as_bytes());
            }
        }
        unused
    }

    /// Such as ``time `ts`, key `path` ``.
    pub fn describe(&self, table: &Table) -> String {
        let roles = [
            ("time", Some(table.time)),
            ("key", Some(self.key)),
            ("query", self.query),
            ("host", self.host),
            ("operation", self.operation),
            ("count", self.count),
            ("status", self.status),
        ];
        let named =
            roles.into_iter().filter_map(|(role, column)| Some(format!("{role} {}", table.label(column?))));
        named.collect::<Vec<_>>().join(", ")
    }
}

pub(super) const OPERATION_HOLDS: &str = "has the operations, or `none`";
pub(super) const COUNT_HOLDS: &str = "says how many requests a row stands for, or `none`";

fn first_of(table: &Table, names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| table.called(&[name]).next())
}

fn named_key(table: &Table) -> Option<usize> {
    let sure = first_of(table, &SURE_KEYS)
        .filter(|key| table.name(*key) != "request" || !table.mostly(*key, is_number));
    sure.or_else(|| {
        let key = first_of(table, &LIKELY_KEYS)
            .or(first_of(table, &["id"]).filter(|_| table.others().count() == 1))?;
        let is_rival =
            |other| other != key && words(table.name(other)).any(|word| LIKELY_KEYS.contains(&word));
        let is_size = |other| words(table.name(other)).any(|word| ["size", "bytes"].contains(&word));
        (!table.others().any(|other| is_rival(other) && !is_size(other))).then_some(key)
    })
}

/// Whether some column says, in its cells or its name, that it holds rates.
fn has_units(table: &Table) -> bool {
    table.others().any(|column| {
        table.mostly(column, unit::is_rate)
            || (table.mostly(column, is_amount) && unit::period_in_name(table.name(column)).is_some())
    })
}

fn has_only_amounts(table: &Table) -> bool {
    table.others().all(|column| table.mostly(column, is_amount) || table.column(column).next().is_none())
}

/// Whether a table of numbers has its rows as far apart as a graph's points are.
fn is_sampled(table: &Table) -> bool {
    let mut times: Vec<Time> = table.timed_column(table.time).into_iter().map(|(at, _)| at).collect();
    times.sort();
    has_only_amounts(table)
        && times.len() > 1
        && times.array_windows().all(|[one, next]| *next - *one >= FINEST_GRAPH)
}

/// Whether the rows look like sums by time and key: some key has a row at nearly every time, and none has two.
fn is_summed(table: &Table, key: usize) -> bool {
    let rows = table.timed_column(key);
    let (times, pairs): (FxHashSet<Time>, FxHashSet<(Time, &[u8])>) =
        rows.iter().map(|row| (row.0, *row)).unzip();
    let mut rows_by_key = FxHashMap::<&[u8], usize>::default();
    rows.iter().for_each(|(_, key)| *rows_by_key.entry(key).or_default() += 1);
    let is_coarse = times.len() < rows.len() || times.iter().all(|at| *at == at.floor_to(secs(1)));
    is_coarse
        && rows.len() > 3
        && pairs.len() == rows.len()
        && rows_by_key.values().any(|rows| 5 * rows >= 4 * times.len())
}

pub(super) fn is_surely_requests(table: &Table) -> bool {
    table.is_twitter()
        || table.layout.is_some()
        || (first_of(table, &SURE_KEYS).is_some() && !has_units(table))
}

/// Whether to read a table as a graph, where the user has not said if it is one. A wrong choice ends in a question,
/// since a graph needs a unit and a trace needs a key.
pub(super) fn is_graph(table: &Table, options: &ReadOptions) -> bool {
    if options.key.is_some() || table.is_twitter() || table.layout.is_some() {
        return false;
    }
    let has_values = has_only_amounts(table) || table.called(&VALUES).next().is_some();
    options.series.is_some()
        || options.unit.is_some()
        || has_units(table)
        || (named_key(table).is_none() && has_values)
}
