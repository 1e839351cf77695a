//! A Redis server of our own, and the ways to hurt it.

use crate::Result;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, InfoDict, IntoConnectionInfo, cmd};
use rustix::process::{Pid, Signal, kill_process};
use stampede_sim::harness::{Home, RedisServer};
use stampede_sim::scenario::Eviction;

pub struct Redis {
    server: RedisServer,
    pid: Pid,
    pub version: String,
}

impl Redis {
    /// Runs that go side by side have one each.
    pub const DATABASES: usize = 64;
    /// The size of a value where memory is limited. Beside it, the buffers of clients hardly count.
    pub const VALUE_BYTES: usize = 30_000;

    pub fn start() -> Result<Redis> {
        Redis::start_with("repl-diskless-sync-delay 0")
    }

    /// Starts a replica of this one, and waits until it follows.
    pub async fn start_replica(&self) -> Result<Redis> {
        let Home { port, password, .. } = &self.server.process.home;
        let replica = Redis::start_with(&format!("replicaof 127.0.0.1 {port}\nmasterauth {password}"))?;
        let mut wait = redis::pipe();
        wait.cmd("SET").arg("replicated").arg(1).ignore().cmd("WAIT").arg(1).arg(60_000);
        let (followers,): (u32,) = wait.query_async(&mut self.connect(0).await?).await?;
        if followers == 1 { Ok(replica) } else { Err("Redis's replica does not follow".into()) }
    }

    /// Makes a replica a primary.
    pub async fn promote(&self) -> Result<()> {
        Ok(cmd("REPLICAOF").arg("NO").arg("ONE").exec_async(&mut self.connect(0).await?).await?)
    }

    /// The commands that it has not run are lost.
    pub fn kill(&self) -> Result<()> {
        Ok(kill_process(self.pid, Signal::KILL)?)
    }

    fn start_with(settings: &str) -> Result<Redis> {
        let server = RedisServer::start(&format!("databases {}\n{settings}", Redis::DATABASES))?;
        let pid =
            Pid::from_raw(server.process.logged_after("pid=").parse()?).ok_or("Redis has no process id")?;
        Ok(Redis { pid, version: server.process.logged_after("version="), server })
    }

    pub async fn connect(&self, database: usize) -> Result<MultiplexedConnection> {
        let address = self.server.url(database).into_connection_info()?;
        let client = Client::open(address.set_tcp_settings(TcpSettings::default().set_nodelay(true)))?;
        // A slow reply is to be measured, not turned into an error.
        let patient = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        Ok(client.get_multiplexed_async_connection_with_config(&patient).await?)
    }

    /// A frozen Redis answers nothing, and runs the commands that it got meanwhile once it thaws.
    pub fn set_frozen(&self, is_frozen: bool) -> Result<()> {
        Ok(kill_process(self.pid, if is_frozen { Signal::STOP } else { Signal::CONT })?)
    }

    /// Empties it, and leaves it as much memory as it takes to hold so many values now.
    pub async fn limit_to(&self, keys: u32, eviction: Eviction) -> Result<()> {
        let mut connection = self.connect(0).await?;
        let set = |name: &str, value: &str| cmd("CONFIG").arg(&["SET", name, value]).clone();
        redis::pipe().add_command(set("maxmemory", "0")).cmd("FLUSHALL").exec_async(&mut connection).await?;
        let value = vec![b' '; Redis::VALUE_BYTES];
        for key in 0..keys {
            cmd("SETEX")
                .arg(format!("value:{key}"))
                .arg(3600)
                .arg(&value)
                .exec_async(&mut connection)
                .await?;
        }
        let memory: InfoDict = cmd("INFO").arg("memory").query_async(&mut connection).await?;
        let used: String = memory.get("used_memory").ok_or("Redis does not say what memory it uses")?;
        let policy = if eviction == Eviction::Lru { "allkeys-lru" } else { "noeviction" };
        let mut limit = redis::pipe();
        limit
            .cmd("FLUSHALL")
            .add_command(set("maxmemory-policy", policy))
            .add_command(set("maxmemory", &used));
        Ok(limit.exec_async(&mut connection).await?)
    }
}
