//! A Redis server of our own.

use super::{Home, Process, find_program};
use crate::error::{Error, Result};
use std::fs;

/// It listens on loopback, asks for a password, and saves nothing.
pub struct RedisServer {
    /// Dropping it stops the server.
    pub process: Process,
}

impl RedisServer {
    /// Starts one, with these further lines of `redis.conf`.
    pub fn start(more_settings: &str) -> Result<RedisServer> {
        let advice = "`redis-server` is not on the PATH; get it with `apt-get install redis-server` or `brew install redis`";
        let (program, home) = (find_program("redis-server", []).ok_or(Error::new(advice))?, Home::new()?);
        let (Home { port, password, .. }, file) = (&home, home.path().join("redis.conf"));
        let settings =
            format!("bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave \"\"\n{more_settings}\n");
        fs::write(&file, settings).map_err(|cause| Error::in_file(&file, cause))?;
        Ok(RedisServer { process: Process::start_server("Redis", home, &[program, file])? })
    }

    /// The address of one of its databases, with the password.
    pub fn url(&self, database: usize) -> String {
        self.url_through(self.process.home.port, database)
    }

    /// The same, for a relay to it that listens on this port.
    pub fn url_through(&self, port: u16, database: usize) -> String {
        format!("redis://:{}@127.0.0.1:{port}/{database}", self.process.home.password)
    }
}
