//! The named values of a custom strategy, which overrides, sweeps and searches can change.

use crate::engine::Time;
use crate::error::{Error, Result};
use crate::schema::{Bound, FileValue, KeyInfo, Kind};
use std::fmt;
use std::ops::RangeInclusive;
use toml::Value;

/// Declares the parameters of a [tunable](super::Contender::tunable) strategy, and gives the value in force for each.
///
/// A name has lower-case letters, digits and `_`, and may not be that of a [part](crate::strategy::Parts).
/// A value outside its range is refused, as for any key of a scenario.
#[derive(Debug)]
pub struct Parameters<'a> {
    in_force: &'a [Parameter],
    declared: Vec<Parameter>,
}

impl<'a> Parameters<'a> {
    /// Calls `make` with these values in force, and gives what it made and what it declared.
    pub(super) fn declared_by<T>(
        in_force: &'a [Parameter],
        make: impl FnOnce(&mut Parameters<'a>) -> T,
    ) -> (T, Vec<Parameter>) {
        let mut parameters = Parameters { in_force, declared: Vec::new() };
        (make(&mut parameters), parameters.declared)
    }

    /// A parameter that is a number, such as a factor.
    pub fn number(&mut self, name: &'static str, default: f64, range: RangeInclusive<f64>) -> f64 {
        self.declare(name, Kind::Number, default, range)
    }

    /// A parameter that is a whole number, such as the most tries.
    pub fn count(&mut self, name: &'static str, default: u32, range: RangeInclusive<u32>) -> u32 {
        self.declare(name, Kind::Count, default, range) as u32
    }

    /// A parameter that is a time, such as a pause.
    pub fn time<T: Into<Time>>(&mut self, name: &'static str, default: T, range: RangeInclusive<T>) -> Time {
        let (least, most) = range.into_inner();
        Time::from_secs(self.declare(name, Kind::Time, default.into(), least.into()..=most.into()))
    }

    fn declare<T: Bound>(
        &mut self,
        name: &'static str,
        kind: Kind,
        default: T,
        range: RangeInclusive<T>,
    ) -> f64 {
        let stated = self.in_force.iter().find(|other| other.name() == name);
        let value = stated.map_or(default.number(), Parameter::value);
        self.declared.push(Parameter { key: KeyInfo::new(name, kind, &[], None).range(range), value });
        value
    }
}

/// One parameter of a custom strategy. It prints as its value does in an override: `10ms`.
#[derive(Clone, Debug)]
pub struct Parameter {
    key: KeyInfo,
    value: f64,
}

impl Parameter {
    /// Its name, such as `first_pause`.
    pub fn name(&self) -> &'static str {
        self.key.name
    }

    /// The value in force. A time is in seconds.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The values that it may take. Times are in seconds.
    pub fn range(&self) -> RangeInclusive<f64> {
        self.key.range.clone().expect("a parameter is declared with a range")
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.key.kind
    }

    /// The same parameter with another value.
    pub(crate) fn at(&self, value: f64) -> Parameter {
        Parameter { value, ..self.clone() }
    }

    /// The same parameter with the value of an override, if that is of its type and in its range.
    pub(super) fn read(&self, value: Value) -> Result<Parameter> {
        let read = self.at(match self.key.kind {
            Kind::Time => Time::read(value, &self.key)?.as_secs(),
            Kind::Count => u32::read(value, &self.key)?.into(),
            _ => f64::read(value, &self.key)?,
        });
        read.check().map(|()| read)
    }

    pub(super) fn written(&self) -> Value {
        match self.key.kind {
            Kind::Time => self.to_string().into(),
            Kind::Count => (self.value as i64).into(),
            _ => self.value.into(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let range = self.range();
        if range.is_empty() || !(range.end() - range.start()).is_finite() {
            return Err(Error::new("needs a finite range, with the lower end first"));
        }
        match self.key.kind {
            Kind::Time => self.key.admit(Time::from_secs(self.value)),
            _ => self.key.admit(self.value),
        }
    }
}

impl PartialEq for Parameter {
    fn eq(&self, other: &Parameter) -> bool {
        (self.name(), self.value) == (other.name(), other.value)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key.kind {
            Kind::Time => Time::from_secs(self.value).fmt(f),
            _ => self.value.fmt(f),
        }
    }
}
