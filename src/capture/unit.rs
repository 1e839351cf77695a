//! What the values of a graph measure, as its cells or its legend say.

use super::number::Notation;
use crate::engine::{Time, mins, secs};

const NO_DATA: [&str; 7] = ["", "-", "null", "nan", "n/a", "undefined", "no data"];
const REQUESTS: [&str; 14] =
    ["", "r", "req", "reqs", "request", "requests", "op", "ops", "c", "q", "rd", "reads", "hits", "queries"];

/// What the cells of a series say that they measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// As `1.2K req/s` does.
    PerSecond,
    /// As `90 ops/min` does.
    PerMinute,
    /// From 0 to 1, so `85%` is 0.85.
    Share,
    /// A time, so `1.2 s` is 1200.
    Milliseconds,
}

impl Measure {
    /// Of a word such as `req/s` or `rpm`.
    fn of_rate(word: &str) -> Option<Measure> {
        let (what, per) =
            word.split_once('/').or_else(|| word.rsplit_once('p').filter(|(what, _)| !what.is_empty()))?;
        REQUESTS.contains(&what).then_some(())?;
        match per {
            "s" | "sec" | "second" if word != "ops" => Some(Measure::PerSecond),
            "m" | "min" | "minute" => Some(Measure::PerMinute),
            _ => None,
        }
    }

    /// The time that a rate counts requests in.
    pub(super) fn period(self) -> Option<Time> {
        match self {
            Measure::PerSecond => Some(secs(1)),
            Measure::PerMinute => Some(mins(1)),
            Measure::Share | Measure::Milliseconds => None,
        }
    }
}

/// The time that a series counts requests in, if its name is a PromQL query or ends in a unit.
pub(super) fn period_in_name(name: &str) -> Option<Time> {
    // The values of labels say nothing about the query.
    let query: String = name.split(['{', '}']).step_by(2).collect();
    if query.contains("rate(") || query.contains("increase(") {
        let window =
            || query.split_once('[')?.1.split_once(']')?.0.parse().ok().filter(|it| *it > Time::ZERO);
        let period = if query.contains("rate(") { Some(secs(1)) } else { window() };
        return period.filter(|_| !query.contains(['*', '/']) && !query.contains("histogram_quantile"));
    }
    let plain = query.replace('_', " ").replace("-per-", "/").replace(" per ", "/");
    Measure::of_rate(plain.trim_end_matches([')', ']', ' ']).rsplit([' ', '(', '[']).next()?)?.period()
}

pub(super) fn is_missing(cell: &[u8]) -> bool {
    NO_DATA.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell))
}

/// The number in a cell such as `>10 s`, which a dashboard shows for all that is beyond its scale.
pub(super) fn without_bound(cell: &[u8]) -> &[u8] {
    let signs = [">=", "<=", ">", "<", "≥", "≤"];
    signs.iter().find_map(|sign| cell.strip_prefix(sign.as_bytes())).map_or(cell, <[u8]>::trim_ascii_start)
}

/// A value such as `1200`, `1.2K req/s`, `85%` or `40 ms`.
pub(super) fn amount(cell: &[u8], notation: Notation) -> Option<(f64, Option<Measure>)> {
    let (number, rest) = notation.read(cell)?;
    let (value, rest) = (number.value(), str::from_utf8(rest).ok()?.trim());
    let in_ms = [("µs", 1e-3), ("ms", 1.0), ("s", 1e3), ("min", 6e4), ("mins", 6e4)];
    if let Some((_, factor)) = in_ms.iter().find(|(sign, _)| *sign == rest) {
        return Some((value * factor, Some(Measure::Milliseconds)));
    } else if rest == "%" {
        return Some((value / 100.0, Some(Measure::Share)));
    }
    let prefixes = [("K", 1e3), ("k", 1e3), ("Mil", 1e6), ("M", 1e6), ("", 1.0)];
    let (rest, factor) =
        prefixes.iter().find_map(|(sign, factor)| Some((rest.strip_prefix(sign)?, factor)))?;
    let word = rest.trim().to_lowercase();
    let measure = if REQUESTS.contains(&word.as_str()) { None } else { Some(Measure::of_rate(&word)?) };
    Some((value * factor, measure))
}

fn in_any_notation(cell: &[u8]) -> Option<(f64, Option<Measure>)> {
    amount(cell, Notation::POINT).or_else(|| amount(cell, Notation::COMMA))
}

/// Whether a series could have this cell.
pub(super) fn is_amount(cell: &[u8]) -> bool {
    is_missing(cell) || in_any_notation(cell.strip_prefix(b"-").unwrap_or(without_bound(cell))).is_some()
}

pub(super) fn is_rate(cell: &[u8]) -> bool {
    in_any_notation(cell).is_some_and(|(_, measure)| measure.and_then(Measure::period).is_some())
}
