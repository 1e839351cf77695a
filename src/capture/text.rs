//! A file as lines, and the count of those that could not be read.

use super::prefix::{repeated, without_prefix};
use super::quotes::row_length;
use crate::error::{Error, Result};
use crate::traffic::{Skipped, Unused};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

const BLOCK: u64 = 1 << 20;
const LONGEST_LINE: usize = 64 << 20;
const TOO_LONG: &str = "a line may have 64 MiB at most";
const MOST_REPEATS: u32 = 1_000_000;
/// A format is told from so many lines.
const HEAD_LINES: usize = 2000;
/// So many unreadable lines are tolerated in any file that has more readable ones. Past that, a tenth is.
const A_FEW: u64 = 10;
/// With so many unreadable lines, and fewer readable ones, reading on would only waste time.
const HOPELESS: u64 = 100_000;

/// Stands in converted text for a line that a container wrote to standard error.
pub(super) const STANDARD_ERROR: &[u8] = b"# standard error";

/// Why a line was not read. It never quotes the line, which may hold a key or an address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The line is part of the format, and holds no data.
    Ignore,
    /// The line is well formed, and is about something else. This says what it is, as [`Unused`] takes it.
    Unused(&'static str),
    /// The line is malformed.
    Skip(&'static str),
    /// The whole file could be misread.
    Refuse(&'static str),
}

pub(super) const JOINED: Fault = Fault::Skip("it holds two records, as when the end of a line is lost");

/// A line without the space at its end, and its number.
pub(super) type Line<'a> = (u64, &'a [u8]);

/// A file that is read once, from start to end, so that a pipe will do.
pub(super) struct Text<'a> {
    path: &'a Path,
    block: Vec<u8>,
    rest: Box<dyn Read>,
    has_ended: bool,
    /// Whether lines are given without the prefix of syslog, Docker or kubectl.
    pub drops_prefixes: bool,
    /// Whether a line goes on to the end of its quoted cells, as a row of a CSV file does.
    pub has_quoted_cells: bool,
}

/// A line as a reader gets it.
struct Record<'a> {
    text: &'a [u8],
    /// How many lines of the file it takes.
    lines: u64,
    /// How often it was logged.
    times: u32,
    /// Where in the block the next one starts.
    end: usize,
}

/// What became of the lines of a file.
#[derive(Default)]
pub(super) struct Tally {
    pub good: u64,
    pub skipped: Skipped,
    pub unused: Unused,
}

impl<'a> Text<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Text::of(path, decoded(path).map_err(|cause| Error::in_file(path, cause))?)
    }

    /// The text that `convert` writes for each line, which it gets with its end.
    pub fn converted(self, mut convert: impl FnMut(&[u8], &mut Vec<u8>) + 'static) -> Result<Self> {
        let (path, drops_prefixes) = (self.path, self.drops_prefixes);
        let convert = move |line: &[u8], out: &mut Vec<u8>| {
            convert(if drops_prefixes { without_prefix(line) } else { line }, out)
        };
        let lines = BufReader::new(self.into_reader());
        Text::of(path, Box::new(Converted { lines, convert, ready: Cursor::default() }))
    }

    pub fn into_reader(self) -> impl Read + use<> {
        Cursor::new(self.block).chain(self.rest)
    }

    fn of(path: &'a Path, rest: Box<dyn Read>) -> Result<Self> {
        let mut text = Text {
            path,
            block: Vec::new(),
            rest,
            has_ended: false,
            drops_prefixes: false,
            has_quoted_cells: false,
        };
        // The first lines may be long, as when one stores a large value.
        while !text.has_ended && text.block.len() <= LONGEST_LINE && text.records().nth(10).is_none() {
            text.read_block()?;
        }
        if text.block.iter().take(1000).filter(|byte| **byte == 0).count() > 2 {
            return Err(text.error("is not text, whether plain or compressed with gzip or zstd"));
        }
        if !text.has_ended && text.whole_lines() == 0 {
            return Err(text.error_at(1, TOO_LONG));
        }
        Ok(text)
    }

    pub fn path(&self) -> &'a Path {
        self.path
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::in_file(self.path, message)
    }

    pub fn error_at(&self, line: u64, message: impl std::fmt::Display) -> Error {
        error_at(self.path, line, message)
    }

    /// The first lines that say something.
    pub fn head(&self) -> Vec<Line<'_>> {
        let numbered = self.records().scan(1, |next, record| {
            *next += record.lines;
            Some((*next - record.lines, record.text))
        });
        numbered.filter(|(_, line)| says_something(line)).take(HEAD_LINES).collect()
    }

    /// Those that are whole in the current block.
    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let block = &self.block[..self.whole_lines()];
        let (mut rest, has_quotes) = (block, self.has_quoted_cells && memchr::memchr(b'"', block).is_some());
        std::iter::from_fn(move || {
            rest.first()?;
            let (mut length, mut lines) = (memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()), 1);
            let start = if self.drops_prefixes { length - without_prefix(&rest[..length]).len() } else { 0 };
            if has_quotes {
                match row_length(&rest[start..], length - start) {
                    Some(row) => {
                        lines += line_ends(&rest[length..start + row]);
                        length = start + row;
                    }
                    // The next block may close the cell.
                    None if !self.has_ended && rest.len() < BLOCK as usize => return None,
                    None => {}
                }
            }
            let (text, after) = (rest[start..length].trim_ascii_end(), &rest[length..]);
            rest = after.strip_prefix(b"\r\n").or(after.get(1..)).unwrap_or(after);
            let (times, text) = repeated(text).unwrap_or((1, text));
            Some(Record { text, lines, times, end: block.len() - rest.len() })
        })
    }

    /// Gives `read` every line from number `first` on that says something. The caller must [`tolerate`] those that it skips.
    pub fn read_lines(
        &mut self,
        first: u64,
        mut read: impl FnMut(Line<'_>) -> Result<(), Fault>,
    ) -> Result<Tally> {
        let (mut next, Tally { mut good, mut skipped, mut unused }) = (1, Tally::default());
        loop {
            self.read_block()?;
            let mut done = 0;
            for Record { text: line, lines, times, end } in self.records() {
                let number = next;
                (next, done) = (number + lines, end);
                let outcome = match line {
                    _ if times > MOST_REPEATS => {
                        Err(Fault::Refuse("a line may be repeated a million times at most"))
                    }
                    _ if number >= first && says_something(line) => {
                        (0..times).try_for_each(|_| read((number, line)))
                    }
                    STANDARD_ERROR => Err(Fault::Unused("line(s) of standard error")),
                    [b'#', b' ', ..] => Err(Fault::Unused("comment(s)")),
                    _ => Err(Fault::Ignore),
                };
                match outcome {
                    Ok(()) => good += 1,
                    Err(Fault::Unused(what)) => unused.add(times.into(), what),
                    Err(Fault::Ignore) => {}
                    Err(Fault::Refuse(cause)) => return Err(self.error_at(number, cause)),
                    Err(Fault::Skip(cause)) => skipped.add(lines, number, cause),
                }
            }
            self.block.drain(..done);
            if self.block.len() > LONGEST_LINE {
                return Err(self.error_at(next, TOO_LONG));
            }
            if self.has_ended || skipped.lines > good.max(HOPELESS) {
                break;
            }
        }
        Ok(Tally { good, skipped, unused })
    }

    fn read_block(&mut self) -> Result<()> {
        let read = self.rest.by_ref().take(BLOCK).read_to_end(&mut self.block);
        let length = read.map_err(|cause| self.error(format!("cannot be read to its end: {cause}")))?;
        self.has_ended = (length as u64) < BLOCK;
        Ok(())
    }

    /// Where the last line ends that is surely whole. A final CR may be half of a CRLF.
    fn whole_lines(&self) -> usize {
        let last_end = memchr::memrchr2(b'\n', b'\r', self.block.strip_suffix(b"\r").unwrap_or(&self.block));
        if self.has_ended { self.block.len() } else { last_end.map_or(0, |at| at + 1) }
    }
}

