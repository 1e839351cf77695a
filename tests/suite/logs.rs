//! The logs of proxies and load generators, the prefixes that they come with, and columns that only look like a time.

use crate::captures::*;
use rand::RngExt;
use stampede_sim::traffic::{Capture, Trace};
use stampede_sim::{Time, ms, secs};
use std::io::Write;

/// A request every two seconds to one of six pages. Every tenth is a write.
fn shelves() -> Vec<Request> {
    (0..60)
        .map(|nth| Request {
            micros: 137_000 + 2_000_000 * nth,
            key: nth as u32 % 6,
            is_write: nth % 10 == 9,
        })
        .collect()
}

fn millis(request: &Request) -> i64 {
    EPOCH * 1000 + request.micros / 1000
}

fn haproxy(r: &Request) -> String {
    // HTTP/2 shows the whole URL.
    let (host, version) = if r.micros % 3 == 0 { ("https://shop.example", "2.0") } else { ("", "1.1") };
    format!(
        r#"[::1]:40000 [{}] front~ shop/web0 0/0/1/12/+13 200 900 - - ---- 1/1/0/0/0 0/0 {{a [b]|#22c\}} "{} {host}/secret/{} HTTP/{version}" 0/0/0/0/0"#,
        r.date("%d/%b/%Y:%T%.3f"),
        r.either("GET", "POST"),
        r.key
    )
}

const IIS: &str = "#Software: Microsoft Internet Information Services 10.0\n#Version: 1.0\n#Date: 2024-01-31 23:59:00\n\
    #Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip sc-status sc-substatus time-taken\n";

fn iis(r: &Request) -> String {
    format!(
        "{} 192.0.2.1 {} /secret id={} 443 - 198.51.100.7 200 0 14",
        r.date("%F %T"),
        r.either("GET", "POST"),
        r.key
    )
}

const K6_METRICS: [&str; 4] = ["http_reqs", "http_req_duration", "http_req_waiting", "http_req_failed"];
const K6_CSV: &str =
    "metric_name,timestamp,metric_value,check,error,group,method,name,status,url,extra_tags\n";

/// k6 stamps a request when it ends. Those for one page take three seconds.
fn k6_end(r: &Request) -> (Request, f64) {
    let took_ms = if r.key == 2 { 3000 } else { 4 };
    (Request { micros: r.micros + 1000 * took_ms, ..*r }, took_ms as f64)
}

fn k6_csv(r: &Request) -> String {
    let ((end, took), method) = (k6_end(r), r.either("GET", "POST"));
    let row = |metric| {
        format!(
            "{metric},{},{took:.6},,,,{method},Shelf,200,http://shop.example/secret/{},",
            end.date("%s"),
            r.key
        )
    };
    format!("{}\nvus,{},1.000000,,,,,,,,", K6_METRICS.map(row).join("\n"), end.date("%s"))
}

const K6_JSON: &str = "{\"type\":\"Metric\",\"data\":{\"name\":\"http_req_duration\",\"type\":\"trend\"},\"metric\":\"http_req_duration\"}\n";

fn k6_json(r: &Request) -> String {
    let (end, took) = k6_end(r);
    let url = format!("http://shop.example/secret/{}", r.key);
    let tags =
        serde_json::json!({ "method": r.either("GET", "POST"), "name": url, "status": "200", "url": url });
    let data = serde_json::json!({ "time": end.date("%FT%T%.6f%:z"), "value": took, "tags": tags });
    K6_METRICS
        .map(|metric| serde_json::json!({ "metric": metric, "type": "Point", "data": data }).to_string())
        .join("\n")
}

const GATLING: &str =
    "ASSERTION\tAAAA\nRUN\tdemo.Shop\tshop\t1706745000000\t \t3.10.5\nUSER\tbrowse\tSTART\t1706745000005\n";

fn gatling(r: &Request) -> String {
    // Older versions have a scenario and a user before the group.
    let before = ["", "7\t", "browse\t7\t"][r.micros as usize / 1_000_000 % 3];
    format!(
        "REQUEST\t{before}\tsecret {}\t{}\t{}\t{}",
        r.key,
        millis(r),
        millis(r) + 12,
        r.either("OK\t ", "KO\tfound 500")
    )
}

const JMETER: &str =
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,success,bytes,allThreads,URL,Latency\n";

