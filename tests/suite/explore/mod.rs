//! `stampede explore`: its server, and its page in Chromium.
#![cfg(feature = "cli")]

mod page;
mod server;
mod webdriver;

use crate::common::Place;
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

/// A server on loopback that a test started, and that ends with it.
struct Served {
    process: Child,
    port: u16,
}

impl Served {
    /// Starts `command`, and waits for the line that has `prefix` before the port.
    fn start(command: &mut Command, prefix: &str) -> Served {
        let mut process =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("it is installed");
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port =
            lines.find_map(|line| line.split_once(prefix)?.1.trim_end_matches(['/', '.']).parse().ok());
        Served { port: port.expect("it prints its port"), process }
    }

    fn explore(place: &Place, words: &str) -> Served {
        Served::start(&mut place.command(&format!("explore --no-open --port 0 {words}")), "http://127.0.0.1:")
    }

    fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The status and the body. `request` is a method and a path, and each header ends in CRLF.
    fn send(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.host()).unwrap();
        let head = format!("{request} HTTP/1.1\r\n{headers}TE: identity\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut reply = BufReader::new(stream);
        let head: Vec<_> =
            reply.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length:")?.trim().parse().ok());
        let body = std::io::read_to_string(reply.take(length.unwrap())).unwrap();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), body)
    }

    /// Asks as its own page would.
    fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        let headers = format!("Host: {0}\r\nOrigin: http://{0}\r\n", self.host());
        let (status, body) = self.send(&format!("POST {path}"), &headers, &body.to_string());
        (status, serde_json::from_str(&body).unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

const SHOP: &str = r#"
duration = "20s"
start = "warm"
runs = 3
traffic.rps = 500
cache.ttl = "10s"
db = { query = "100ms", cores = 2, pool = 3 }
app = { instances = 2, timeout = "300ms" }
"#;

/// The mean of a figure that `stampede` gives with these words, as a table shows it.
fn by_command(place: &Place, command: &str, strategy: &str, figure: &str) -> String {
    let words = shell_words::split(command).unwrap();
    let printed =
        crate::binary::finish(place.command("").args(&words[1..]).args(["--json", "--csv-only"]), 0);
    let report: Value = serde_json::from_str(&printed.out).unwrap();
    let own = report["strategies"].as_array().unwrap().iter().find(|each| each["name"] == strategy).unwrap();
    stampede_sim::report::number(own["figures"][figure]["mean"].as_f64().unwrap())
}
