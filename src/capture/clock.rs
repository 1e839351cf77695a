//! Times as files spell them: a count since some start, or a date.

use super::date::{Day, Readings, Scan, TimeOfDay, split_fraction};
use super::number::{Notation, Number};
use super::text::Fault;
use crate::engine::{Time, days, micros, mins, ms, secs};
use jiff::civil::DateTime;

pub(super) const NO_TIME: Fault =
    Fault::Skip("its time is neither a number nor a date such as 2024-01-31 18:00:05");
const NO_SECONDS: Fault =
    Fault::Skip("its time has no seconds, as when a spreadsheet saves what it shows; export it with them");
const ROUNDED: Fault =
    Fault::Skip("its time has been rounded, as by a spreadsheet; export it with all its digits");
const UNCLEAR_ORDER: Fault =
    Fault::Refuse("its date could have the day or the month first; write dates like 2024-01-31");

/// Reads the times of one file. Only their differences mean anything.
#[derive(Clone, Default)]
pub(super) struct Clock {
    pub notation: Notation,
    /// Of a number. Without one it is seconds, unless only a smaller unit would make it a date.
    pub unit: Option<Time>,
    pub needs_seconds: bool,
    /// The first date like 01/02/2024: the day that it stands for here, and its readings that are still possible.
    first_unclear: Option<(i64, Readings)>,
    /// How far the zone of the latest date was ahead of UTC.
    zone: Time,
    /// Most lines have the second of the one before: its spelling up to the seconds, what followed them, and its time.
    latest: Option<(Vec<u8>, Vec<u8>, Time)>,
}

impl Clock {
    #[inline]
    pub fn read(&mut self, text: &[u8]) -> Result<Time, Fault> {
        if let Some((second, zone, at)) = &self.latest
            && let Some(rest) = text.strip_prefix(&second[..])
            && let (fraction, rest) = split_fraction(rest)
            && rest.iter().eq(zone)
        {
            return Ok(*at + fraction);
        }
        match self.notation.read_all(text) {
            Some(number) => {
                let at = self.count(number)?;
                // A shorter number could go on with a mark between thousands.
                let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
                if (4..=11).contains(&digits)
                    && self.unit.is_none_or(|unit| unit == secs(1))
                    && split_fraction(&text[digits..]).1.is_empty()
                {
                    self.remember(text, &text[digits..], at);
                }
                Ok(at)
            }
            None => self.date(text),
        }
    }

    /// A time that this clock has read, as a wall clock showed it. Small numbers count from an unknown start.
    pub fn wall_clock(&self, at: Time) -> Option<DateTime> {
        // The order of day and month may never have been settled.
        let is_settled = self
            .first_unclear
            .is_none_or(|(day, [one, other])| one.or(other) == Some(day) && other.or(one) == Some(day));
        let since_1970 = jiff::SignedDuration::from_nanos((at + self.zone).as_nanos());
        (is_settled && at >= secs(1_000_000_000))
            .then(|| DateTime::constant(1970, 1, 1, 0, 0, 0, 0) + since_1970)
    }

    #[inline]
    fn count(&self, number: Number) -> Result<Time, Fault> {
        let unit = self.unit.unwrap_or(match number.magnitude() {
            ..11 => secs(1),
            11..14 => ms(1),
            14..17 => micros(1),
            _ => Time::TICK,
        });
        if number.exponent > 0
            && number.magnitude() >= 9
            && unit * 10i64.saturating_pow(number.exponent as u32) > mins(2)
        {
            return Err(ROUNDED);
        }
        number.times(unit).ok_or(NO_TIME)
    }

