//! All that a file holds is used, or is counted and named in the line that says how it was read.

use crate::captures::*;
use crate::common::in_repository;
use stampede_sim::traffic::Unit;

fn said(text: impl AsRef<[u8]>) -> String {
    read_as(text, &Default::default()).unwrap()
}

/// The reads of each key and the writes, when these commands come a second apart.
#[track_caller]
fn counts(commands: &[&str]) -> (Vec<u32>, u64) {
    let trace = read(monitor(
        &(0..).zip(commands).map(|(at, words)| (f64::from(at) * 40.0, 1, *words)).collect::<Vec<_>>(),
    ))
    .unwrap();
    assert_eq!(trace.skipped().first, None);
    (trace.reads_by_rank().to_vec(), trace.writes())
}

#[test]
fn every_command_of_a_capture_is_accounted_for() {
    let commands = [
        (0.0, 1, "GET a:1"),
        (0.001, 1, "SET lock:a:1 t NX PX 900"),
        (0.1, 1, "SET a:1 v EX 60"),
        (0.101, 1, "DEL lock:a:1"),
        (2.0, 1, "GET a:1"),
        (2.1, 1, "EXPIRE a:1 60"),
        (3.0, 1, "DEL a:1 a:2"),
        (4.0, 1, "EXISTS a:1"),
        (4.1, 1, "PING"),
        (4.2, 1, "ping"),
        (4.3, 1, "FT.SEARCH secret"),
        (4.4, 1, "FLUSHALL"),
        (4.5, 1, "GET other:1"),
    ];
    let text = format!("# Monday\nOK\n{}torn\n", monitor(&commands));
    let line = read_as(text, &named(|it| it.exclude = vec!["other:*".into()])).unwrap();
    let parts = [
        "5s, 2 reads of 1 key, and 1 write. Not used: ",
        "1 question about a key (EXISTS)",
        "2 other commands (PING)",
        "1 unknown command (FT.SEARCH)",
        "1 command for a whole database (FLUSHALL)",
        "1 comment",
        "1 refill after a miss",
        "1 command about an expiry alone",
        "2 commands on locks",
        "1 command on keys that you excluded",
        "1 write to keys that nobody reads",
        "Skipped 1 line of the traffic file, line 16",
    ];
    parts.iter().for_each(|part| assert_says(&line, part));
}

