//! What Redis's commands give away: locks, second reads, polls and lifetimes.

use super::monitor::Command;
use crate::engine::Time;
use std::collections::BTreeMap;

/// A key that a reader wrote before it loaded.
#[derive(Clone, Debug, PartialEq)]
pub struct LockKey {
    pub name: String,
    pub lease: Option<Time>,
    /// What a plain SET wrote to it.
    pub token: Option<String>,
    /// Whether it is written only if absent, in one step.
    pub is_atomic: bool,
}

/// What a lone reader did before it loaded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BeforeLoad {
    pub lock: Option<LockKey>,
    pub reads_again: bool,
    /// It wrote the old value back.
    pub extends: bool,
}

impl BeforeLoad {
    /// `mark` is in every value.
    pub fn of(commands: &[Command], mark: &str) -> BeforeLoad {
        let is_lock =
            |it: &Command| it.is_write() && !it.stores(mark) && (it.name != "HINCRBY" || it.is_in_script);
        let is_atomic =
            |it: &Command| it.is_in_script || it.name.ends_with("NX") || it.option("NX").is_some();
        // A plain write may be a note beside a value, such as when it was stored.
        let locked_at =
            commands.iter().position(|it| is_lock(it) && is_atomic(it)).or(commands.iter().position(is_lock));
        let lock = locked_at.map(|place| &commands[place]).map(|taking| LockKey {
            name: taking.key.clone(),
            token: taking.rest.first().filter(|_| taking.is_any(&["SET", "SETNX"])).cloned(),
            lease: lifetime_of(&taking.key, commands),
            is_atomic: is_atomic(taking),
        });
        let reads_again = commands.iter().position(Command::is_read).is_some_and(|first| {
            let later = &commands[first.max(locked_at.unwrap_or(0)) + 1..];
            let is_of_value = lock.as_ref().is_none_or(|lock| lock.name != commands[first].key);
            // Code that locks before it reads at all has its only read under the lock.
            let is_under_lock = locked_at.is_some_and(|locked_at| locked_at < first);
            // A script that reads and locks in one step leaves no moment in which to miss a store.
            let is_one_step = locked_at
                .is_some_and(|at| first < at && commands[first..=at].iter().all(|it| it.is_in_script));
            is_one_step
                || (is_of_value
                    && (is_under_lock
                        || later.iter().any(|it| it.is_read() && commands[first].reads(&it.key))))
        });
        BeforeLoad { lock, reads_again, extends: commands.iter().any(|it| it.stores(mark)) }
    }

    pub fn atomic_lock(&self) -> Option<&LockKey> {
        self.lock.as_ref().filter(|lock| lock.is_atomic)
    }
}

impl LockKey {
    pub fn is_released_by(&self, commands: &[Command]) -> bool {
        let names_it = |it: &&Command| it.key == self.name || it.rest.contains(&self.name);
        commands.iter().filter(names_it).any(Command::is_delete)
    }

    pub fn owner_is_checked_by(&self, commands: &[Command]) -> bool {
        commands.iter().any(|it| it.key == self.name && (it.is_read() || it.name == "DELEX"))
    }
}

fn lifetime_of(key: &str, commands: &[Command]) -> Option<Time> {
    commands.iter().filter(|it| it.key == key).find_map(Command::lifetime)
}

/// How long Redis was told to keep each key to which `body` was written, the shortest first.
pub fn lifetimes(body: &str, commands: &[Command]) -> Vec<Time> {
    let stores = commands.iter().enumerate().filter(|(_, it)| it.stores(body));
    let mut lifetimes: Vec<Time> =
        stores.map(|(place, it)| lifetime_of(&it.key, &commands[place..]).unwrap_or(Time::NEVER)).collect();
    lifetimes.sort();
    lifetimes
}

/// What waiters sent again and again.
pub struct Tries {
    /// For each waiter, when it tried.
    pub times: Vec<Vec<Time>>,
    pub of_value: bool,
    pub of_lock: bool,
}

impl Tries {
    pub fn longest_gap(&self) -> Time {
        self.times
            .iter()
            .flat_map(|times| times.windows(2))
            .map(|two| two[1] - two[0])
            .max()
            .unwrap_or_default()
    }

