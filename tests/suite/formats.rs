//! Each known format is read by its layout, and any other table only where its columns leave no doubt.

use crate::captures::*;
use crate::common::assert_near;
use stampede_sim::analysis::fit;
use stampede_sim::capture::{Graph, Measure};
use stampede_sim::report::Report;
use stampede_sim::scenario::ClassKind;
use stampede_sim::traffic::{Capture, Rates, ReadOptions, Trace, Unit};
use stampede_sim::{Metric, Override, Preset, Result, mins, secs, simulate};

fn capture(text: &str, options: &ReadOptions) -> Result<Capture> {
    Capture::read(Saved::new(text).path(), options)
}

#[track_caller]
fn fitted_rps(text: &str, options: &ReadOptions) -> f64 {
    fit(Saved::new(text).path(), options).unwrap().scenario.traffic.rps.unwrap()
}

fn sample() -> Vec<Request> {
    requests(60, |_| 20.0, 20, 1.0, 0.1)
}

fn date(seconds: f64) -> String {
    Request { micros: (seconds * 1e6) as i64, key: 0, is_write: false }.date("%F %T%.f")
}

#[test]
fn every_log_gives_the_requests_that_were_written() {
    let target = |r: &Request| format!("/p/{}?page={}", r.key / 2, r.key % 2);
    let request = |r: &Request| format!("{} {} HTTP/1.1", r.either("GET", "PUT"), target(r));
    let nginx = |r: &Request| serde_json::json!({ "time": r.date("%FT%T%:z"), "request": request(r), "response": 200, "bytes": 9 });
    let docker = |stream: &str, log: String| serde_json::json!({ "log": log, "stream": stream, "time": "2030-01-01T00:00:00Z" });
    type Line<'a> = &'a dyn Fn(&Request) -> String;
    let logs: [(&str, &str, bool, Line); 7] = [
        ("JSON lines (time `time`, key `request`", "", false, &|r| nginx(r).to_string()),
        ("JSON lines (time `msec`, key `request_uri`", "", true, &|r| {
            let (local, method) = (r.date("%d/%b/%Y:%T +0000"), r.either("GET", "PUT"));
            let fields = format!(
                r#""request_time":"0.004","request_method":"{method}","uri":"/p","agent":"a\t\"b\\""#
            );
            format!(
                r#"{{"time_local":"{local}","msec":"{}",{fields},"request_uri":"{}"}}"#,
                r.stamp(),
                target(r)
            )
        }),
        ("JSON lines", "", false, &|r| docker("stdout", format!("{}\n", nginx(r))).to_string()),
        ("an access log", "", false, &|r| {
            let line = r.access_log() + "\n";
            let pieces = [("stderr", "[warn] slow\n"), ("stdout", &line[..30]), ("stdout", &line[30..])];
            pieces.map(|(stream, log)| docker(stream, log.into()).to_string()).join("\n")
        }),
        ("an AWS ALB log", "", true, &|r| {
            let (created, answered) =
                (r.date("%FT%T%.6fZ"), Request { micros: 90_000_000, ..*r }.date("%FT%T%.6fZ"));
            let request = request(r).replacen(" /", " https://shop.example:443/", 1);
            let tail =
                format!(r#""a \"b\" c" - - arn:tg "Root=1-0-0" "-" "-" 0 {created} "forward" "-" "-""#);
            format!(
                r#"h2 {answered} app/shop/0a 192.0.2.1:5000 10.0.0.1:80 0.001 0.04 0 200 200 120 800 "{request}" {tail}"#
            )
        }),
        (
            "a CloudFront log",
            "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes cs-method cs(Host) cs-uri-stem sc-status cs-uri-query\n",
            false,
            &|r| {
                format!(
                    "{}\tAAA1\t500\t{}\tcdn.example\t{}",
                    r.date("%F\t%T"),
                    r.either("GET", "PUT"),
                    target(r).replace('?', "\t200\t")
                )
            },
        ),
        (
            "a Meta kvcache trace",
            "op_time,key,key_size,op,op_count,size,cache_hits,ttl,usecase\n",
            false,
            &|r| {
                format!(
                    "{},k{},40,{},1,80,1,0,2720000000",
                    600_000_000 + r.micros / 1_000_000,
                    r.key,
                    r.either("GET_LEASE", "DELETE")
                )
            },
        ),
    ];
    let sample = sample();
    // Keys that are read equally often are ranked by their names, which differ here.
    let times = |trace: &Trace| {
        let mut all: Vec<_> =
            trace.records().map(|it| (it.at, it.is_write, trace.reads_by_rank()[it.key as usize])).collect();
        all.sort();
        all
    };
    for (name, header, is_exact, line) in logs {
        let fit = fit(Saved::new(header.to_string() + &lines(&sample, line)).path(), &Default::default())
            .expect(name);
        let clean = read(lines(&sample, if is_exact { Request::csv } else { Request::access_log })).unwrap();
        assert!(
            times(fit.capture.trace().unwrap()) == times(&clean) && fit.capture.skipped().lines == 0,
            "{name}"
        );
        let said = &fit.summary().verdict[0];
        let facts =
            format!("1m, 1,{:03} reads of 20 keys, and {} writes", clean.reads() - 1000, clean.writes());
        assert!(said.contains(name) && said.contains(&facts), "{said}");
    }
}

#[test]
fn zstd_is_read_frame_after_frame() {
    let text = lines(&sample(), Request::twitter);
    let frames = [&text[..500], &text[500..]].map(|part| zstd::encode_all(part.as_bytes(), 1).unwrap());
    assert_eq!(read(frames.concat()).unwrap(), read(&text).unwrap());
    assert_refused(read(&frames[1][..200]), "cannot be read to its end");
}

#[test]
fn a_count_weighs_its_row_and_is_spread_until_the_next() {
    let table = |name: &str, step: i64| {
        let row =
            |nth: i64| format!("{},/p/{},{}", date((nth / 3 * step) as f64), nth % 3, 1000 / (nth % 3 + 1));
        rows(&format!("time,path,{name}"), 30, row)
    };
    assert_eq!(fitted_rps(&table("request_count", 1), &Default::default()), 1833.0);
    let trace = read(table("count", 60)).unwrap();
    assert_eq!((trace.length(), trace.reads_by_rank()), (mins(10), &[10_000, 5000, 3330][..]));
    assert_near(trace.records().filter(|record| record.at < secs(30)).count() as f64, 1833.0 / 2.0, 0.1);

    assert_refused(read(table("views", 1)), "count_column: is required");
    assert_eq!(fitted_rps(&table("views", 1), &named(|it| it.count = Some("Views".into()))), 1833.0);
    assert_eq!(fitted_rps(&table("views", 1), &named(|it| it.count = Some("none".into()))), 3.0);
    assert_eq!(read("time,key,count\n0,a,\"1,500\"\n1,a,20\n").unwrap().reads(), 1520);
    assert_refused(read("time,key,count\n0,a,1000000000000\n"), "a billion requests");
    let kvcache = rows("op_time,key,key_size,op,op_count,size,cache_hits,ttl", 208, |nth| {
        format!("{},k{},40,GET,5,80,5,0", nth / 10, nth % 20)
    });
    assert_eq!(read(kvcache).unwrap().reads(), 1040);
}

#[test]
fn two_candidates_are_a_question_that_an_option_answers() {
    let line = |r: &Request| format!("{},/p/{},{}", r.stamp(), r.key, r.key % 2);
    let text = format!("timestamp,path,api_key\n{}", lines(&sample(), line));
    assert_refused(
        read(&text),
        "key_column: is required, to say which column has the keys; the columns are `timestamp`, `path`, `api_key`",
    );
    assert_refused(capture(&text, &named(|it| it.key = Some("url".into()))), "`url` is no column");
    for key in ["path", "2"] {
        let scenario =
            Saved::new(&text).scenario(&format!("trace = 'traffic.txt'\nkey_column = '{key}'"), &[]).unwrap();
        assert_eq!(scenario.traffic.recording.unwrap().reads_by_rank().len(), 20);
    }
    let two_times =
        rows("started,ended,key", 9, |nth| format!("{},{},a", date(nth as f64), date(5.0 * nth as f64)));
    assert_refused(read(&two_times), "time_column: is required");
    assert_eq!(
        capture(&two_times, &named(|it| it.time = Some("ended".into()))).unwrap().trace().unwrap().length(),
        secs(41)
    );
    assert_refused(
        capture(&lines(&sample(), Request::monitor), &named(|it| it.key = Some("2".into()))),
        "no columns to name",
    );
}

#[test]
fn rates_are_never_taken_for_keys() {
    let usual = ReadOptions::default();
    let polled = |name| {
        rows(name, 60, |nth| {
            format!("{},{}", date(10.0 * nth as f64 + (nth % 7) as f64 / 100.0), 8000 + 1000 * (nth % 2))
        })
    };
    assert_near(fitted_rps(&polled("timestamp,req_per_sec"), &usual), 8500.0, 0.001);
    assert_refused(capture(&polled("timestamp,api"), &usual), "curve_unit: is required");
    assert_refused(read(polled("timestamp,api")), "use `curve`");
    // Four buckets at their own values, and two gaps of two buckets at the mean of their neighbours.
    let gaps = rows("Time,api", 4, |nth| {
        format!(
            "{},{} req/s",
            date([0.0, 60.0, 240.0, 420.0][nth as usize]),
            [100, 200, 400, 800][nth as usize]
        )
    });
    assert_eq!(fitted_rps(&gaps, &usual), (1500.0 + 2.0 * 300.0 + 2.0 * 600.0) / 8.0);
}

#[test]
fn a_unit_in_the_cells_decides_over_any_word_in_a_legend() {
    let graph = |legend: &str, step: f64, unit: &str| {
        rows(&format!("Time,\"{legend}\""), 30, |nth| format!("{},1.2K{unit}", date(step * nth as f64)))
    };
    let cases = [
        ("hits by key", 60.0, " req/s", 1200.0),
        ("key", 60.0, " req/s", 1200.0),
        ("requests per minute", 60.0, " req/s", 1200.0),
        ("api", 0.5, " req/s", 1200.0),
        ("api (req/s)", 60.0, "", 1200.0),
        ("sum(increase(requests_total{job=\"\"rps-gateway\"\"}[1m]))", 60.0, "", 20.0),
        ("increase(requests_total[5m])", 60.0, "", 4.0),
        ("rate(requests_total{path=~\"\"/a/.*\"\"}[5m])", 60.0, "", 1200.0),
    ];
    for (legend, step, unit, rps) in cases {
        assert_eq!(fitted_rps(&graph(legend, step, unit), &Default::default()), rps, "{legend}");
    }
    assert_refused(capture(&graph("rps-gateway", 60.0, ""), &Default::default()), "curve_unit: is required");
    let counter = rows("Time,requests_total", 9, |nth| format!("{},{}", 60 * nth, 500 * nth));
    assert_refused(capture(&counter, &named(|it| it.unit = Some(Unit::PerSecond))), "a counter");
}

#[test]
fn prometheus_and_long_tables_have_series() {
    let series = |pod: &str, base: i64| {
        let values: Vec<_> = (0..21).map(|nth| (EPOCH + 15 * nth, (base + nth).to_string())).collect();
        serde_json::json!({ "metric": { "pod": pod }, "values": values })
    };
    let answer = |result: Vec<_>| serde_json::json!({ "status": "success", "data": { "resultType": "matrix", "result": result } });
    let one = fit(Saved::new(answer(vec![series("a", 100)]).to_string()).path(), &Default::default())
        .unwrap()
        .scenario;
    assert_eq!((one.traffic.rps, one.guessed[0].as_str()), (Some(110.0), "traffic.rps"));

    let two = format!("{:#}", answer(vec![series("a", 100), series("b", 200)]));
    let row = |pod: i64, nth: i64| {
        format!("q,{},{},{}", ["a", "b"][pod as usize], date(15.0 * nth as f64), 100 + 100 * pod + nth)
    };
    let by_time = rows("query,group,time,value", 42, |nth| row(nth % 2, nth / 2));
    let by_series = rows("query,group,time,value", 42, |nth| row(nth / 21, nth % 21));
    for text in [two, by_time, by_series] {
        let options = |series: Option<&str>| {
            named(|it| (it.unit, it.series) = (Some(Unit::PerSecond), series.map(String::from)))
        };
        assert_eq!(
            ["a", "2", "sum"].map(|series| fitted_rps(&text, &options(Some(series)))),
            [110.0, 210.0, 320.0]
        );
        assert_refused(capture(&text, &options(None)), "the file has 2 series");
    }
    let unlabelled = rows("time,rps", 40, |nth| format!("{},5", 60 * (nth / 2)));
    assert_refused(capture(&unlabelled, &Default::default()), "its time is that of line");
    let staggered = rows("host,time,rps", 40, |nth| {
        format!("h{},{},5", nth % 2, 30 * nth).replace("h0", "a").replace("h1", "b")
    });
    assert_refused(capture(&staggered, &named(|it| it.series = Some("sum".into()))), "cannot be added");
}

#[test]
fn a_graph_has_any_measure_and_the_time_at_which_it_began() {
    let saved =
        Saved::new("Time,CPU,p99\n2024-01-31T18:00:00+01:00,85%,40 ms\n2024-01-31T18:01:00+01:00,,1.2 s\n");
    let graph = Graph::read(saved.path(), &Default::default()).unwrap();
    assert_eq!((graph.started.unwrap().to_string(), graph.bucket), ("2024-01-31T18:00:00".into(), mins(1)));
    let [cpu, p99] = ["cpu", "p99"].map(|name| graph.series(name).unwrap());
    let [cpu, p99] =
        [cpu, p99].map(|series| (series.values.into_values().collect::<Vec<_>>(), series.measure));
    assert_eq!(cpu, (vec![Some(0.85), None], Some(Measure::Share)));
    assert_eq!(p99, (vec![Some(40.0), Some(1200.0)], Some(Measure::Milliseconds)));
}

#[test]
fn a_stray_time_is_named_and_stretches_nothing() {
    let sample = sample();
    let (text, stray) = (lines(&sample, Request::csv), |seconds: i64| {
        Request { micros: seconds * 1_000_000, ..sample[0] }.csv() + "\n"
    });
    for (seconds, is_first) in [(30 * 86_400, false), (100, false), (-3600, true)] {
        let trace =
            read(if is_first { stray(seconds) + &text } else { text.clone() + &stray(seconds) }).unwrap();
        let (line, cause) = trace.skipped().first.unwrap();
        assert!(trace == read(&text).unwrap() && cause.contains("far from"));
        assert_eq!(line, if is_first { 1 } else { sample.len() as u64 + 1 });
    }
    let graph = rows("time,rps", 31, |nth| format!("{},5", if nth == 30 { 3_000_000 } else { 60 * nth }));
    let rates = Rates::read(Saved::new(graph).path(), &Default::default()).unwrap();
    assert_eq!((rates.length(), rates.skipped.first.unwrap().0), (mins(30), 32));
}

#[test]
fn hosts_stay_apart_and_a_404_is_an_absent_key() {
    let line = |r: &Request| match r.micros % 4 {
        0 => format!("127.0.0.1:80 {}", r.access_log().replace(" 200 ", " 404 ")),
        1 => format!("a.example:80 {}", r.access_log()),
        2 => format!("A.example:443 {}", r.access_log()),
        _ => format!("b.example:443 {}", r.access_log()),
    };
    let sample = requests(100, |_| 40.0, 5, 0.0, 0.0);
    let (saved, absent) =
        (Saved::new(lines(&sample, line)), sample.iter().filter(|r| r.micros % 4 == 0).count() as f64);
    let fitted = fit(saved.path(), &Default::default()).unwrap().scenario;
    assert_eq!(
        (fitted.traffic.keys, fitted.classes[0].kind, fitted.classes[0].keys),
        (10, ClassKind::Absent, 5)
    );
    assert_near(fitted.classes[0].rps, absent / 100.0, 0.001);

    let replay = saved.scenario("trace = 'traffic.txt'", &["cache.ttl=1d", "start=warm"]).unwrap();
    assert_eq!(simulate(&replay, &Preset::Naive.into(), 1).unwrap()[Metric::DbQueries], absent);
    let faster = replay.changed(&[Override::new("traffic.speed", 2)]).unwrap();
    assert_eq!(faster.classes.iter().map(|class| class.rps).collect::<Vec<_>>(), [absent / 50.0]);
    let one_host =
        saved.scenario("trace = 'traffic.txt'\ninclude = ['b.*']\nexclude = ['/secret/1']", &[]).unwrap();
    assert_eq!((one_host.traffic.recording.unwrap().reads_by_rank().len(), one_host.classes.len()), (4, 0));
}

#[cfg(feature = "cli")]
#[test]
fn the_command_reads_standard_input_and_names_its_own_options() {
    let text = format!("time,path,url\n{}", lines(&sample(), |r| format!("{},{},x", r.stamp(), r.key)));
    let shop = "runs = 1\ncache.ttl = '9s'\ndb = { query = '9ms', cores = 1, pool = 9 }\ntraffic = { trace = '-', key_column = 'path' }";
    let place = crate::common::Place::empty().with("reads.csv", text).with("shop.toml", shop);
    let piped = |words: &str, status| {
        crate::binary::finish(
            place.command(words).stdin(std::fs::File::open(place.path("reads.csv")).unwrap()),
            status,
        )
    };
    assert!(piped("fit -", 2).err.contains("--key is required"));
    assert!(
        piped("fit - --key path --csv-only --threads 1", 0).out.contains("keys = 20")
            && place.path("stampede-out/stdin").exists()
    );
    for form in ["", "--json"] {
        let printed = piped(&format!("run ./shop.toml --strategy naive --csv-only {form}"), 0).out;
        assert!(printed.contains("was read as a CSV file (time `time`, key `path`): 1m, "), "{printed}");
    }
}

#[test]
fn json_lines_may_have_any_line_end() {
    let line = |nth: u32| format!(r#"{{"time":"{}","path":"/p/{}"}}"#, date(f64::from(nth) / 10.0), nth % 7);
    for end in ["\n", "\r\n", "\r"] {
        let text: String = (0..600).map(|nth| line(nth) + end).collect();
        assert_near(fitted_rps(&text, &ReadOptions::default()), 10.0, 0.01);
    }
}