#[test]
fn reads_and_writes_are_those_of_redis_s_own_table() {
    let table = std::fs::read_to_string(in_repository("tests/data/redis_commands.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let [name, flag, access, first_key, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        // Any word may be a key, a count of keys or a TTL.
        let commands = [(0.0, 1, "MGET 1 2"), (0.0, 1, "HGETALL 1"), (50.0, 2, &*format!("{name} 1 1 1 1"))];
        let trace = read(monitor(&commands)).unwrap();
        assert_eq!(trace.skipped().first, None, "{name}");
        // These write only if asked to, or only a TTL.
        let is_read = ["getex", "hgetex", "sort", "georadius", "georadiusbymember"].contains(&name);
        let is_about_ttl = ["ttl", "expire", "persist"].iter().any(|word| name.contains(word));
        let expected = match (flag, access) {
            _ if is_about_ttl || name.starts_with("xread") || name.ends_with("_ro") && first_key == "0" => {
                (false, false)
            }
            _ if is_read => (true, false),
            ("readonly", "access") => (true, false),
            ("write", _) => {
                (false, !["flushall", "flushdb", "swapdb", "trimslots", "migrate"].contains(&name))
            }
            _ => (false, false),
        };
        assert_eq!((trace.reads() > 3, trace.writes() > 0), expected, "{name}");
    }
    let names: Vec<&str> = table.lines().skip(1).filter_map(|row| row.split('\t').next()).collect();
    let all: Vec<String> = names.iter().map(|name| format!("{name} 1 1 1 1")).collect();
    assert!(
        !said(monitor(&all.iter().map(|words| (0.0, 1, words.as_str())).collect::<Vec<_>>()))
            .contains("unknown")
    );
}

#[test]
fn newer_commands_name_their_keys_and_fields() {
    let sample = requests(20, |_| 30.0, 10, 1.0, 0.0);
    let hottest_is_a_field = |r: &Request| match r.key {
        1 => r.monitor().replace("GET", "HGETEX") + r#" "EX" "60" "FIELDS" "1" "v""#,
        _ => r.monitor(),
    };
    assert_eq!(
        read(lines(&sample, hottest_is_a_field)).unwrap().reads_by_rank(),
        read(lines(&sample, Request::monitor)).unwrap().reads_by_rank()
    );
    assert_eq!(
        counts(&["HGETEX h PX 9 FIELDS 2 f1 f2", "HGET h f1", "HGETDEL h FIELDS 1 f2"]),
        (vec![2, 1], 1)
    );
    assert_eq!(
        counts(&["JSON.MGET a b $", "JSON.GET a $", "JSON.MSET a $ 1 b $ 2", "JSON.MERGE a $ 1"]),
        (vec![2, 1], 3)
    );
    assert_eq!(
        counts(&["ZUNION 2 a b WITHSCORES", "MSETEX 2 a 1 b 2 EX 9", "RENAME a b", "EXPIRE b -1"]),
        (vec![1, 1], 5)
    );
    assert_eq!(counts(&["ZSCORE z m1", "ZSCORE z m2", "ZADD z CH 5 m1", "ZREM z m3"]), (vec![1, 1], 1));
    assert_says(&said(monitor(&[(0.0, 1, "HGET h f"), (0.1, 1, "HSETEX h EX 5 FIELDS 1 f v")])), "1 refill");
}

#[test]
fn the_rest_of_a_log_or_a_table_is_counted() {
    let sample = requests(20, |_| 5.0, 3, 0.0, 0.0);
    let odd = ["OPTIONS /secret HTTP/1.1", "-", "secret /a"]
        .map(|it| sample[0].access_log().replace("GET /secret", it) + "\n");
    let log = lines(&sample, Request::access_log) + &odd.concat();
    assert_says(
        &said(&log),
        "Not used: 1 request with another method (OPTIONS); 2 requests with no known method.",
    );

    let docker = |stream: &str, log: &str| {
        serde_json::json!({ "log": format!("{log}\n"), "stream": stream }).to_string()
    };
    let wrapped = lines(&sample, |r| docker("stdout", &r.access_log())) + &docker("stderr", "secret");
    assert_says(&said(wrapped), "Not used: 1 line of standard error.");

    let table =
        format!("Shop report\ntime,key,op,bytes,agent\n{}", lines(&sample, |r| r.csv() + ",9,secret"));
    assert_says(&said(table), "Not used: 1 line above the table; 2 other columns (bytes, agent).");
}

#[test]
fn cumulative_buckets_are_not_added_up() {
    let options = named(|it| (it.series, it.unit) = (Some("sum".into()), Some(Unit::PerSecond)));
    let buckets = [("0.1", 900), ("1", 990), ("+Inf", 1000)];
    let answer = |buckets: &[(&str, i64)], pods: &[&str]| {
        let series = |pod: &str, (le, rps): &(&str, i64)| {
            let values: Vec<_> = (0..40).map(|nth| (EPOCH + 15 * nth, rps.to_string())).collect();
            serde_json::json!({ "metric": { "le": le, "pod": pod }, "values": values })
        };
        let result: Vec<_> =
            pods.iter().flat_map(|pod| buckets.iter().map(|bucket| series(pod, bucket))).collect();
        serde_json::json!({ "data": { "resultType": "matrix", "result": result } }).to_string()
    };
    let wide = |header: &str, values: &str| rows(header, 40, |nth| format!("{},{values}", 15 * nth));
    let long = rows("time,le,value", 120, |nth| {
        format!("{},{},{}", nth / 3 * 15, buckets[nth as usize % 3].0, buckets[nth as usize % 3].1)
    });
    let labelled = wide(r#"Time,"{le=""0.1""}","{le=""1""}","{le=""+Inf""}""#, "900,990,1000");
    let [legends, heatmap] = ["900,990,1000", "900,90,10"].map(|values| wide("Time,0.1s,1s,+Inf", values));
    for text in [answer(&buckets, &["a"]), long, labelled, legends, heatmap] {
        assert_says(&read_as(text, &options).unwrap(), "and 600,000 requests");
    }
    assert_says(
        &read_as(answer(&buckets, &["a", "b"]), &options).unwrap(),
        "the 2 series for `+Inf` among the 6",
    );
    assert_refused(read_as(answer(&buckets[..2], &["a"]), &options), "cannot be `sum`");
}

#[test]
fn a_graph_names_its_bounds_gaps_and_repeats() {
    let text = "time,a,b\n0,5 req/s,1\n60,>9 req/s,1\n60,>9 req/s,1\n120,5 req/s,\n180,5 req/s,1\n240,5 req/s,1\n300,5 req/s,1\n";
    let line = read_as(text, &named(|it| it.series = Some("sum".into()))).unwrap();
    let parts = ["and 2,340 requests", "In 2 cells with > or <", "2 repeated values", "1 gap in one series"];
    parts.iter().for_each(|part| assert_says(&line, part));
}
