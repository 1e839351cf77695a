//! A child process that cannot outlive us.

use crate::error::{Error, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};
use tempfile::TempDir;

const SERVER_START_LIMIT: Duration = Duration::from_secs(120);
/// How much of the end of a process's output is read.
const OUTPUT_BYTES: u64 = 1 << 16;

/// A free TCP port on loopback, which no other call gets, in any process, while the socket lives.
///
/// A child may take seconds to bind its port. So the UDP port of the same number is held as a claim on it.
pub fn claim_port() -> io::Result<(u16, UdpSocket)> {
    for _ in 0..1000 {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = claim.local_addr()?.port();
        // Linux gives the even ports to outgoing connections.
        if port % 2 == 1 && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            return Ok((port, claim));
        }
    }
    Err(io::ErrorKind::AddrInUse.into())
}

/// What a process is given: a private folder, a free port, and a password that keeps other local users out.
pub struct Home {
    folder: TempDir,
    /// On loopback.
    pub port: u16,
    _claim: UdpSocket,
    /// Random hexadecimal digits.
    pub password: String,
}

impl Home {
    /// Makes the folder, and draws the port and the password.
    pub fn new() -> Result<Home> {
        let make = || -> io::Result<Home> {
            let (private, mut random) = (Permissions::from_mode(0o700), [0; 16]);
            File::open("/dev/urandom")?.read_exact(&mut random)?;
            let (port, _claim) = claim_port()?;
            Ok(Home {
                folder: tempfile::Builder::new().prefix("stampede-").permissions(private).tempdir()?,
                port,
                _claim,
                password: format!("{:032x}", u128::from_le_bytes(random)),
            })
        };
        make().map_err(|cause| Error::new(format!("cannot get a temporary folder and a port: {cause}")))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Dropping it stops the process and its children, and removes its folder.
pub struct Process {
    keeper: Child,
    output: File,
    /// What it was given.
    pub home: Home,
}

impl Process {
    /// Starts `command`, in the environment and the working folder that `set_up` gives it.
    pub fn spawn(
        home: Home,
        command: &[impl AsRef<OsStr>],
        set_up: impl FnOnce(&mut Command, &Home),
    ) -> Result<Process> {
        let spawn = || -> io::Result<Process> {
            let (output, mut keeper) = (tempfile::tempfile()?, Command::new("/bin/sh"));
            keeper.args(["-c", include_str!("keeper.sh"), "stampede"]).arg(home.path()).args(command);
            keeper.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            set_up(keeper.process_group(0), &home);
            Ok(Process { keeper: keeper.spawn()?, output, home })
        };
        spawn().map_err(|cause| Error::new(format!("cannot start a process: {cause}")))
    }

    /// Starts Redis or PostgreSQL in its home.
    ///
    /// It returns once the server's own log says that it is listening. So if another program took the port
    /// in the meantime, that is an error, and nothing ever connects to it.
    pub fn start_server(name: &str, home: Home, command: &[impl AsRef<OsStr>]) -> Result<Process> {
        Process::start_until(name, home, command, "ready to accept connections")
    }

    /// The same for a server whose log says it in other `words`, given in lower case.
    pub fn start_until(
        name: &str,
        home: Home,
        command: &[impl AsRef<OsStr>],
        words: &str,
    ) -> Result<Process> {
        let mut server = Process::spawn(home, command, |keeper, home| {
            // The user's PGDATA, PGPORT and the like must not lead to a server of theirs.
            keeper.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("LC_ALL", "C");
            keeper.current_dir(home.path());
        })?;
        let began = Instant::now();
        while !server.output().to_lowercase().contains(words) {
            if server.has_ended() || began.elapsed() > SERVER_START_LIMIT {
                return Err(Error::new(format!("{name} did not start:\n{}", server.output().trim_end())));
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    /// Whether the command is over.
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.keeper.try_wait(), Ok(None))
    }

    /// Ends it and its children at once, with no chance to clean up.
    pub fn kill(&mut self) {
        // Once the keeper has been waited for, its number may be another process's.
        if !self.has_ended() {
            _ = kill_process_group(Pid::from_child(&self.keeper), Signal::KILL);
        }
    }

    /// The end of what it has printed.
    pub fn output(&self) -> String {
        let length = self.output.metadata().map_or(0, |file| file.len());
        let mut bytes = vec![0; length.min(OUTPUT_BYTES) as usize];
        _ = self.output.read_exact_at(&mut bytes, length.saturating_sub(OUTPUT_BYTES));
        String::from_utf8_lossy(&bytes).into()
    }

    /// The word that follows `label` in its output.
    pub fn logged_after(&self, label: &str) -> String {
        let output = self.output();
        let word = output.split_once(label).and_then(|(_, rest)| rest.split([' ', ',']).next());
        word.unwrap_or("?").into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` first closes the keeper's standard input.
        _ = self.keeper.wait();
    }
}

/// Looks for a program on the PATH, and then in `other_folders`.
pub fn find_program(name: &str, other_folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).chain(other_folders).map(|folder| folder.join(name));
    std::path::absolute(candidates.find(|file| file.is_file())?).ok()
}
