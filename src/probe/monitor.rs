//! Listens to the commands that the probe's own Redis gets.

use super::clock::until;
use super::http::connect;
use crate::engine::{Time, secs};
use crate::error::{Error, Result};
use crate::harness::RedisServer;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::task::spawn_local;

/// Commands that say nothing about caching.
const CHATTER: [&str; 13] = [
    "AUTH",
    "CLIENT",
    "COMMAND",
    "CONFIG",
    "EXEC",
    "HELLO",
    "INFO",
    "MULTI",
    "PING",
    "QUIT",
    "SCRIPT",
    "SELECT",
    "SUBSCRIBE",
];

/// One line of MONITOR. Its arguments keep their escapes.
#[derive(Clone, Debug)]
pub struct Command {
    pub at: Time,
    pub is_in_script: bool,
    /// In upper case.
    pub name: String,
    pub key: String,
    pub rest: Vec<String>,
}

impl Command {
    /// From `+1339518083.107412 [0 127.0.0.1:60866] "set" "key" "value"`.
    pub fn parse(line: &str) -> Option<Command> {
        let (head, quoted) = line.strip_prefix('+')?.split_once("] \"")?;
        let mut words = quoted.strip_suffix('"')?.split("\" \"").map(String::from);
        Some(Command {
            at: Time::from_secs(head.split(' ').next()?.parse().ok()?),
            is_in_script: head.ends_with("lua"),
            name: words.next()?.to_uppercase(),
            key: words.next().unwrap_or_default(),
            rest: words.collect(),
        })
    }

    pub fn is_any(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn is_read(&self) -> bool {
        self.is_any(&["GET", "MGET", "GETEX", "HGET", "HMGET", "HGETALL", "HEXISTS"])
    }

    pub fn reads(&self, key: &str) -> bool {
        self.is_read() && (self.key == key || (self.name == "MGET" && self.rest.iter().any(|it| it == key)))
    }

    pub fn is_write(&self) -> bool {
        self.is_any(&["SET", "SETNX", "SETEX", "PSETEX", "MSET", "HSET", "HSETNX", "HMSET", "HINCRBY"])
    }

    pub fn is_delete(&self) -> bool {
        self.is_any(&["DEL", "UNLINK", "DELEX", "GETDEL"])
    }

    pub fn is_signal(&self) -> bool {
        self.is_any(&["PUBLISH", "SPUBLISH", "BLPOP", "BRPOP", "BRPOPLPUSH", "BLMOVE", "BZPOPMIN", "XREAD"])
    }

    /// Whether it writes a value in which `text` occurs.
    pub fn stores(&self, text: &str) -> bool {
        self.is_write() && self.rest.iter().any(|word| word.contains(text))
    }

    /// Where this option of a SET stands among the `rest`.
    pub fn option(&self, option: &str) -> Option<usize> {
        let options = if self.name == "SET" { self.rest.get(1..)? } else { &[] };
        Some(1 + options.iter().position(|word| word.eq_ignore_ascii_case(option))?)
    }

    /// How long it lets its key live, if it says.
    pub fn lifetime(&self) -> Option<Time> {
        let in_set = ["EX", "PX", "EXAT", "PXAT"].into_iter().find_map(|it| Some((it, self.option(it)? + 1)));
        let (kind, place) = in_set.unwrap_or((&self.name, 0));
        let number: f64 = self.rest.get(place)?.parse().ok()?;
        match kind {
            "EX" | "SETEX" | "EXPIRE" => Some(Time::from_secs(number)),
            "PX" | "PSETEX" | "PEXPIRE" => Some(Time::from_secs(number / 1e3)),
            "EXAT" | "EXPIREAT" => Some(Time::from_secs(number) - self.at),
            "PXAT" | "PEXPIREAT" => Some(Time::from_secs(number / 1e3) - self.at),
            _ => None,
        }
    }
}

pub struct Monitor {
    heard: RefCell<Vec<Command>>,
    echoes: Cell<(u32, u32)>,
    control: Mutex<BufReader<TcpStream>>,
    /// Values are cut to this lifetime, so that a long jitter does not hold up the experiments.
    pub longest_lifetime: Cell<Time>,
}

impl Monitor {
    /// `mark` is in every value.
    pub async fn start(redis: &RedisServer, mark: String) -> Result<Rc<Monitor>> {
        let log_in = async || {
            let mut connection = BufReader::new(connect(redis.process.home.port).await.map_err(Error::new)?);
            ask(&mut connection, &format!("AUTH {}", redis.process.home.password)).await.map(|()| connection)
        };
        let (control, mut listening) = (Mutex::new(log_in().await?), log_in().await?);
        ask(&mut listening, "MONITOR").await?;
        let longest_lifetime = Cell::new(Time::NEVER);
        let monitor = Rc::new(Monitor {
            heard: RefCell::default(),
            echoes: Cell::default(),
            control,
            longest_lifetime,
        });
        let (listener, mut lines) = (monitor.clone(), listening.lines());
        spawn_local(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                if let Some(command) = Command::parse(&line) {
                    listener.hear(command, &mark).await;
                }
            }
        });
        Ok(monitor)
    }

    async fn hear(&self, command: Command, mark: &str) {
        let longest = self.longest_lifetime.get();
        if command.stores(mark) && command.lifetime().is_some_and(|lifetime| lifetime > longest) {
            _ = self.run(&format!("PEXPIRE \"{}\" {}", command.key, longest.as_ms().round())).await;
        }
        if command.name == "EXISTS" && command.key == "stampede-echo" {
            self.echoes.update(|(sent, heard)| (sent, heard + 1));
        } else if !command.is_any(&CHATTER) {
            self.heard.borrow_mut().push(command);
        }
    }

    /// Runs a command whose reply is one line.
    pub async fn run(&self, command: &str) -> Result<()> {
        ask(&mut *self.control.lock().await, command).await
    }

    /// The commands that Redis has run since the last call.
    pub async fn take(&self) -> Result<Vec<Command>> {
        // Once our own command comes back, so have all before it.
        self.echoes.update(|(sent, heard)| (sent + 1, heard));
        let (own, _) = self.echoes.get();
        self.run("EXISTS stampede-echo").await?;
        match until(secs(30), || self.echoes.get().1 >= own).await {
            true => Ok(self.heard.take()),
            false => Err(Error::new("the probe's Redis stopped answering")),
        }
    }
}

/// Sends a command whose reply is one line.
async fn ask(connection: &mut BufReader<TcpStream>, command: &str) -> Result<()> {
    let mut reply = String::new();
    connection.write_all(format!("{command}\r\n").as_bytes()).await.map_err(Error::new)?;
    connection.read_line(&mut reply).await.map_err(Error::new)?;
    match reply.starts_with(['+', ':']) {
        true => Ok(()),
        false => Err(Error::new(format!("the probe's Redis answered `{}`", reply.trim()))),
    }
}
