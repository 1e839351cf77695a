//! A PostgreSQL server of our own.

use super::cores::ticks;
use crate::Result;
use deadpool_postgres::{Manager, Pool, QueueMode};
use stampede_sim::harness::{Home, Process, find_program};
use std::fs;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_postgres::{Client, Config, NoTls};

/// Each connection is a process.
pub const MOST_CONNECTIONS: u32 = 400;

/// Takes the folder of the programs, the port and the most connections. SCRAM would slow each new connection.
const START: &str = r#""$1/initdb" -D data -U stampede -A md5 --pwfile password --no-sync &&
exec "$1/postgres" -D data -h 127.0.0.1 -p "$2" -N "$3" -k '' -F -c autovacuum=off -c log_min_messages=log \
    -c superuser_reserved_connections=0"#;

/// PostgreSQL and pgbouncer refuse to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub(super) process: Process,
    pub version: String,
}

impl Postgres {
    /// With a limit, the harness's own connection comes on top.
    pub fn start(max_connections: Option<u32>) -> Result<Postgres> {
        let advice = "`initdb` is not on the PATH; get it with `apt-get install postgresql`";
        let (initdb, home) = (find_program("initdb", debian_folders()).ok_or(advice)?, Home::new()?);
        let password = home.path().join("password");
        fs::write(&password, &home.password)?;
        let mut command = unprivileged(&[&password, home.path()])?;
        command.extend(["/bin/sh", "-c", START, "start"].map(String::from));
        command.push(initdb.with_file_name("").display().to_string());
        // Abandoned queries and cancellations need room beside the pools.
        let most = max_connections.map_or(3 * MOST_CONNECTIONS, |most| most + 1);
        command.extend([home.port.into(), most].map(|number| number.to_string()));
        let process = Process::start_server("PostgreSQL", home, &command)?;
        Ok(Postgres { version: process.logged_after("starting PostgreSQL "), process })
    }

    pub fn pool(&self, size: u32) -> Result<Pool> {
        pool(&self.process.home, "postgres", size)
    }

    /// Ends every session but `own`, and returns the CPU time of all that have ended so far.
    pub async fn end_other_sessions(&self, own: &Client) -> Result<Duration> {
        let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                   WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
        loop {
            let ended = own.execute(end, &[]).await?;
            tokio::time::sleep(Duration::from_millis(50)).await;
            if ended == 0 {
                break;
            }
        }
        let pid_file = fs::read_to_string(self.process.home.path().join("data/postmaster.pid"))?;
        let status =
            fs::read_to_string(format!("/proc/{}/stat", pid_file.lines().next().unwrap_or_default()))?;
        // From the fourteenth on: its own user and system time, then its children's.
        ticks(status.split_whitespace().skip(13).take(4))
    }
}

/// A pool of connections to the server at `home`. As most do, it reuses the connection that came back last.
pub(super) fn pool(home: &Home, database: &str, size: u32) -> Result<Pool> {
    let mut config = Config::new();
    config.host("127.0.0.1").port(home.port).user("stampede").password(&home.password).dbname(database);
    Ok(Pool::builder(Manager::new(config, NoTls))
        .max_size(size as usize)
        .queue_mode(QueueMode::Lifo)
        .build()?)
}

/// The start of a command that does not run as root, and that owns these `files`.
pub(super) fn unprivileged(files: &[&Path]) -> Result<Vec<String>> {
    if !rustix::process::geteuid().is_root() {
        return Ok(Vec::new());
    }
    files.iter().try_for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)))?;
    Ok(vec![
        "setpriv".into(),
        "--clear-groups".into(),
        format!("--reuid={NOBODY}"),
        format!("--regid={NOBODY}"),
    ])
}

/// Debian keeps the server's programs off the PATH. The newest version comes first.
fn debian_folders() -> Vec<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = versions.map(|version| version.path().join("bin")).collect();
    folders.sort_by(|a, b| b.cmp(a));
    folders
}
