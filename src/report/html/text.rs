//! Text in a page: escaped, and of bounded length.

use crate::report::number;
use html_escape::encode_quoted_attribute as escaped;

/// In bytes, for each list or block.
pub(super) const ROOM_FOR_TEXT: usize = 150_000;
/// In letters. A sentence may list every strategy.
const LONGEST_TEXT: usize = 1500;

pub(super) fn tagged(tag: &str, texts: &[impl AsRef<str>]) -> String {
    let (html, shown) =
        within(ROOM_FOR_TEXT, texts.iter().map(|each| format!("<{tag}>{}</{tag}>", prose(each.as_ref()))));
    match texts.len() - shown {
        0 => html,
        more => format!("{html}<{tag}>And {} more.</{tag}>", number(more as f64)),
    }
}

/// A sentence, in which what stands between two backticks is code.
pub(super) fn prose(sentence: &str) -> String {
    let mut html = text(sentence);
    while html.matches('`').count() >= 2 {
        html = html.replacen('`', "<code>", 1).replacen('`', "</code>", 1);
    }
    html
}

/// Text that stays text.
pub(super) fn text(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", escaped(&text[..end])),
        None => escaped(text).into_owned(),
    }
}

/// The first pieces that fit in `room` bytes, and how many those are.
pub(super) fn within(room: usize, pieces: impl Iterator<Item = String>) -> (String, usize) {
    let (mut joined, mut count) = (String::new(), 0);
    for piece in pieces {
        if joined.len() + piece.len() > room {
            break;
        }
        joined += &piece;
        count += 1;
    }
    (joined, count)
}