    pub fn date(&mut self, text: &[u8]) -> Result<Time, Fault> {
        let mut scan = Scan(text);
        let readings = scan.date().ok_or(NO_TIME)?;
        let has_time = !scan.0.is_empty();
        let TimeOfDay { time, zone, after_seconds } =
            if has_time { scan.time_of_day().ok_or(NO_TIME)? } else { TimeOfDay::default() };
        if self.needs_seconds && after_seconds.is_none() {
            return Err(NO_SECONDS);
        }
        let day = match readings {
            Day::Clear(day) => day,
            Day::Unclear(readings) => self.settle(readings, has_time)?,
        };
        let at = days(day) + time - zone;
        self.zone = zone;
        if let Some(after_seconds) = after_seconds {
            self.remember(text, after_seconds, at);
        }
        Ok(at)
    }

    fn remember(&mut self, text: &[u8], after_seconds: &[u8], at: Time) {
        let ((fraction, rest), (second, zone, time)) =
            (split_fraction(after_seconds), self.latest.get_or_insert_default());
        text[..text.len() - after_seconds.len()].clone_into(second);
        rest.clone_into(zone);
        *time = at - fraction;
    }

    /// The order of day and month matters only once the date changes. Then either one order is impossible,
    /// or one makes it the next day where the other would jump a month.
    fn settle(&mut self, readings: Readings, has_time: bool) -> Result<i64, Fault> {
        let some_reading = readings[0].or(readings[1]).ok_or(NO_TIME)?;
        let (first_day, possible) = self.first_unclear.get_or_insert((some_reading, readings));
        let distances = [0, 1].map(|order| Some(readings[order]? - possible[order]?));
        let order = match distances {
            [Some(one), Some(other)] if one == other => return Ok(*first_day + one),
            [Some(_), None] => 0,
            [None, Some(_)] => 1,
            [Some(-1 | 1), _] if has_time => 0,
            [_, Some(-1 | 1)] if has_time => 1,
            [None, None] => return Err(NO_TIME),
            _ => return Err(UNCLEAR_ORDER),
        };
        possible[1 - order] = None;
        Ok(*first_day + distances[order].unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Streams;
    use jiff::{Timestamp, tz::Offset};
    use rand::RngExt;

    #[test]
    fn reads_back_every_spelling_that_a_date_library_writes() {
        let spellings = [
            "%Y-%m-%dT%H:%M:%S%:z",
            "%Y/%m/%d %H:%M:%S.000 %z",
            "%d/%b/%Y:%H:%M:%S %z",
            "%d.%m.%Y %H:%M:%S%z",
            "%B %-d, %Y @ %-I:%M:%S %p GMT%:z",
            "%-d %b %y %H:%M:%S,0 %z",
            "%d/%m/%Y %H:%M:%S %z",
            "%-m/%-d/%y, %I:%M:%S %P %z",
            "%s",
            "%s000",
            "%s000000.0",
        ];
        let mut rng = Streams::new(1, 0).stream("dates", 0);
        for spelling in spellings.repeat(200) {
            let zone = Offset::from_seconds(rng.random_range(-40..50) * 900).unwrap().to_time_zone();
            let (mut clock, start) = (Clock::default(), rng.random_range(1_000_000_000..2_000_000_000));
            let mut read = |second| {
                let text = Timestamp::from_second(second)
                    .unwrap()
                    .to_zoned_datetime(zone.clone())
                    .strftime(spelling)
                    .to_string();
                clock.read(text.as_bytes()).unwrap_or_else(|fault| panic!("{text}: {fault:?}"))
            };
            let (first, step) = (read(start), rng.random_range(1..86_400));
            for steps in 1..20 {
                assert_eq!(read(start + step * steps) - first, secs(step * steps), "{spelling} from {start}");
            }
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        let mut clock = Clock::default();
        assert!(clock.read(b"01/02/2024 10:00").is_ok());
        assert_eq!(clock.read(b"01/05/2024 10:00"), Err(UNCLEAR_ORDER));
        assert_eq!(clock.read(b"1.70001E+12"), Err(ROUNDED));
        for text in
            ["", "10:05:03", "24-01-31", "2024-02-30", "2024-01-31 25:00", "2024-01-31 10:00 CET", "-5"]
        {
            assert_eq!(clock.read(text.as_bytes()), Err(NO_TIME), "{text}");
        }
    }
}