    /// Each key has one waiter. What the holders wrote before their loads are the locks.
    pub fn of(holders: &[Command], waiters: &[Command]) -> Tries {
        let mut alike = BTreeMap::<_, Vec<&Command>>::new();
        // A script's own line names no key, and the commands that it runs follow it.
        for command in waiters.iter().filter(|it| !it.name.starts_with("EVAL")) {
            alike.entry((&command.name, &command.key)).or_default().push(command);
        }
        // A second read may be a second look, but a second write is another try.
        let repeated: Vec<_> =
            alike.into_values().filter(|all| all.len() > 2 - usize::from(all[0].is_write())).collect();
        let is_of_lock = |command: &Command| holders.iter().any(|it| it.is_write() && it.key == command.key);
        let is_read_first =
            |command: &Command| holders.iter().find(|it| it.key == command.key).is_some_and(Command::is_read);
        let clearest =
            repeated.iter().max_by_key(|all| (all[0].is_write(), all.len())).map(|all| &all[0].name);
        let chosen = repeated.iter().filter(|all| Some(&all[0].name) == clearest);
        Tries {
            times: chosen.map(|all| all.iter().map(|it| it.at).collect()).collect(),
            of_value: repeated.iter().any(|all| all[0].is_read() && is_read_first(all[0])),
            of_lock: repeated.iter().any(|all| is_of_lock(all[0])),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{ms, secs};

    /// Each line is a command with plain words, 50.3 ms after the one before.
    fn heard(lines: &[&str]) -> Vec<Command> {
        let command = |(index, line): (usize, &&str)| {
            let (source, words) =
                line.strip_prefix("lua ").map_or(("127.0.0.1:1", *line), |rest| ("lua", rest));
            let at = 1000.0 + 0.0503 * index as f64;
            Command::parse(&format!("+{at:.6} [0 {source}] \"{}\"", words.replace(' ', "\" \""))).unwrap()
        };
        lines.iter().enumerate().map(command).collect()
    }

    #[test]
    fn locks_are_read_however_they_are_spelled() {
        let lock = |lines| BeforeLoad::of(&heard(lines), "MARK").lock.map(|it| (it.lease, it.is_atomic));
        assert_eq!(lock(&["get k", "set l 1 nx px 250"]), Some((Some(ms(250)), true)));
        assert_eq!(lock(&["SETNX l 1", "EXPIRE l 5"]), Some((Some(secs(5)), true)));
        assert_eq!(lock(&["lua hincrby l me 1", "lua pexpire l 30000"]), Some((Some(secs(30)), true)));
        assert_eq!(lock(&["SET l 1 NX"]), Some((None, true)));
        assert_eq!(lock(&["SETEX created 10 1700", "SET l 1 EX 3 NX"]), Some((Some(secs(3)), true)));
        assert_eq!(lock(&["SET l nx EX 3"]), Some((Some(secs(3)), false)));
        assert_eq!(lock(&["GET k", "HINCRBY stats misses 1", "SET k old-MARK PX 20000"]), None);
    }

    #[test]
    fn a_second_read_counts_only_under_the_lock() {
        let reads_again = |lines| BeforeLoad::of(&heard(lines), "MARK").reads_again;
        assert!(reads_again(&["GET k", "SET l 1 NX", "GET k"]) && reads_again(&["GET k", "GET k"]));
        assert!(reads_again(&["MGET k created", "SET l 1 NX", "GET created"]));
        assert!(!reads_again(&["GET k", "GET k", "SET l 1 NX"]) && !reads_again(&["GET k", "GET copy"]));
    }

    #[test]
    fn lifetimes_come_from_the_commands() {
        let stores =
            heard(&["SET a v1 EXAT 1060", "HSET b f v1", "PEXPIRE b 4000", "SET c v1", "SETEX d 1 v2"]);
        assert_eq!(lifetimes("v1", &stores), [secs(4), secs(60), Time::NEVER]);
    }

    #[test]
    fn a_waiters_tries_say_what_it_polls_for() {
        let holder = ["GET k", "SET l 1 NX"];
        let tries = |round: &[&str]| {
            let tries = Tries::of(&heard(&holder), &heard(&[&holder[..], &round.repeat(3)].concat()));
            (tries.times.first().map_or(0, Vec::len), tries.of_value, tries.of_lock)
        };
        assert_eq!(tries(&holder), (4, true, true));
        assert_eq!(tries(&["SET l 1 NX"]), (4, false, true));
        assert_eq!(tries(&["GET k"]), (4, true, false));
        assert_eq!(tries(&["EXISTS l"]), (3, false, true));
        assert_eq!(tries(&[]), (0, false, false));
    }
}
