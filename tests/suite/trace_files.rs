//! Reading traces: every format, files as people save them, and damaged ones.

use crate::captures::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use stampede_sim::traffic::{Capture, Trace};
use stampede_sim::{micros, secs};
use std::collections::HashMap;
use std::io::Write;

const FORMATS: [fn(&Request) -> String; 4] =
    [Request::monitor, Request::access_log, Request::twitter, Request::csv];

fn sample() -> Vec<Request> {
    requests(70, |_| 5.0, 12, 0.8, 0.1)
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The reads of each key, and the writes.
#[track_caller]
fn counts(text: &str) -> (Vec<u32>, u64) {
    let trace = read(text).unwrap();
    assert_eq!(trace.skipped().first, None);
    (trace.reads_by_rank().to_vec(), trace.writes())
}

#[test]
fn a_trace_has_the_times_keys_and_kinds_that_were_written() {
    let (sample, mut ranks) = (sample(), HashMap::new());
    let trace = read(lines(&sample, Request::monitor)).unwrap();
    assert_eq!((trace.records().count(), trace.length()), (sample.len(), secs(70)));
    for (record, request) in trace.records().zip(&sample) {
        assert_eq!((record.at, record.is_write), (micros(request.micros), request.is_write));
        assert_eq!(*ranks.entry(request.key).or_insert(record.key), record.key);
    }
    assert_eq!((trace.reads_by_rank().len(), ranks[&1]), (12, 0));
}

#[test]
fn all_formats_give_the_same_trace() {
    let [monitor, access_log, twitter, csv] = FORMATS.map(|format| read(lines(&sample(), format)).unwrap());
    assert!(monitor == csv && !csv.has_whole_seconds());
    assert!(access_log == twitter && twitter.has_whole_seconds());
    assert_eq!((twitter.reads_by_rank(), twitter.writes()), (csv.reads_by_rank(), csv.writes()));
}

#[test]
fn encoding_line_ends_compression_and_order_change_nothing() {
    for format in FORMATS {
        let (text, mut shuffled) = (lines(&sample(), format), sample());
        shuffled.shuffle(&mut rng(1));
        let (first, second) = text.as_bytes().split_at(1000);
        let saved: [Vec<u8>; 9] = [
            format!("\u{feff}{text}").into(),
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', " \n\n  \n").into(),
            text.trim_end().into(),
            format!("# Exported on Monday\n{text}").into(),
            [gzipped(first), gzipped(second)].concat(),
            lines(&shuffled, format).into(),
        ];
        for (variant, content) in saved.into_iter().enumerate() {
            let trace = read(content).unwrap();
            assert!(
                trace == read(&text).unwrap() && trace.skipped().lines == 0,
                "{variant}: {}",
                &text[..60]
            );
        }
    }
}

#[test]
fn a_csv_may_be_saved_in_many_ways() {
    let key = |request: &Request| format!("/secret/{}", request.key);
    let (sample, seconds) =
        (requests(70, |_| 5.0, 12, 0.8, 0.0), |request: &Request| request.micros as f64 / 1e6);
    type Line<'a> = &'a dyn Fn(&Request) -> String;
    let ways: [(&str, Line); 14] = [
        ("", &|r| format!("{},{}", seconds(r), key(r))),
        ("", &|r| format!("{} {}", r.stamp(), key(r))),
        ("Key\tTime\n", &|r| format!("{}\t{}", key(r), r.stamp())),
        ("sep=;\nZeit;Artikel\n", &|r| format!("{};{}", r.stamp().replace('.', ","), key(r))),
        ("Shop report,\n,\nVersion,2\ntime_s, key,\n", &|r| format!("{:e}, \"{}\",", seconds(r), key(r))),
        ("Time (ms),url\n", &|r| format!("{},{}", r.micros as f64 / 1e3, key(r))),
        ("elapsed,url\nus,\n", &|r| format!("{},{}", r.micros, key(r))),
        ("ts,key\n", &|r| format!("{}000,{}", r.stamp().replace('.', ""), key(r))),
        ("bytes,created_at,client_id,cache_key\n", &|r| format!("9,{},3,{}", r.date("%FT%T%.fZ"), key(r))),
        ("time|key\n", &|r| format!("{}|{}", r.date("%d/%m/%Y %T%.f"), key(r))),
        ("time,key\n", &|r| format!("\"{}\",\"{}\"", r.date("%-m/%-d/%Y, %-I:%M:%S%.f %p"), key(r))),
        ("time;key\n", &|r| format!("{};{}", r.date("%d.%m.%Y %T%.f").replace(":00.", ":00,"), key(r))),
        ("date,time,method,path\n", &|r| format!("{},HEAD,{}", r.date("%F,%T%.f"), key(r))),
        ("time,key,agent\n", &|r| format!("{},{},\"a; \"\"b\"\", c\"", r.date("%-d %b %Y %T%.f"), key(r))),
    ];
    let clean = read(lines(&sample, Request::csv)).unwrap();
    for (header, line) in ways {
        let text = header.to_string() + &lines(&sample, line) + ",,\n";
        let trace = read(&text).unwrap_or_else(|error| panic!("{error}: {}", &text[..120]));
        assert!(trace == clean && trace.skipped().lines == 0, "{}", &text[..120]);
    }
}

#[test]
fn monitor_commands_name_their_keys() {
    let text = r#"OK
1700000000.100000 [0 [::1]:6000] "mGeT" "a" "b\"\\" "\xff"
1700000000.200000 [0 unix:/run/redis.sock] "HGETALL" "a"
1700000000.300000 [1 lua] "get" "a"
1700000000.400000 [0 127.0.0.1:1] "DEL" "a" "b\"\\" "never read"
1700000000.500000 [0 127.0.0.1:1] "MSET" "never read" "a" "a" "\xff"
1700000002.600000 [0 127.0.0.1:1] "PING"
"#;
    assert_eq!(counts(text), (vec![2, 1, 1, 1], 3));
    assert_eq!(read(text).unwrap().length(), secs(3));
}

#[test]
fn a_refill_after_a_miss_is_no_write() {
    let writes = |commands: &[(f64, u32, &str)]| counts(&monitor(commands)).1;
    let loaded = [(0.0, 1, "GET k"), (0.1, 1, "SET k v EX 5")];
    let after_load = |more: &[(f64, u32, &str)]| writes(&[&loaded, more].concat());
    assert_eq!(writes(&loaded), 0);
    // A stampede on pooled connections, an early refresh, and a miss after a delete.
    assert_eq!(
        after_load(&[(6.0, 1, "GET k"), (6.0, 2, "GET k"), (6.1, 3, "SETEX k 5 v"), (6.2, 4, "SETEX k 5 v")]),
        0
    );
    assert_eq!(after_load(&[(4.0, 2, "GET k"), (4.1, 2, "SET k v PX 5000")]), 0);
    assert_eq!(after_load(&[(1.0, 2, "DEL k"), (2.0, 3, "GET k"), (2.1, 4, "HSET k f v")]), 1);
    // The miss came just before the capture.
    assert_eq!(writes(&[(0.0, 1, "SET k v EX 5"), (1.0, 1, "GET k")]), 0);
    // Nobody has missed these.
    assert_eq!(after_load(&[(1.0, 2, "GET k"), (3.0, 3, "SET k v EX 5")]), 1);
    assert_eq!(after_load(&[(2.0, 1, "SET new v EX 5"), (3.0, 1, "GET new")]), 1);
    assert_eq!(writes(&[(0.0, 1, "GET k"), (1.0, 1, "GET k"), (2.0, 1, "SET k v")]), 1);
}

#[test]
fn an_access_log_is_keyed_by_the_whole_target() {
    let text = r#"::1 - bob [31/Jan/2024:18:00:05 +0100] "GET /a?page=1 HTTP/2.0" 200 5
::1 - "" [31/Jan/2024:17:00:06 +0000] "HEAD /a?page=1 HTTP/1.1" 200 0 "-" "x [y] \"z\""
::1 - - [31/Jan/2024:17:00:04 +0000] "GET /a?page=2 HTTP/1.1" 200 5
::1 - - [31/Jan/2024:17:00:05 +0000] "GET /a\" b HTTP/1.1" 400 5
::1 - - [31/Jan/2024:17:00:05 +0000] "POST /a?page=2 HTTP/1.1" 200 5
::1 - - [31/Jan/2024:17:00:05 +0000] "OPTIONS /a?page=2 HTTP/1.1" 200 5
::1 - - [31/Jan/2024:17:00:05 +0000] "\x16\x03\x01" 400 0
"#;
    assert_eq!((counts(text), read(text).unwrap().length()), ((vec![2, 1, 1], 1), secs(3)));
}

#[test]
fn twitters_keys_may_hold_commas() {
    let text = "0,a,b,3,9,1,get,0\n0,a,c,3,9,1,gets,0\n1,a,b,3,9,2,get,0\n1,d,1,9,1,get,0\n1,d,1,9,1,set,60\n2,d,1,9,1,incr,0\n2,d,1,9,1,delete,0\n";
    assert_eq!(counts(text), (vec![2, 1, 1], 2));
}

#[test]
fn torn_and_malformed_lines_are_skipped_and_counted() {
    let sample = sample();
    for format in FORMATS {
        let (early, late) = (lines(&sample[..100], format), lines(&sample[100..], format));
        let torn = format(&sample[7]);
        let trace =
            read(format!("{early}\r\n\"secret\n{late}{}", &torn[..torn.find("secret").unwrap()])).unwrap();
        assert_eq!(trace, read(early + &late).unwrap());
        assert_eq!((trace.skipped().lines, trace.skipped().first.unwrap().0), (2, 102));
    }
    // A file with no header must not get one from a bad first row.
    let trace = read(format!("x{}", lines(&sample, Request::twitter))).unwrap();
    assert_eq!((trace.skipped().lines, trace.records().count()), (1, sample.len() - 1));
    // What `tail -c` leaves of a stamp would put a request in 1970.
    let trace = read(&lines(&sample, Request::monitor)[6..]).unwrap();
    assert_eq!((trace.skipped().lines, trace.length()), (1, secs(70)));
}

#[test]
fn what_cannot_be_read_for_sure_is_refused_with_the_cause() {
    let mostly_junk = lines(&sample()[..3], Request::monitor) + &"secret\n".repeat(5);
    let whole = gzipped(lines(&sample(), Request::csv).as_bytes());
    let cases: [(&[u8], &str); 14] = [
        (mostly_junk.as_bytes(), "traffic.txt:4: it does not start with a time"),
        (b"", "is empty"),
        (b"OK\n", "has no reads"),
        (b"{\"url\": \"/secret\"}\n", "which column has the times; the columns are `url`"),
        (b"a secret\n", "traffic.txt:1: is no MONITOR capture"),
        (b"PK\x03\x04\0\0\0\0", "is not text"),
        (&whole[..whole.len() / 2], "cannot be read to its end"),
        (b"time,key\n1,5,secret\n2,25,secret\n", "traffic.txt:2: it has more cells"),
        (b"time,key\n1/31/2024 18:00,secret\n", "has no seconds"),
        (b"time,key\n45322.75,secret\n45322.76,secret\n", "spreadsheet's day number"),
        (b"time;key\n1,500;secret\n2,250;secret\n", "either of two things"),
        (b"time,user,page\n1.5,secret,secret\n", "the columns are `time`, `user`, `page`"),
        (b"time,key,count\n1.5,secret,2.5\n", "no whole number"),
        (b"timestamp,value\n2024-01-31 18:00:00,94\n2024-01-31 18:05:00,56\n", "use `curve`"),
    ];
    for (content, words) in cases {
        assert_refused(read(content), words);
    }
    assert_refused(read(vec![b'a'; 66 << 20]), "traffic.txt:1: a line may have 64 MiB");
    assert_refused(read("1,".repeat(20_000)), "traffic.txt:1: is no");
    assert_refused(Trace::read("no/such.log"), "no/such.log: No such file");
}

#[test]
fn lines_are_whole_across_the_blocks_of_a_large_file() {
    let sample = requests(20, |_| 2000.0, 500, 1.0, 0.0);
    let value = format!("{} [0 lua] \"SET\" \"big\" \"{}\"\n", sample[0].stamp(), "\\x00".repeat(700_000));
    let trace = read((value + &lines(&sample, Request::monitor) + "torn").replace('\n', "\r\n")).unwrap();
    assert_eq!(
        (trace.reads(), trace.skipped().first.unwrap().0),
        (sample.len() as u64, sample.len() as u64 + 2)
    );
}

#[test]
fn damage_costs_only_the_lines_that_it_touches_and_never_panics() {
    const BYTES: &[u8] = b"\"\\[] ,;.:e-+09\t\n\0\xff";
    let (mut rng, sample) = (rng(2), &sample()[..40]);
    let rates = |r: &Request| format!("{},{}K req/s", r.date("%F %T%.f"), r.key);
    for (format, line) in FORMATS.into_iter().chain([rates as _]).enumerate() {
        let (clean, mut readable) = (lines(sample, line).into_bytes(), 0);
        for _ in 0..150 {
            let (mut bytes, blows) = (clean.clone(), [1, 3, 200][rng.random_range(0..3)]);
            for _ in 0..blows {
                let at = rng.random_range(0..bytes.len());
                let put =
                    vec![BYTES[rng.random_range(0..BYTES.len())]; [0, 1, 1, 25][rng.random_range(0..4)]];
                bytes.splice(at..=at, put);
            }
            let (saved, unit) =
                (Saved::new(&bytes), (format == 4).then_some(stampede_sim::traffic::Unit::PerSecond));
            let options = stampede_sim::traffic::ReadOptions { unit, ..Default::default() };
            let capture = Capture::read(saved.path(), &options);
            readable += usize::from(capture.is_ok());
            if let Ok(Capture::Trace(trace)) = capture {
                assert!(trace.records().count() + 2 * blows + 4 >= sample.len(), "{}", bytes.escape_ascii());
            }
        }
        assert!(readable > 75, "format {format}: {readable}");
    }
}