fn jmeter(r: &Request) -> String {
    let transaction = "Visit,200,\"Number of samples in transaction : 1, number of failing samples : 0\",Shoppers 1-1,true,900,1,null,0";
    format!(
        "{0},12,View,200,OK,Shoppers 1-1,true,900,1,http://shop.example/secret/{1},11\n{0},12,{transaction}",
        millis(r),
        r.key
    )
}

type Lines = fn(&Request) -> String;

/// A format's header, its lines for one request, whether it has fractions of a second, and what is said of it.
type Format = (&'static str, Lines, bool, [&'static str; 2]);

const READS: &str = "119s, 54 reads of 6 keys, and 6 writes.";
const REQUESTS: &str = "119s, 60 requests of 6 keys. It does not tell reads from writes";
const FORMATS: [Format; 6] = [
    ("", haproxy, true, ["an HAProxy log", READS]),
    (IIS, iis, false, ["a W3C log", READS]),
    (K6_CSV, k6_csv, false, ["k6's CSV output", "6 writes. Not used: 240 rows about something else"]),
    (K6_JSON, k6_json, true, ["k6's JSON output", "6 writes. Not used: 181 rows about something else"]),
    (GATLING, gatling, true, ["a Gatling log", REQUESTS]),
    (JMETER, jmeter, true, ["JMeter's results", REQUESTS]),
];

fn times(trace: &Trace) -> Vec<(Time, bool)> {
    trace.records().map(|record| (record.at, record.is_write)).collect()
}

#[test]
fn each_format_gives_the_requests_that_were_sent() {
    for (header, line, has_fractions, said) in FORMATS {
        let text = header.to_string() + &lines(&shelves(), line);
        let (trace, has_writes) = (read(&text).expect(said[0]), said[1] != REQUESTS);
        let first = if has_fractions { ms(137) } else { Time::ZERO };
        let sent: Vec<_> = (0..60).map(|nth| (first + secs(2 * nth), has_writes && nth % 10 == 9)).collect();
        assert_eq!(
            (times(&trace), trace.reads_by_rank().len(), trace.skipped().lines),
            (sent, 6, 0),
            "{}",
            said[0]
        );
        said.iter().for_each(|words| assert_says(&read_as(&text, &Default::default()).unwrap(), words));
    }
}

#[test]
fn each_format_with_a_status_has_absent_keys_and_takes_patterns_of_paths() {
    for (header, line, _, [name, _]) in FORMATS.into_iter().filter(|format| format.0 != GATLING) {
        let gone = |r: &Request| match r.key {
            0 => [" 200 ", ",200,", "\"200\""]
                .iter()
                .fold(line(r), |text, ok| text.replace(ok, &ok.replace("200", "404"))),
            _ => line(r),
        };
        let options = named(|it| it.exclude = vec!["/secret*2".into()]);
        let said = read_as(header.to_string() + &lines(&shelves(), gone), &options).expect(name);
        ["of 4 keys, 10 re", "of 1 absent key", "10 requests for keys that you excluded"]
            .iter()
            .for_each(|it| assert_says(&said, it));
    }
}

#[test]
fn k6_output_that_was_cut_down_to_its_counter_still_reads() {
    let text = lines(&shelves(), |r| k6_csv(r).lines().next().unwrap().into());
    assert_says(
        &read_as(K6_CSV.to_string() + &text, &Default::default()).unwrap(),
        "54 reads of 6 keys, and 6 writes",
    );
}

#[test]
fn a_torn_line_of_k6_is_not_taken_for_another_metric() {
    let text = lines(&shelves(), k6_json) + &k6_json(&shelves()[0])[..50];
    assert_eq!(read(text).unwrap().skipped().first.unwrap().0, 241);
}

#[test]
fn a_w3c_log_may_start_over_but_not_with_other_fields() {
    let [early, late] = [&shelves()[..30], &shelves()[30..]].map(|part| lines(part, iis));
    let again = read(format!("{IIS}{early}{IIS}{late}")).unwrap();
    assert!(again == read(format!("{IIS}{early}{late}")).unwrap() && again.skipped().lines == 0);
    let swapped = IIS.replace("cs-uri-stem cs-uri-query", "cs-uri-query cs-uri-stem");
    assert_refused(read(format!("{IIS}{early}{swapped}{late}")), "traffic.txt:38: its #Fields are not those");
}

