//! One axis of a sweep: a key, and the values that it takes.

use super::{Setting, Unit, range};
use crate::analysis::to_digits;
use crate::error::{Error, Result};
use crate::scenario::{Override, Scenario, parameter_at};
use crate::schema::Kind;
use std::collections::HashSet;
use std::fmt::{self, Display};
use std::str::FromStr;

/// A key of the scenario and its values: `traffic.rps=1000,5000`, `strategy.jitter=0s..60s:7` or
/// `strategy.beta=0.25..4:5:log`. Paths and values are those of an [`Override`].
#[derive(Clone, Debug, PartialEq)]
pub struct Vary {
    path: String,
    settings: Vec<Setting>,
    /// Its spelling, if it is a range.
    range: Option<String>,
}

pub(super) const MOST_POINTS: usize = 1_000_000;

impl Vary {
    /// These values, in this order. They may be numbers, [`Time`](crate::Time)s or text.
    pub fn list(path: impl Into<String>, values: impl IntoIterator<Item = impl Display>) -> Vary {
        Vary { path: path.into(), settings: values.into_iter().map(Setting::new).collect(), range: None }
    }

    /// `count` evenly spaced values, with both ends. A key that takes whole numbers gets the nearest ones.
    pub fn linear(path: &str, from: impl Display, to: impl Display, count: usize) -> Result<Vary> {
        format!("{path}={from}..{to}:{count}").parse()
    }

    /// As [`linear`](Vary::linear), with each value the same multiple of the one before.
    pub fn log(path: &str, from: impl Display, to: impl Display, count: usize) -> Result<Vary> {
        format!("{path}={from}..{to}:{count}:log").parse()
    }

    /// A few hundred round values, with both ends, for [`breakpoint_with`](crate::analysis::breakpoint_with) to
    /// search among.
    pub fn finely(path: &str, from: impl Display, to: impl Display) -> Result<Vary> {
        let mut vary = Vary::log(path, &from, &to, 400).or_else(|_| Vary::linear(path, &from, &to, 401))?;
        if let (Some(range), [first, between @ .., last]) = (&mut vary.range, &mut vary.settings[..]) {
            let (low, high) = (first.number.min(last.number), first.number.max(last.number));
            for each in between {
                *each = Setting::of(to_digits(each.number, 3).clamp(low, high), each.unit);
            }
            *range = format!("{from}..{to}");
        }
        Ok(vary)
    }

    /// The key.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub(in crate::analysis) fn plain_path(&self) -> String {
        Override::plain_path(&self.path)
    }

    /// Its values.
    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    /// The unit of all its values, or [`Unit::Word`] if they have none in common.
    pub fn unit(&self) -> Unit {
        let units = self.settings.iter().map(|setting| setting.unit);
        units.reduce(|a, b| if a == b { a } else { Unit::Word }).unwrap_or(Unit::Word)
    }

    /// The changes that make each corner of a grid: every word of an axis, and its first and last number.
    /// A grid with over a thousand corners has none.
    pub fn extremes(axes: &[Vary]) -> Vec<Vec<Override>> {
        axes.iter().fold(vec![Vec::new()], |corners, axis| {
            let is_extreme = |(nth, it): &(usize, &Setting)| {
                it.unit == Unit::Word || [0, axis.settings.len() - 1].contains(nth)
            };
            let values: Vec<_> = axis.settings.iter().enumerate().filter(is_extreme).collect();
            if corners.len() * values.len() > 1000 {
                return Vec::new();
            }
            let extend =
                |corner: &Vec<Override>, text| [&corner[..], &[Override::new(&axis.path, text)]].concat();
            corners
                .iter()
                .flat_map(|corner| values.iter().map(move |(_, it)| extend(corner, &it.text)))
                .collect()
        })
    }

    /// Rounds a range's values if its key takes only whole numbers, and refuses a value that comes twice.
    pub(in crate::analysis) fn rounded(mut self, scenario: &Scenario) -> Result<Vary> {
        let of_parameter = parameter_at(scenario, &self.path).map(|parameter| parameter.kind().clone());
        let takes_counts =
            matches!(of_parameter.or_else(|| Scenario::kind_at(&self.path)), Some(Kind::Count));
        let is_whole = |end: Option<&Setting>| {
            end.is_some_and(|end| end.unit == Unit::Number && end.number.fract() == 0.0)
        };
        if self.range.is_some()
            && takes_counts
            && is_whole(self.settings.first())
            && is_whole(self.settings.last())
        {
            self.settings.iter_mut().for_each(|setting| *setting = Setting::new(setting.number.round()));
        }
        if self.range.is_some() {
            self.settings.dedup();
        }
        if self.settings.is_empty() {
            return Err(Error::about(self.path, "needs at least one value"));
        }
        let mut seen = HashSet::new();
        for Setting { text, number, unit } in &self.settings {
            // A float cannot tell large seeds apart.
            let spelling = (*unit == Unit::Word || number.abs() > 9e15).then_some(text);
            if !seen.insert((*unit, number.to_bits(), spelling)) {
                return Err(Error::about(&self.path, format!("has the value `{text}` twice")));
            }
        }
        Ok(self)
    }
}

/// Splits at the commas that are not inside a table, a list or quotes.
fn split_list(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let separates = |sign: char| {
        match sign {
            '"' => quoted = !quoted,
            '{' | '[' if !quoted => depth += 1,
            '}' | ']' if !quoted => depth -= 1,
            _ => {}
        }
        sign == ',' && depth == 0 && !quoted
    };
    text.split(separates).map(str::trim).filter(|value| !value.is_empty()).collect()
}

impl FromStr for Vary {
    type Err = Error;

    fn from_str(text: &str) -> Result<Vary> {
        let usage = "expected PATH=V1,V2,... or PATH=FROM..TO:COUNT, such as traffic.rps=1000,5000";
        let Override { path, value } = text.parse().map_err(|_| Error::new(usage))?;
        if path.is_empty() {
            return Err(Error::new(usage));
        }
        let is_range = |(from, _): &(&str, &str)| Setting::new(from).unit != Unit::Word;
        if let Some((from, rest)) = value.split_once("..").filter(is_range) {
            let settings =
                range::expand(from, rest, MOST_POINTS).map_err(|cause| Error::about(&path, cause))?;
            return Ok(Vary { path, settings, range: Some(value) });
        }
        let values = split_list(&value);
        let is_thousands = |value: &&str| {
            value.starts_with('0') && value.bytes().take_while(u8::is_ascii_digit).count() == 3
        };
        if values.iter().any(is_thousands) {
            return Err(Error::about(path, "commas separate the values, so write 10,000 as 10000"));
        }
        Ok(Vary::list(path, values))
    }
}

/// As `--vary` takes it.
impl Display for Vary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = || self.settings.iter().map(|setting| &*setting.text).collect::<Vec<_>>().join(",");
        write!(f, "{}={}", self.path, self.range.clone().unwrap_or_else(list))
    }
}
