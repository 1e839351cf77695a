//! Scenario files as people save and type them.

use crate::captures::{Saved, assert_refused};
use stampede_sim::Scenario;

#[test]
fn encodings_and_line_ends_change_nothing() {
    let text = Scenario::FLASH_SALE;
    let saved: [Vec<u8>; 5] = [
        format!("\u{feff}{text}").into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', "\r\n\r\n").into(),
        text.replace('\n', "\r").into(),
    ];
    for content in saved {
        assert_eq!(Scenario::read(Saved::new(content).path(), &[]), Ok(Scenario::flash_sale()));
    }
}

#[test]
fn slips_of_typing_are_named() {
    let slips = [
        ("zipf = 0,8", "decimal point"),
        ("rps = 10,000", "no comma"),
        ("rps =\u{a0}5", "no-break space"),
        ("arrivals = “even”", "curly quote"),
        (r#"trace = "C:\logs\monitor.log""#, "single quotes"),
    ];
    for (line, words) in slips {
        assert_refused(Scenario::from_toml(&format!("[traffic]\n{line}")), words);
    }
}
