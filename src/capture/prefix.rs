//! What syslog, Docker and kubectl put before each line of a log.

/// The line as the program wrote it. Prefixes may follow each other, as `kubectl logs --prefix --timestamps` has them.
pub(super) fn without_prefix(mut line: &[u8]) -> &[u8] {
    while let Some(rest) = after_prefix(line) {
        line = rest;
    }
    line
}

/// What is inside rsyslog's `message repeated 50 times: [ ...]`, and how many lines that stands for.
pub(super) fn repeated(line: &[u8]) -> Option<(u32, &[u8])> {
    let rest = line.strip_prefix(b"message repeated ")?;
    let (times, rest) = rest.split_at(memchr::memchr(b' ', rest)?);
    let message = rest.strip_prefix(b" times: [")?.strip_suffix(b"]")?;
    Some((str::from_utf8(times).ok()?.parse().ok()?, message.trim_ascii()))
}

/// A test of one word.
type Word = fn(&[u8]) -> bool;

/// Each prefix, word by word. The first that matches is taken.
const PREFIXES: [&[Word]; 7] = [
    // kubectl: `[pod/web-1/nginx]`
    &[|word| word.starts_with(b"[pod/") && word.ends_with(b"]")],
    // Docker Compose: `web-1  |`
    &[any, |word| word == b"|"],
    // The files of a Kubernetes node: `2024-01-31T18:00:05.25Z stdout F`
    &[is_stamp, |word| matches!(word, b"stdout" | b"stderr"), |word| word == b"F"],
    // rsyslog and journalctl: `2024-01-31T18:00:05+01:00 edge1 nginx[812]:`
    &[is_stamp, any, is_program],
    // `docker logs -t`: `2024-01-31T18:00:05.25Z`
    &[is_stamp],
    // RFC 3164: `<134>Jan 31 18:00:05 edge1 nginx[812]:`
    &[is_month, |day| day.len() <= 2, |time| matches!(time, [_, _, b':', _, _, b':', ..]), any, is_program],
    // RFC 5424 without structured data: `<134>1 2024-01-31T18:00:05Z edge1 nginx 812 - -`
    &[
        |word| word.starts_with(b"<") && word.ends_with(b">1"),
        is_stamp,
        any,
        any,
        any,
        any,
        |data| data == b"-",
    ],
];

fn after_prefix(line: &[u8]) -> Option<&[u8]> {
    PREFIXES.iter().find_map(|words| words.iter().try_fold(line, after_word))
}

fn after_word<'a>(text: &'a [u8], is_wanted: &Word) -> Option<&'a [u8]> {
    let (word, rest) = text.split_at(memchr::memchr2(b' ', b'\n', text).unwrap_or(text.len()));
    let spaces = rest.iter().take_while(|byte| **byte == b' ').count();
    (!word.is_empty() && is_wanted(word)).then_some(&rest[spaces..])
}

fn any(_: &[u8]) -> bool {
    true
}

fn is_stamp(word: &[u8]) -> bool {
    matches!(word, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', rest @ ..]
        if rest.iter().all(|byte| byte.is_ascii_digit() || b".:+-Z".contains(byte)))
}

fn is_month(word: &[u8]) -> bool {
    matches!(word, [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z'] | [b'<', .., b'>', _, _, _])
}

fn is_program(word: &[u8]) -> bool {
    word.ends_with(b":") && !word.contains(&b'"')
}
