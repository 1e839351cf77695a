//! An axis with its ends and ticks worked out.

use super::text::{self, fitted_among};
use super::{Axis, Scale};
use crate::analysis::to_digits;
use crate::report::number;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use std::ops::Range;

pub(super) const LABEL_SIZE: u32 = 12;
pub(super) const LABEL_GAP: i32 = 8;
const MOST_TRIED: usize = 16;
/// In pixels.
const LONGEST_LABEL: i32 = 200;
/// On [`Scale::LogFromZero`], the stretch from 0 to 1 is as long as so many powers of ten.
const FIRST_STRETCH: f64 = 0.9;
const DAY: f64 = 86_400.0;
const CLOCK_STEPS: [f64; 25] = [
    0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0,
    300.0, 600.0, 900.0, 1800.0, 3600.0, 7200.0, 21_600.0, 43_200.0,
];

#[derive(Clone)]
pub(super) struct Ruler {
    scale: Scale,
    pub low: f64,
    pub high: f64,
    /// Ticks to prefer to the usual ones, in rising order.
    ticks: Vec<f64>,
}

impl Ruler {
    /// A vertical axis leaves room above its data.
    pub fn new(axis: &Axis, values: impl Iterator<Item = f64>, is_vertical: bool) -> Ruler {
        let scale = axis.scale.clone();
        let shown = values.filter(|value| value.is_finite() && (*value > 0.0 || scale != Scale::Log));
        let (low, high) = shown
            .fold(None, |ends, value| {
                Some(ends.map_or((value, value), |(low, high): (f64, f64)| (low.min(value), high.max(value))))
            })
            .unwrap_or((1.0, 1.0));
        let (low, high) = match (&scale, axis.range) {
            (Scale::Categories(names), _) => (-0.5, names.len() as f64 - 0.5),
            (_, Some(range)) => range,
            (Scale::Log, _) if is_vertical || low == high => (low / 1.3, high * 1.5),
            (Scale::LogFromZero, _) => (0.0, high.max(1.0) * 1.5),
            (Scale::Linear, _) if is_vertical => (low.min(0.0), high * 1.08),
            _ => (low, high),
        };
        Ruler { scale, low, high: if high > low { high } else { low + 1.0 }, ticks: Vec::new() }
    }

    /// On a log scale, labels the values that were tried if they are few and round, such as 15, 30 and 60.
    pub fn with_ticks_at(self, values: impl Iterator<Item = f64>) -> Ruler {
        let mut ticks: Vec<f64> = values.filter(|value| (self.low..=self.high).contains(value)).collect();
        ticks.sort_by(f64::total_cmp);
        ticks.dedup();
        let is_round = |tick: &f64| to_digits(*tick, 3) == *tick;
        if self.scale == Scale::Log && (3..=MOST_TRIED).contains(&ticks.len()) && ticks.iter().all(is_round) {
            return Ruler { ticks, ..self };
        }
        self
    }

    /// The ticks whose labels fit, on an axis that has room for `most` of the widest.
    fn those_that_fit(&self, mut ticks: Vec<f64>, most: usize) -> Vec<f64> {
        let pixels = most as f64 * f64::from(self.label_width() + LABEL_GAP);
        let reach = |tick: &f64| f64::from(text::width(&self.format_ext(tick), LABEL_SIZE) + LABEL_GAP) / 2.0;
        ticks.dedup_by(|next, kept| {
            (self.share(*next) - self.share(*kept)) * pixels < reach(next) + reach(kept)
        });
        ticks
    }

    /// The room that a label needs. Numbers all get the same, so that stacked panels line up.
    pub fn label_width(&self) -> i32 {
        match &self.scale {
            Scale::Categories(names) => {
                names.iter().map(|name| text::width(name, LABEL_SIZE).min(LONGEST_LABEL)).fold(20, i32::max)
            }
            Scale::Labelled(labels) => {
                labels.iter().map(|(_, label)| text::width(label, LABEL_SIZE)).fold(0, i32::max)
            }
            Scale::Clock(_) => text::width(&self.format_ext(&self.low), LABEL_SIZE) + LABEL_GAP,
            _ => 52,
        }
    }

    pub fn is_labelled(&self) -> bool {
        matches!(self.scale, Scale::Labelled(_))
    }

