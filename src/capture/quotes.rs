//! Where the quoted cells of a CSV file end.

/// The likeliest to stand inside a cell come last.
pub(super) const SEPARATORS: &[u8] = b"\t;,| ";

/// The length of the row at the start of `text`, which is more than its `first_line` if a quoted cell has line ends.
/// There is none if the text ends within such a cell.
///
/// A torn quote must cost one line and not all that follow it. So a cell spans lines only if it closes where a cell
/// can end, and no line within it has just as many separators as its row.
pub(super) fn row_length(text: &[u8], first_line: usize) -> Option<usize> {
    let is_separator = |byte: &&u8| **byte != b' ' && SEPARATORS.contains(byte);
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let (mut from, mut end) = (0, first_line);
    while let Some(open) = memchr::memchr(b'"', &text[from..end]).map(|at| from + at) {
        from = open + 1;
        let before = text[..open].iter().rfind(|byte| **byte != b' ');
        if !before.as_ref().is_none_or(is_separator) {
            continue;
        }
        let close = closing_quote(text, from)?;
        from = close + 1;
        if close > end {
            end = from + text[from..].iter().take_while(|byte| !is_line_end(byte)).count();
            let after = text[from..end].first();
            let separators = |part: &[u8]| part.iter().filter(|byte| Some(*byte) == before.or(after)).count();
            let of_row = separators(&text[..open]) + separators(&text[from..end]);
            let mut within = text[open..close].split(is_line_end);
            within.next_back();
            if !after.as_ref().is_none_or(is_separator)
                || within.skip(1).any(|line| separators(line) == of_row)
            {
                return Some(first_line);
            }
        }
    }
    Some(end)
}

#[inline]
pub(super) fn closing_quote(line: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let quote = from + memchr::memchr(b'"', &line[from..])?;
        if line.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}