pub(super) fn error_at(path: &Path, line: u64, message: impl std::fmt::Display) -> Error {
    Error::new(message).at(format!("{}:{line}", path.display()))
}

/// An error about the option that is `traffic.<key>` in a scenario.
pub(super) fn about_option(key: &str, path: &Path, message: impl std::fmt::Display) -> Error {
    Error::about(format!("traffic.{key}"), message).at(path.display())
}

/// Refuses a file with too many unreadable lines beside its `good` ones.
pub(super) fn tolerate(path: &Path, skipped: Skipped, good: u64) -> Result<Skipped> {
    let (bad, all) = (skipped.lines, skipped.lines + good);
    match skipped.first {
        Some((line, cause)) if bad > good || bad > A_FEW.max(all / 10) => {
            Err(error_at(path, line, format!("{cause}; {bad} of {all} lines could not be read")))
        }
        _ => Ok(skipped),
    }
}

fn decoded(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut magic = Vec::new();
    file.by_ref().take(4).read_to_end(&mut magic)?;
    let file = Cursor::new(magic.clone()).chain(file);
    let bytes: Box<dyn Read> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
        // A frame of data, or the one that pzstd puts first.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50, 0x2a, 0x4d, 0x18] => {
            let mut decoder = zstd::Decoder::new(file)?;
            // Published traces are packed with `--long=31`.
            decoder.window_log_max(if usize::BITS < 64 { 30 } else { 31 })?;
            Box::new(decoder)
        }
        _ => Box::new(file),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

struct Converted<R, F> {
    lines: R,
    convert: F,
    ready: Cursor<Vec<u8>>,
}

impl<R: BufRead, F: FnMut(&[u8], &mut Vec<u8>)> Read for Converted<R, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            if self.lines.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            self.ready = Cursor::default();
            for line in line.chunk_by(|byte, next| *byte != b'\r' || *next == b'\n') {
                (self.convert)(line, self.ready.get_mut());
            }
        }
        self.ready.read(into)
    }
}

fn line_ends(text: &[u8]) -> u64 {
    (0..text.len())
        .filter(|at| text[*at] == b'\n' || (text[*at] == b'\r' && text.get(at + 1) != Some(&b'\n')))
        .count() as u64
}

/// Not blank, a row of bare separators, or a comment.
fn says_something(line: &[u8]) -> bool {
    !line.starts_with(b"# ") && !line.iter().all(|byte| b" \t,;|\"#".contains(byte))
}
