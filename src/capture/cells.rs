//! One row of a CSV file.

use super::quotes::closing_quote;
use super::text::Fault;
use std::ops::Range;

const MOST_COLUMNS: usize = 10_000;

/// The cells of one row, without quotes, padding, or empty cells at the end.
#[derive(Clone, Default)]
pub(super) struct Cells(Vec<Range<usize>>);

impl Cells {
    #[inline]
    pub fn split(&mut self, line: &[u8], separator: u8) -> Result<(), Fault> {
        self.0.clear();
        let mut start = 0;
        while start < line.len() {
            start += line[start..].iter().take_while(|byte| **byte == b' ').count();
            let until_separator = |from| from + length_before(separator, &line[from..]);
            let (cell, end) = if line.get(start) == Some(&b'"') {
                let close = closing_quote(line, start + 1).ok_or(Fault::Skip("a quote is not closed"))?;
                (start + 1..close, until_separator(close))
            } else {
                let end = until_separator(start);
                (start..end, end)
            };
            let text = line[cell.clone()].trim_ascii_start();
            self.0.push(cell.end - text.len()..cell.end - text.len() + text.trim_ascii_end().len());
            start = end + 1;
            if self.0.len() > MOST_COLUMNS {
                return Err(Fault::Skip("it has over 10,000 cells"));
            }
        }
        while self.0.pop_if(|last| last.start == last.end).is_some() {}
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get<'a>(&self, line: &'a [u8], column: usize) -> &'a [u8] {
        self.across(line, column, column)
    }

    /// Several cells, with the separators between them.
    #[inline]
    pub fn across<'a>(&self, line: &'a [u8], first: usize, last: usize) -> &'a [u8] {
        self.0.get(last).map_or(&[], |last| &line[self.0[first].start..last.end])
    }
}

/// Most cells are so short that a call of `memchr` would take longer than looking at eight bytes at a time.
#[inline]
fn length_before(separator: u8, text: &[u8]) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, rest) = text.as_chunks();
    for (nth, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(separator));
        let zero_bytes = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if zero_bytes != 0 {
            return 8 * nth + zero_bytes.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|byte| **byte != separator).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::quotes::SEPARATORS;
    use crate::engine::Streams;
    use rand::RngExt;

    #[test]
    fn splits_what_a_csv_library_writes() {
        let (mut rng, mut cells) = (Streams::new(1, 0).stream("cells", 0), Cells::default());
        for &separator in SEPARATORS.repeat(500).iter() {
            let mut inside = || {
                (0..rng.random_range(0..5))
                    .map(|_| b"a,;|\t \"'"[rng.random_range(0..8)] as char)
                    .collect::<String>()
            };
            let row: Vec<String> = (0..4).map(|_| format!("x{}y", inside())).collect();
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            writer.write_record(&row).unwrap();
            let line = writer.into_inner().unwrap();
            cells.split(line.trim_ascii_end(), separator).unwrap();
            let read = (0..cells.len())
                .map(|column| String::from_utf8_lossy(cells.get(&line, column)).replace("\"\"", "\""));
            assert_eq!(read.collect::<Vec<_>>(), row);
        }
    }
}