const PREFIXES: [&str; 11] = [
    "[pod/web.prod/nginx] ",
    "%FT%T%.9fZ ",
    "[pod/web-7d9f/nginx] ",
    "[pod/web-7d9f/nginx] %FT%T%.9f%:z ",
    "web-1  | ",
    "web-1  | %FT%T%.9fZ ",
    "%FT%T%.9fZ stdout F ",
    "%b %e %T edge1 haproxy[812]: ",
    "<134>%b %e %T edge1.example nginx: ",
    "%FT%T%.6f%:z edge1 nginx[812]: ",
    "<134>1 %FT%T%.6fZ - haproxy 812 - - ",
];

#[test]
fn the_prefix_of_syslog_docker_or_kubectl_changes_nothing() {
    let sample = requests(90, |_| 3.0, 10, 1.0, 0.1);
    let with_host = |r: &Request| format!("{}.example:443 {}", r.micros % 2, r.access_log());
    let json = |r: &Request| format!(r#"{{"time": "{}", "path": "/secret/{}"}}"#, r.stamp(), r.key);
    for line in [Request::access_log, with_host, Request::monitor, haproxy, json] {
        let plain = read(lines(&sample, line)).unwrap();
        for prefix in PREFIXES {
            let trace = read(lines(&sample, |r| r.date(prefix) + &line(r))).expect(prefix);
            assert!(trace == plain && trace.skipped().lines == 0, "{prefix}{}", line(&sample[0]));
        }
    }
    let table = read(lines(&sample, |r| format!("{} /secret/{}", r.date("%FT%T%.6fZ"), r.key))).unwrap();
    assert_eq!((table.reads(), table.reads_by_rank().len()), (sample.len() as u64, 10));
}

#[test]
fn a_prefix_comes_off_every_format_and_its_header() {
    let formats = FORMATS.map(|(header, line, ..)| (header, line));
    let tables: [(&str, Lines); 6] = [
        ("time,key,op\n", Request::csv),
        ("", Request::twitter),
        ("time key op\n", |r| r.csv().replace(',', " ")),
        ("", |r| r.csv().replace(',', " ")),
        ("time|key|op\n", |r| r.csv().replace(',', "|")),
        ("time_ms key\n", |r| format!("{} /secret/{}", r.micros / 1000, r.key)),
    ];
    for (header, line) in formats.into_iter().chain(tables) {
        let text = header.to_string() + &lines(&shelves(), line);
        let plain = read(&text).unwrap();
        for prefix in PREFIXES.map(|prefix| shelves()[0].date(prefix)) {
            let prefixed: String = text.lines().map(|line| format!("{prefix}{line}\n")).collect();
            let trace = read(&prefixed).expect(&prefixed[..200]);
            assert!(trace == plain && trace.skipped().lines == 0, "{}", &prefixed[..200]);
        }
    }
    for (header, stamp) in
        [("time | key\n", "%FT%T%.6fZ | "), ("", "%FT%T%.6fZ | "), ("time key\n", "%FT%T%.6fZ ")]
    {
        let table =
            header.to_string() + &lines(&shelves(), |r| format!("{}/secret/{}", r.date(stamp), r.key));
        assert_eq!(read(table).unwrap().reads_by_rank(), [10; 6]);
    }
}

#[test]
fn a_line_with_two_records_is_counted() {
    let alb = |r: &Request| {
        let request = format!("GET https://shop.example:443/secret/{} HTTP/1.1", r.key);
        format!(
            r#"h2 {} app/shop/0a 192.0.2.1:5 10.0.0.1:80 0 0 0 200 200 1 8 "{request}" "curl""#,
            r.date("%FT%T%.6fZ")
        )
    };
    // Each format, and how much is left of a record that is also torn.
    let formats: [(Lines, usize); 6] = [
        (haproxy, 70),
        (Request::access_log, 30),
        (alb, 50),
        (gatling, 25),
        (Request::monitor, 25),
        (Request::twitter, 23),
    ];
    let sample = shelves();
    for (line, torn) in formats {
        let (early, late) = (lines(&sample[..20], line), lines(&sample[22..], line));
        let (first, second) = (line(&sample[20]), line(&sample[21]));
        for first in [&first[..], &first[..torn]] {
            let trace = read(format!("{early}{first}{second}\n{late}")).unwrap();
            let skipped = (trace.skipped().lines, trace.skipped().first.map(|(line, _)| line));
            assert_eq!((trace.records().count(), skipped), (58, (1, Some(21))), "{first}{second}");
        }
    }
    let named_so = lines(&sample, |r| format!("REQUEST\tA REQUEST\tB REQUEST\t{0}\t{0}\tOK\t ", millis(r)));
    assert_eq!(read(named_so).unwrap().reads(), 60);
}

#[test]
fn a_message_that_syslog_repeats_counts_each_time() {
    for line in [haproxy, Request::access_log, Request::monitor] {
        let log = |times: u32| {
            let prefix = "Jan 31 18:00:00 edge1 web[14]: ";
            let repeat = format!("{prefix}message repeated {times} times: [ {}]\n", line(&shelves()[0]));
            lines(&shelves(), |r| prefix.to_string() + &line(r)) + &repeat
        };
        assert_eq!(read(log(50)).unwrap().reads(), 54 + 50);
        assert_refused(read(log(2_000_000)), "traffic.txt:61: a line may be repeated a million times");
    }
}

#[test]
fn a_quoted_cell_may_span_lines_but_a_torn_quote_costs_one() {
    // The long message takes the file past two blocks, so that one of them ends within a cell.
    for message in
        ["bad, very\nexpected x".to_string(), "\"\"a\"\",\n\n# b\n".into(), "at a.b(C)\n".repeat(4000)]
    {
        let text = JMETER.to_string()
            + &lines(&shelves(), |r| jmeter(r).replace(",OK,", &format!(",\"{message}\",")));
        for end in ["\n", "\r\n"] {
            let trace = read(format!("{text}torn").replace('\n', end)).unwrap();
            assert_eq!((trace.reads_by_rank(), trace.skipped().lines), (&[10; 6][..], 1));
            assert_eq!(trace.skipped().first.unwrap().0, text.lines().count() as u64 + 1);
        }
    }
    let torn = rows("time,key", 60, |nth| format!("{nth},{}", if nth % 20 == 5 { "\"" } else { "secret" }));
    let trace = read(torn).unwrap();
    assert_eq!((trace.reads(), trace.skipped().lines), (57, 3));
}

#[test]
fn a_quote_in_a_header_that_haproxy_captured_is_not_the_request() {
    let text = lines(&shelves(), |r| haproxy(r).replace("#22c", "Mozilla \"x\""));
    assert_eq!(read(text).unwrap(), read(lines(&shelves(), haproxy)).unwrap());
}

#[test]
fn a_file_with_no_reads_says_what_it_has() {
    assert_refused(
        read(lines(&shelves(), |r| haproxy(r).replace("GET", "secret")) + "torn"),
        "has no reads; it has 54 requests with no known method; line 1 is the first that neither reads nor writes; \
         line 61 was skipped, since it has no [time]",
    );
}

#[test]
fn a_word_before_the_client_is_a_host_only_if_it_looks_like_one() {
    let said = |word: &str| {
        let text = lines(&shelves(), |r| {
            format!("{} {}", word.replace('#', &(r.micros / 60_000_000).to_string()), r.access_log())
        });
        read_as(text, &Default::default()).unwrap()
    };
    for host in ["shop#.example", "shop#:8080", "10.0.0.#:80", "shop#.xn--p1ai"] {
        assert_says(&said(host), "a key has the host");
        assert_says(&said(host), "54 reads of 12 keys");
    }
    for word in ["170674554#.250", "9f3c#a7e", "web-7d9f-#", "web-7d9.x#", "23:59:0#", "[info#]", "web#.prod"]
    {
        assert_says(
            &said(word),
            "54 reads of 6 keys, and 6 writes. Not used: 60 words beside the client's address",
        );
    }
    assert_says(&said("web#.prod"), "web0.prod");
}

#[test]
fn a_column_is_the_time_only_if_it_reads_as_one() {
    let unclear = [
        lines(&shelves(), |r| format!("Mar 11 09:00:{:02} /secret/{}", r.micros / 2_000_000, r.key)),
        lines(&shelves(), |r| format!("200,/secret/{}", r.key)),
        lines(&shelves(), |r| format!("{},/secret/{}", 900 + r.key * 7 % 5, r.key)),
        rows("response_time,url", 60, |nth| format!("{},/secret", nth * 7 % 40)),
        rows("elapsed,url", 60, |nth| format!("{},/secret", nth * 7 % 40)),
        rows("url,ms", 60, |nth| format!("/secret,{}", nth * 7 % 40)),
        lines(&shelves(), |r| format!("/secret,{},{}", millis(r), millis(r) + 5000)),
    ];
    unclear.iter().for_each(|text| assert_refused(read(text), "time_column: is required"));
    assert_says(&read_as(&unclear[3], &named(|it| it.time = Some("1".into()))).unwrap(), "40s, 60 requests");
    assert_eq!(
        read(rows("arrival_time,url", 60, |nth| format!("{nth},/secret"))).unwrap().length(),
        secs(60)
    );
}

#[test]
fn thousands_of_rows_in_one_second_are_a_question() {
    let text = rows("time,key", 3000, |nth| format!("11,/secret/{}", nth % 7));
    assert_refused(
        read(&text),
        "time_column: is required, since `time` puts all 3000 rows within one second",
    );
    assert_says(
        &read_as(&text, &named(|it| it.time = Some("time".into()))).unwrap(),
        "1s, 3,000 requests of 7 keys",
    );
}

#[test]
fn a_refusal_names_the_option_that_helps() {
    let text = rows("time,key,method,count", 60, |nth| format!("{nth}.5,secret,card,{nth}.5"));
    assert_refused(
        read(&text),
        "operation_column: must say which column has the operations, or `none`; in line 2,",
    );
    let mut options = named(|it| it.operation = Some("none".into()));
    assert_refused(
        read_as(&text, &options),
        "count_column: must say which column says how many requests a row stands for, or `none`",
    );
    options.count = Some("none".into());
    assert_says(&read_as(&text, &options).unwrap(), "60 requests of 1 key");
    assert_refused(read("time,key,op,method\n1,secret,get,get\n"), "has the operations, or `none`");
}

#[test]
fn zstd_with_the_longest_window_opens() {
    let (text, mut encoder) =
        (lines(&shelves(), Request::twitter), zstd::Encoder::new(Vec::new(), 1).unwrap());
    encoder.window_log(31).and_then(|()| encoder.write_all(text.as_bytes())).unwrap();
    let packed = encoder.finish().unwrap();
    assert!(zstd::decode_all(&packed[..]).is_err(), "the usual limit refuses it");
    assert_eq!(read(packed).unwrap(), read(text).unwrap());
}

#[test]
fn no_damage_to_any_format_makes_a_reader_panic() {
    let pieces = "\"|\\|[|]| |,|\t|\n|:|/|#|-|>|0|9999999999999999999|1e99|.|\0|é|null|OK|FIELDS|+Inf|\" \""
        .split('|');
    let (pieces, mut rng, sample) = (pieces.collect::<Vec<_>>(), rng(4), &shelves()[..12]);
    let commands = [
        "HSETEX h EX 1 FIELDS 1 f v",
        "MSETEX 1 a v PX 9",
        "ZADD z NX 1 m",
        "JSON.MGET a b $",
        "RENAME a b",
        "GET a",
    ];
    let mut files: Vec<String> =
        FORMATS.iter().map(|(header, line, ..)| header.to_string() + &lines(sample, line)).collect();
    files
        .extend(PREFIXES.iter().step_by(3).map(|prefix| lines(sample, |r| r.date(prefix) + &r.access_log())));
    files.push(monitor(&(0..12).map(|nth| (nth as f64, 1, commands[nth % 6])).collect::<Vec<_>>()));
    files.push(rows("time,le,value", 12, |nth| {
        format!("{},{},>{nth} req/s", nth / 2, ["1", "+Inf"][nth as usize % 2])
    }));
    let thoroughness: usize =
        std::env::var("STAMPEDE_THOROUGHNESS").map_or(1, |times| times.parse().unwrap());
    for file in files {
        let (options, mut readable) =
            (named(|it| it.series = file.contains("+Inf").then(|| "sum".into())), 0);
        for _ in 0..40 * thoroughness {
            let mut bytes = file.clone().into_bytes();
            for _ in 0..[1, 2, 30][rng.random_range(0..3)] {
                let (at, piece) =
                    (rng.random_range(0..=bytes.len()), pieces[rng.random_range(0..pieces.len())]);
                bytes.splice(at..bytes.len().min(at + [0, 1, 4, 20][rng.random_range(0..4)]), piece.bytes());
            }
            readable += usize::from(Capture::read(Saved::new(&bytes).path(), &options).is_ok());
        }
        assert!(readable > 10 * thoroughness, "{readable} of {}", &file[..80]);
    }
}
