//! A pgbouncer of our own, in transaction mode.

use super::postgres::{self, MOST_CONNECTIONS, Postgres, unprivileged};
use crate::Result;
use deadpool_postgres::Pool;
use stampede_sim::harness::{Home, Process, find_program};
use std::fs;

pub struct Pgbouncer {
    process: Process,
}

impl Pgbouncer {
    /// Any name of a database leads to `server`, through a pool of its own with `size` connections.
    pub fn start(server: &Postgres, size: u32) -> Result<Pgbouncer> {
        let advice = "`pgbouncer` is not on the PATH; get it with `apt-get install pgbouncer`";
        let (program, home) = (find_program("pgbouncer", ["/usr/sbin".into()]).ok_or(advice)?, Home::new()?);
        let (settings, users) = (home.path().join("pgbouncer.ini"), home.path().join("users"));
        let Home { port, password, .. } = &server.process.home;
        let text = format!(
            "[databases]\n* = host=127.0.0.1 port={port} dbname=postgres user=stampede password={password}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = md5\nauth_file = users\npool_mode = transaction\ndefault_pool_size = {size}\n\
             max_client_conn = {}\nlog_connections = 0\nlog_disconnections = 0\n",
            home.port,
            2 * MOST_CONNECTIONS
        );
        fs::write(&settings, text)?;
        fs::write(&users, format!("\"stampede\" \"{}\"\n", home.password))?;
        let mut command = unprivileged(&[&settings, &users, home.path()])?;
        command.extend([program, settings].map(|path| path.display().to_string()));
        Ok(Pgbouncer { process: Process::start_until("pgbouncer", home, &command, "process up")? })
    }

    /// Runs that go side by side have different `place`s, and share no connection.
    pub fn pool(&self, place: usize, size: u32) -> Result<Pool> {
        postgres::pool(&self.process.home, &format!("run{place}"), size)
    }
}
