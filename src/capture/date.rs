//! The spellings of a date and a time of day.

use crate::engine::{Time, hours, mins, secs};
use jiff::civil::Date;

const MONTHS: [&[u8]; 12] =
    [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];

const NANOS_OF_DECIMAL: [i64; 9] = [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

/// Days since 1970, if the day comes first and if the month does.
pub(super) type Readings = [Option<i64>; 2];

/// The decimals of a second that `text` starts with, if any, and what follows them.
#[inline]
pub(super) fn split_fraction(text: &[u8]) -> (Time, &[u8]) {
    let [b'.' | b',', decimals @ ..] = text else { return (Time::ZERO, text) };
    let (mut nanos, mut count) = (0, 0);
    for digit in decimals.iter().take_while(|byte| byte.is_ascii_digit()) {
        nanos += i64::from(digit - b'0') * NANOS_OF_DECIMAL.get(count).unwrap_or(&0);
        count += 1;
    }
    (Time::from_nanos(nanos), &decimals[count..])
}

#[derive(Default)]
pub(super) struct TimeOfDay<'a> {
    pub time: Time,
    pub zone: Time,
    /// The text that follows the whole seconds, if it has any.
    pub after_seconds: Option<&'a [u8]>,
}

pub(super) enum Day {
    Clear(i64),
    Unclear(Readings),
}

/// What is left of a date and time.
pub(super) struct Scan<'a>(pub &'a [u8]);

impl<'a> Scan<'a> {
    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn skip(&mut self, mark: u8) -> bool {
        self.0.strip_prefix(&[mark]).map(|rest| self.0 = rest).is_some()
    }

    /// A number of up to four digits, and how many it has.
    fn digits(&mut self) -> Option<(i64, usize)> {
        let digits = Some(self.take(u8::is_ascii_digit)).filter(|digits| (1..=4).contains(&digits.len()))?;
        Some((digits.iter().fold(0, |all, digit| all * 10 + i64::from(digit - b'0')), digits.len()))
    }

    fn below(&mut self, limit: i64) -> Option<i64> {
        self.digits().map(|(value, _)| value).filter(|value| *value < limit)
    }

    /// As `digits`, or a month's name, which has none.
    fn field(&mut self) -> Option<(i64, usize)> {
        match self.take(u8::is_ascii_alphabetic) {
            [] => self.digits(),
            name => Some((
                (1..)
                    .zip(MONTHS)
                    .find(|(_, month)| month.eq_ignore_ascii_case(&name[..name.len().min(3)]))?
                    .0,
                0,
            )),
        }
    }

    pub fn date(&mut self) -> Option<Day> {
        let is_mark = |byte: &u8| b"-/., ".contains(byte);
        let (first, mark) = (self.field()?, self.take(is_mark));
        let (second, _, third) = (self.field()?, self.take(is_mark), self.digits()?);
        let day = |year: i64, month: i64, day: i64| {
            let year = Some(if year < 100 { year + 2000 } else { year })
                .filter(|year| (1970..2200).contains(year))?;
            let date = Date::new(year as i16, month.try_into().ok()?, day.try_into().ok()?).ok()?;
            Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
        };
        let clear = match (first, second, third) {
            ((year, 4), (month, _), (number, 1 | 2)) => day(year, month, number),
            ((month, 0), (number, 1 | 2), (year, 2 | 4)) | ((number, 1 | 2), (month, 0), (year, 2 | 4)) => {
                day(year, month, number)
            }
            ((number, 1 | 2), (month, _), (year, 2 | 4)) if mark == b"." => day(year, month, number),
            // 24-01-31 may have the year first.
            ((one, 1 | 2), (other, _), (year, digits)) if digits == 4 || (digits == 2 && mark == b"/") => {
                return Some(Day::Unclear([day(year, other, one), day(year, one, other)]));
            }
            _ => None,
        };
        clear.map(Day::Clear)
    }

    pub fn time_of_day(&mut self) -> Option<TimeOfDay<'a>> {
        self.take(|byte| b"Tt :,_@".contains(byte));
        let mut hour = self.below(24)?;
        let mut time = mins(self.skip(b':').then(|| self.below(60))??);
        let mut after_seconds = None;
        if self.skip(b':') {
            time = time + secs(self.below(61)?);
            let (fraction, rest) = split_fraction(after_seconds.insert(self.0));
            (time, self.0) = (time + fraction, rest);
        }
        loop {
            // Browsers put a narrow no-break space before PM.
            self.take(|byte| *byte == b' ' || !byte.is_ascii());
            match self.take(u8::is_ascii_alphabetic) {
                [] => break,
                [b'a' | b'A', b'm' | b'M'] => hour %= 12,
                [b'p' | b'P', b'm' | b'M'] => hour = hour % 12 + 12,
                b"Z" | b"z" | b"UTC" | b"utc" | b"GMT" => {}
                _ => return None,
            }
        }
        let zone = self.offset()?;
        self.take(|byte| b" UTC".contains(byte));
        self.0.is_empty().then_some(TimeOfDay { time: hours(hour) + time, zone, after_seconds })
    }

    fn offset(&mut self) -> Option<Time> {
        let sign = if self.skip(b'-') { -1 } else { i64::from(self.skip(b'+')) };
        let minutes = match sign {
            0 => 0,
            _ => match self.digits()? {
                (both, 4) => both / 100 * 60 + both % 100,
                (hours, 1 | 2) => hours * 60 + if self.skip(b':') { self.below(60)? } else { 0 },
                _ => return None,
            },
        };
        Some(mins(sign * minutes))
    }
}
