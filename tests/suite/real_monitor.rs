//! The round trip through a real Redis: applications with known parameters, MONITOR, and `fit`.
//!
//! The ignored test needs `redis-server` and `redis-cli`, and takes 15 s. To record `tests/data/monitor.log.gz` anew:
//! `KEEP_MONITOR=tests/data/monitor.log cargo test --test suite real_monitor -- --ignored && gzip -9nf tests/data/monitor.log`

use crate::captures::*;
use crate::common::{Place, assert_near, in_repository};
use crate::fit::assert_same_load;
use stampede_sim::analysis::fit;
use stampede_sim::secs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

const RPS: f64 = 600.0;
const KEYS: u32 = 1000;
const ZIPF: f64 = 0.9;
const TTL_S: i64 = 2;
const QUERY_MS: u64 = 40;

fn text_of(capture: &Path) -> String {
    let bytes = std::fs::read(capture).unwrap();
    let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..]));
    unpacked.unwrap_or_else(|_| String::from_utf8(bytes.clone()).unwrap())
}

#[track_caller]
fn assert_round_trip(capture: &Path) {
    let fit = fit(capture, &Default::default()).unwrap();
    println!("{}", fit.to_toml());
    let (scenario, traffic) = (&fit.scenario, &fit.scenario.traffic);
    assert_near(traffic.rps.unwrap(), RPS, 0.05);
    assert_near(traffic.keys.into(), KEYS.into(), 0.1);
    assert_near(traffic.exponent(), ZIPF, 0.05);
    assert_near(scenario.db.query.mean().as_ms(), QUERY_MS as f64, 0.15);
    assert!(scenario.cache.ttl == secs(TTL_S) && traffic.write_rps < 0.5 && fit.capture.skipped().lines == 0);
    assert_same_load(&fit);
    // Each query of the real application ended in a SET.
    let queries = text_of(capture).matches("\"SET\"").count() as f64;
    assert_eq!(fit.loads.unwrap().captured, Some(queries as u64));
    println!("The application made {queries} queries.");
    assert_near(fit.loads.unwrap().replayed.mean, queries, 0.1);
}

#[test]
fn a_recorded_capture_gives_back_its_parameters() {
    assert_round_trip(&in_repository("tests/data/monitor.log.gz"));
}

/// `tests/data/monitor/record.py` made these, with 200 reads a second of 40 keys, a 3 s TTL and a 50 ms query.
#[test]
fn real_libraries_give_back_their_parameters() {
    let libraries = [
        ("rails", "naive"),
        ("rails-race", "rails"),
        ("dogpile", "mutex"),
        ("django", "naive"),
        ("polling", "mutex"),
        ("symfony", "xfetch-inline"),
    ];
    for (library, preset) in libraries {
        let capture = in_repository(&format!("tests/data/monitor/{library}.log.gz"));
        let fit = fit(&capture, &Default::default()).unwrap();
        println!("{library}: {}", fit.to_toml());
        let (scenario, loads) = (&fit.scenario, fit.loads.unwrap());
        assert_eq!(
            (scenario.traffic.keys, scenario.cache.ttl, scenario.traffic.write_rps),
            (40, secs(3), 0.0)
        );
        assert_eq!(scenario.classes.len(), usize::from(library == "django"));
        assert!(!scenario.guessed.iter().any(|key| key == "cache.ttl" || key == "db.query"));
        assert_near(scenario.traffic.rps.unwrap(), 200.0, 0.05);
        assert_near(scenario.db.query.mean().as_ms(), 50.0, 0.1);
        assert_eq!(stampede_sim::report::Report::json(&fit)["classes"][0]["like_preset"], preset);
        // A load may have been counted just before the capture began, and stored in it.
        let true_loads = text_of(&capture).to_lowercase().matches("\"echo\" \"load\"").count() as u64;
        assert!(loads.captured.unwrap().abs_diff(true_loads) <= 1, "{loads:?} against {true_loads}");
        assert_near(loads.fitted.mean, true_loads as f64, 0.1);
    }
}

#[test]
fn a_real_mutex_s_polls_and_second_reads_are_taken_out() {
    let capture = in_repository("tests/data/monitor/polling.log.gz");
    let [sent, gets] =
        ["\"ECHO\" \"request\"", "\"GET\""].map(|words| text_of(&capture).matches(words).count() as f64);
    let found = stampede_sim::traffic::Trace::read(&capture).unwrap().reads() as f64;
    println!("{sent} requests sent {gets} GETs, and {found} are counted.");
    assert!(gets > 1.07 * sent);
    assert_near(found, sent, 0.01);
}

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

/// Sends a command on a connection of the pool, and gives the last line of its reply.
fn call(pool: &Mutex<Vec<TcpStream>>, port: u16, command: &str) -> String {
    let idle = pool.lock().unwrap().pop();
    let mut connection = idle.unwrap_or_else(|| TcpStream::connect(("127.0.0.1", port)).unwrap());
    connection.write_all(format!("{command}\r\n").as_bytes()).unwrap();
    let mut lines = BufReader::new(&connection).lines().map(Result::unwrap);
    let reply = lines.find(|line| line == "$-1" || !line.starts_with('$')).unwrap();
    pool.lock().unwrap().insert(0, connection);
    reply
}

#[test]
#[ignore = "starts a redis-server"]
fn a_live_capture_gives_back_its_parameters() {
    let place = Place::empty();
    let capture = place.path("monitor.log");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let start = |program: &str, words: &[&str], output: Stdio| {
        Running(Command::new(program).args(words).current_dir(place.root()).stdout(output).spawn().unwrap())
    };
    let (address, socket) = (port.to_string(), "redis.sock");
    let settings = ["--bind", "127.0.0.1", "--port", &address, "--unixsocket", socket, "--save", ""];
    let _server = start("redis-server", &settings, Stdio::null());
    // The socket appears once the port is bound, so nothing is sent to a server that is not this one.
    let is_up = (0..100).any(|_| {
        sleep(Duration::from_millis(100));
        place.path(socket).exists()
    });
    assert!(is_up, "redis-server did not start");

    let (pool, began, mut monitor) = (&Mutex::new(Vec::new()), Instant::now(), None);
    scope(|threads| {
        for Request { micros, key, .. } in requests(15, |_| RPS, KEYS, ZIPF, 0.0) {
            sleep(Duration::from_micros(micros as u64).saturating_sub(began.elapsed()));
            if micros > 5_000_000 && monitor.is_none() {
                let file = std::fs::File::create(&capture).unwrap();
                monitor = Some(start("redis-cli", &["-s", socket, "monitor"], file.into()));
            }
            threads.spawn(move || {
                if call(pool, port, &format!("GET product:{key}")) == "$-1" {
                    sleep(Duration::from_millis(QUERY_MS));
                    call(pool, port, &format!("SET product:{key} v EX {TTL_S}"));
                }
            });
        }
    });
    drop(monitor);
    if let Some(path) = std::env::var_os("KEEP_MONITOR") {
        std::fs::copy(&capture, path).unwrap();
    }
    assert_round_trip(&capture);
}
