//! Numbers, with a decimal point or comma and with any mark between thousands.

use crate::engine::Time;

const SPACES_AND_APOSTROPHES: [&[u8]; 4] = [b" ", b"'", "\u{a0}".as_bytes(), "\u{202f}".as_bytes()];

/// `digits` × 10^`exponent`. A float could not hold the microseconds of a date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    digits: u64,
    pub exponent: i32,
}

impl Number {
    pub fn value(self) -> f64 {
        match self.exponent {
            ..0 => self.digits as f64 / 10f64.powi(-self.exponent),
            _ => self.digits as f64 * 10f64.powi(self.exponent),
        }
    }

    /// 0 from 1 to 9, 1 from 10 to 99, and so on.
    #[inline]
    pub fn magnitude(self) -> i32 {
        self.digits.checked_ilog10().map_or(0, |log| log as i32 + self.exponent)
    }

    /// So many of `unit`, if the clock goes that far.
    #[inline]
    pub fn times(self, unit: Time) -> Option<Time> {
        let time = match 10u64.checked_pow(self.exponent.unsigned_abs()) {
            Some(power) if self.exponent <= 0 => {
                let fraction = unit.scaled((self.digits % power) as f64 / power as f64);
                unit * i64::try_from(self.digits / power).ok()? + fraction
            }
            _ => unit.scaled(self.value()),
        };
        (time < Time::NEVER).then_some(time)
    }

    /// Takes the digits at the start of `text`, and says how many they are.
    #[inline]
    fn take_digits(&mut self, text: &mut &[u8], are_decimals: bool) -> usize {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        for digit in &text[..count] {
            let fits = self.digits < 10u64.pow(18);
            if fits {
                self.digits = self.digits * 10 + u64::from(digit - b'0');
            }
            self.exponent += i32::from(!fits) - i32::from(are_decimals);
        }
        *text = &text[count..];
        count
    }
}

/// How a column writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Notation {
    decimal: u8,
    thousands: u8,
}

impl Default for Notation {
    fn default() -> Self {
        Notation::POINT
    }
}

impl Notation {
    pub const POINT: Notation = Notation { decimal: b'.', thousands: b',' };
    pub const COMMA: Notation = Notation { decimal: b',', thousands: b'.' };

    /// The one that these cells follow. It is in doubt if all that have a mark are like `1,500`.
    pub fn of<'a>(cells: impl Iterator<Item = &'a [u8]>, separator: u8) -> Result<Notation, &'static str> {
        let (mut for_point, mut for_comma, mut in_doubt) = (0, 0, false);
        for cell in cells {
            let reading = |notation: Notation| notation.read(cell).map(|(number, rest)| (number, rest.len()));
            match (reading(Notation::POINT), reading(Notation::COMMA)) {
                (Some((point, left)), Some((comma, other))) if left == other && point != comma => {
                    // Semicolons are what spreadsheets write where the decimal mark is a comma.
                    in_doubt |= cell.contains(&b',') || separator == b';';
                }
                (point, comma) => {
                    let [point, comma] = [point, comma].map(|one| one.map_or(usize::MAX, |(_, left)| left));
                    for_point += usize::from(point < comma);
                    for_comma += usize::from(comma < point);
                }
            }
        }
        if in_doubt && for_point == for_comma {
            return Err("numbers like 1,500 or 1.500 could mean either of two things here; \
                        save the file with commas between cells, a decimal point and no thousands separator");
        }
        Ok(if for_comma > for_point { Notation::COMMA } else { Notation::POINT })
    }

    /// The number at the start of `text`, and what follows it.
    #[inline]
    pub fn read(self, mut text: &[u8]) -> Option<(Number, &[u8])> {
        let mut number = Number { digits: 0, exponent: 0 };
        let mut count = number.take_digits(&mut text, false);
        if (1..=3).contains(&count) && number.digits > 0 {
            let mark = self.group_mark(text);
            while let Some(group) =
                mark.and_then(|mark| text.strip_prefix(mark)).filter(|group| is_group(group))
            {
                text = group;
                number.take_digits(&mut text, false);
            }
        }
        if let Some(decimals) = text.strip_prefix(&[self.decimal]) {
            text = decimals;
            count += number.take_digits(&mut text, true);
        }
        if let [b'e' | b'E', power @ ..] = text {
            let length =
                power.iter().take_while(|byte| byte.is_ascii_digit() || b"+-".contains(byte)).count();
            number.exponent += i32::from(str::from_utf8(&power[..length]).ok()?.parse::<i8>().ok()?);
            text = &power[length..];
        }
        (count > 0).then_some((number, text))
    }

    /// The number that is all of `text`.
    #[inline]
    pub fn read_all(self, text: &[u8]) -> Option<Number> {
        self.read(text).and_then(|(number, rest)| rest.is_empty().then_some(number))
    }

    /// The mark between thousands that `text` starts with.
    #[inline]
    fn group_mark(self, text: &[u8]) -> Option<&[u8]> {
        match text.first()? {
            first if *first == self.thousands => Some(&text[..1]),
            first if *first == self.decimal => None,
            _ => SPACES_AND_APOSTROPHES.into_iter().find(|mark| text.starts_with(mark)),
        }
    }
}

fn is_group(text: &[u8]) -> bool {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count() == 3
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    Notation::POINT.read_all(cell).or(Notation::COMMA.read_all(cell)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Streams, secs};
    use rand::RngExt;

    #[test]
    fn reads_what_rust_writes_in_either_notation() {
        let mut rng = Streams::new(1, 0).stream("numbers", 0);
        for _ in 0..5_000 {
            let value = rng.random::<f64>() * 10f64.powi(rng.random_range(-12..25));
            for text in [format!("{value}"), format!("{value:e}"), format!("{value:E}")] {
                let number = Notation::POINT.read_all(text.as_bytes()).unwrap();
                assert!((number.value() / value - 1.0).abs() < 1e-14, "{text}");
                assert_eq!(Notation::COMMA.read_all(text.replace('.', ",").as_bytes()), Some(number));
            }
        }
        let stamp = Notation::POINT.read_all(b"1700000000.000001").unwrap().times(secs(1));
        assert_eq!(stamp, Some(Time::from_nanos(1_700_000_000_000_001_000)));
    }

    #[test]
    fn a_column_settles_what_a_mark_means() {
        let first = |cells: &[&str], separator| {
            let notation = Notation::of(cells.iter().map(|cell| cell.as_bytes()), separator).ok()?;
            Some(notation.read_all(cells[0].as_bytes())?.value())
        };
        assert_eq!(first(&["1,500", "2,25"], b';'), Some(1.5));
        assert_eq!(first(&["1,500", "0,250"], b';'), Some(1.5));
        assert_eq!(first(&["1,500", "2,250,000"], b','), Some(1500.0));
        assert_eq!(first(&["1.500", "2.250,5"], b';'), Some(1500.0));
        assert_eq!(first(&["1\u{a0}500,125"], b';'), Some(1500.125));
        assert_eq!(first(&["1.500", "7"], b','), Some(1.5));
        assert_eq!(first(&["1.500", "7"], b';'), None);
        assert_eq!(first(&["1,500", "7"], b','), None);
    }
}