    /// Round times of day.
    fn round_times(&self, zero: f64, most: usize) -> Vec<f64> {
        let least = (self.high - self.low) / most as f64;
        let step = CLOCK_STEPS.into_iter().find(|step| *step >= least).unwrap_or((least / DAY).ceil() * DAY);
        let past_midnight = zero.rem_euclid(DAY);
        let first = ((past_midnight + self.low) / step).ceil() as i64;
        (first..).map(|nth| nth as f64 * step - past_midnight).take_while(|at| *at <= self.high).collect()
    }

    fn stretched(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Log | Scale::Percentile => value.max(f64::MIN_POSITIVE).log10(),
            Scale::LogFromZero if value > 1.0 => FIRST_STRETCH + value.log10(),
            Scale::LogFromZero => FIRST_STRETCH * value,
            _ => value,
        }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let (low, high) = (self.stretched(self.low), self.stretched(self.high));
        ((self.stretched(value) - low) / (high - low)).clamp(0.0, 1.0)
    }

    /// Round numbers from `from` up: powers of ten, and some between them if there is room.
    fn round_logs(&self, from: f64, most: usize) -> Vec<f64> {
        let powers = from.log10().floor() as i32..=self.high.log10().ceil() as i32;
        let with = |digits: &[f64]| -> Vec<f64> {
            let all =
                powers.clone().flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
            all.filter(|tick| (from * 0.999..=self.high * 1.001).contains(tick)).collect()
        };
        let length = self.stretched(self.high) - self.stretched(self.low);
        let labels_per_power = most as f64 / length;
        let fits = |digits: &&[f64]| length < 4.5 && labels_per_power * digits[1].log10() >= 1.0;
        let digits = [&[1.0, 2.0, 5.0][..], &[1.0, 3.0]].into_iter().find(fits).unwrap_or(&[1.0]);
        with(digits).into_iter().step_by((1.0 / labels_per_power).ceil().max(1.0) as usize).collect()
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let most = hint.max_num_points();
        match &self.scale {
            _ if most == 0 => Vec::new(),
            _ if !self.ticks.is_empty() => self.those_that_fit(self.ticks.clone(), most),
            Scale::Categories(names) => {
                (0..names.len()).step_by(names.len().div_ceil(most).max(1)).map(|at| at as f64).collect()
            }
            Scale::Labelled(labels) => labels.iter().map(|(at, _)| *at).collect(),
            Scale::Clock(zero) => self.round_times(*zero, most),
            Scale::LogFromZero => {
                let has_room_for_zero = self.share(1.0) * most as f64 >= 0.8;
                [0.0].into_iter().filter(|_| has_room_for_zero).chain(self.round_logs(1.0, most)).collect()
            }
            Scale::Percentile => {
                let nines = (1..=self.high.log10() as i32).map(|power| 10f64.powi(power));
                self.those_that_fit([2.0].into_iter().chain(nines).collect(), most)
            }
            Scale::Log if self.high > 4.0 * self.low => self.round_logs(self.low, most),
            Scale::Log | Scale::Linear => RangedCoordf64::from(self.low..self.high).key_points(most),
        }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, value: &f64) -> String {
        let is_close_up = self.scale == Scale::Linear && self.high - self.low < self.high.abs() / 10.0;
        match &self.scale {
            Scale::Categories(names) => names
                .get(*value as usize)
                .map(|name| fitted_among(name, names.iter().map(String::as_str), LABEL_SIZE, LONGEST_LABEL))
                .unwrap_or_default(),
            Scale::Labelled(labels) => {
                labels.iter().find(|(at, _)| at == value).map(|(_, label)| label.clone()).unwrap_or_default()
            }
            Scale::Clock(zero) => {
                let pattern = match self.high - self.low {
                    ..20.0 => "%H:%M:%S%.3f",
                    ..1200.0 => "%H:%M:%S",
                    ..DAY => "%H:%M",
                    _ => "%b %-d, %H:%M",
                };
                let at = jiff::Timestamp::from_millisecond(((zero + value) * 1e3).round() as i64);
                at.map(|at| at.strftime(pattern).to_string()).unwrap_or_default()
            }
            Scale::Percentile => {
                format!("p{:.*}", (value.log10().round() as usize).saturating_sub(2), 100.0 - 100.0 / value)
            }
            _ if is_close_up => format!("{}", (value * 1e6).round() / 1e6),
            _ if value.abs() >= 1e9 => format!("{}B", number(value / 1e9)),
            _ if value.abs() >= 1e6 => format!("{}M", number(value / 1e6)),
            _ => number((value * 1e12).round() / 1e12 + 0.0),
        }
    }
}
