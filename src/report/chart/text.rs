//! Text in charts: its font, its width, and making it fit.

use plotters::prelude::*;
use std::collections::BTreeSet;
use std::sync::Once;

pub(super) const FONT: &str = "sans-serif";
pub(super) const INK: RGBColor = RGBColor(27, 31, 36);
pub(super) const FAINT_INK: RGBColor = RGBColor(87, 96, 106);

/// Plotters sizes text by its line, which it takes to be this many times the letters' size.
const LINE: f64 = 1.24;
/// The font has no Chinese, Japanese, Korean or emoji. A viewer draws those as squares of the letters' size.
const FIRST_SQUARE_LETTER: char = '\u{2e80}';

pub(super) fn font(size: u32) -> TextStyle<'static> {
    static REGISTERED: Once = Once::new();
    REGISTERED
        .call_once(|| _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular()));
    (FONT, f64::from(size) * LINE).into_font().color(&INK)
}

pub(super) fn width(text: &str, size: u32) -> i32 {
    let (squares, letters): (String, String) = text.chars().partition(|each| *each >= FIRST_SQUARE_LETTER);
    let measured = font(size).font.box_size(&letters).map_or(0, |(width, _)| width);
    (measured + size * squares.chars().count() as u32) as i32
}

/// The text as one line of at most `room` pixels. It loses its middle, since names tend to differ at their ends.
pub(super) fn fitted(text: &str, size: u32, room: i32) -> String {
    fitted_among(text, [], size, room)
}

/// As [`fitted`], but it also keeps each place where it first differs from one of the `others`.
/// So names that differ only in the middle stay apart.
pub(super) fn fitted_among<'a>(
    text: &str,
    others: impl IntoIterator<Item = &'a str>,
    size: u32,
    room: i32,
) -> String {
    let whole = one_line(text);
    if width(&whole, size) <= room {
        return whole;
    }
    let first_difference =
        |other: &str| text.chars().zip(other.chars()).position(|(own, theirs)| own != theirs);
    let ends = [0, whole.chars().count().saturating_sub(1)];
    let anchors: BTreeSet<usize> = others.into_iter().filter_map(first_difference).chain(ends).collect();
    let around_anchors = |reach: usize| {
        let is_kept = |at: usize| anchors.range(at.saturating_sub(reach)..=at + reach).next().is_some();
        let mut letters: Vec<char> =
            whole.chars().enumerate().map(|(at, letter)| if is_kept(at) { letter } else { '…' }).collect();
        letters.dedup_by(|next, kept| (*next, *kept) == ('…', '…'));
        String::from_iter(letters)
    };
    (0..ends[1]).map(around_anchors).take_while(|short| width(short, size) <= room).last().unwrap_or_default()
}

/// The text in lines of at most `room` pixels, broken between words.
pub(super) fn wrapped(text: &str, size: u32, room: i32) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(&format!("{line} {word}"), size) <= room => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| fitted(line, size, room)).collect()
}

/// Without line breaks and the other letters that XML does not allow.
fn one_line(text: &str) -> String {
    text.replace(|each: char| each.is_control() || matches!(each, '\u{fffe}' | '\u{ffff}'), " ")
}
