//! `fit` on MONITOR captures of made-up applications, whose loads are known.

use crate::captures::*;
use crate::common::assert_near;
use rand::RngExt;
use stampede_sim::analysis::{Fit, fit};
use stampede_sim::report::Report;
use stampede_sim::scenario::OnWrite;
use stampede_sim::traffic::ReadOptions;
use stampede_sim::{Scenario, days, secs};
use std::collections::HashMap;

/// An application with 40 keys that are fresh for 4 s, and a 50 ms query. In its commands, `#` is the key's number.
#[derive(Clone, Copy)]
struct App {
    read: &'static [&'static str],
    /// What a request sends that finds no fresh value, if it then loads, and if another is loading.
    before_load: &'static [&'static str],
    /// If there are none, every such request loads.
    while_waiting: Option<&'static [&'static str]>,
    store: &'static [&'static str],
    keys: u32,
    rps: f64,
    fresh_us: i64,
    query_us: i64,
    /// At 0, each request has one of its own.
    connections: usize,
    /// How long a waiter sleeps before each of its polls, given how many it has made.
    poll_us: Option<fn(u32) -> i64>,
}

const LOOK_ASIDE: App = App {
    read: &["GET product:#"],
    before_load: &[],
    while_waiting: None,
    store: &["SET product:# v EX 4"],
    keys: 40,
    rps: 100.0,
    fresh_us: 4_000_000,
    query_us: 50_000,
    connections: 3,
    poll_us: None,
};

const LOCKING: App = App {
    before_load: &["SET lock:product:# t NX PX 10000"],
    while_waiting: Some(&["SET lock:product:# t NX PX 10000"]),
    store: &[
        "SET product:# v EX 4",
        "EVAL script 1 lock:product:#",
        "lua get lock:product:#",
        "lua del lock:product:#",
    ],
    ..LOOK_ASIDE
};

/// Commands with their times and connections, and the loads among them.
#[derive(Default)]
struct Commands(Vec<(i64, usize, String)>, u64);

impl Commands {
    fn send(&mut self, at: i64, connection: usize, commands: &[&str], key: &str) {
        self.0.extend((at..).zip(commands).map(|(at, words)| (at, connection, words.replace('#', key))));
    }

    fn and(mut self, other: Commands) -> Commands {
        self.0.extend(other.0);
        Commands(self.0, self.1 + other.1)
    }

    fn text(&self) -> String {
        let mut commands = self.0.clone();
        commands.sort();
        let line = |(micros, port, words): (i64, usize, String)| {
            let client = if words.starts_with("lua ") { "lua".into() } else { format!("172.17.0.5:{port}") };
            let (stamp, words) =
                (Request { micros, key: 0, is_write: false }.stamp(), words.replace("lua ", ""));
            format!("{stamp} [1 {client}] \"{}\"\n", words.replace(' ', "\" \""))
        };
        commands.into_iter().map(line).collect()
    }

    fn fit_with(&self, options: &ReadOptions) -> Fit {
        let fit = fit(Saved::new(self.text()).path(), options).unwrap();
        println!("{}", fit.to_toml());
        assert_eq!(
            Scenario::from_toml(&fit.to_toml()).unwrap(),
            fit.scenario,
            "the text says all of the fit"
        );
        fit
    }

    fn fit(&self) -> Fit {
        self.fit_with(&ReadOptions::default())
    }
}

impl App {
    /// From a cold start.
    fn run(self, seconds: i64) -> Commands {
        self.run_with_names(seconds, |key| key.to_string())
    }

    fn run_with_names(self, seconds: i64, name: impl Fn(u32) -> String) -> Commands {
        let (mut commands, mut stores, mut rng) =
            (Commands::default(), HashMap::<u32, Vec<i64>>::new(), rng(9));
        for (nth, Request { micros: now, key, .. }) in
            requests(seconds, |_| self.rps, self.keys, 1.0, 0.0).into_iter().enumerate()
        {
            let mut connection =
                || if self.connections == 0 { nth } else { rng.random_range(0..self.connections) };
            let (stores, name) = (stores.entry(key).or_default(), name(key));
            stores.retain(|at| at + self.fresh_us > now);
            commands.send(now, connection(), self.read, &name);
            if stores.iter().any(|at| *at <= now) {
                continue;
            }
            if let Some(waiting) = self.while_waiting.filter(|_| !stores.is_empty()) {
                commands.send(now + 10, connection(), waiting, &name);
                let (mut at, mut polls) = (now, 0);
                while let Some(sleep) = self.poll_us.filter(|_| at < stores[0]) {
                    (at, polls) = (at + sleep(polls), polls + 1);
                    commands.send(at, connection(), self.read, &name);
                }
            } else {
                commands.send(now + 10, connection(), self.before_load, &name);
                commands.send(now + self.query_us, connection(), self.store, &name);
                stores.push(now + self.query_us);
                commands.1 += 1;
            }
        }
        commands
    }

    /// Checks all that the capture shows, and that the fit is said to be like this preset.
    #[track_caller]
    fn assert_found(self, preset: &str) -> Fit {
        let commands = self.run(30);
        let fit = commands.fit();
        let (scenario, loads) = (&fit.scenario, fit.loads.unwrap());
        assert_eq!(
            (scenario.traffic.keys, scenario.traffic.write_rps, scenario.classes.len()),
            (self.keys, 0.0, 0)
        );
        assert_eq!(
            (scenario.cache.ttl, loads.captured),
            (stampede_sim::micros(self.fresh_us), Some(commands.1))
        );
        assert_eq!(scenario.guessed, ["db.cores", "db.pool", "app.instances"]);
        assert_near(scenario.traffic.rps.unwrap(), self.rps, 0.05);
        assert_near(scenario.db.query.mean().as_ms(), self.query_us as f64 / 1e3, 0.03);
        assert!(loads.agree() && fit.json()["classes"][0]["like_preset"] == preset);
        fit
    }
}

#[test]
fn a_database_number_is_no_part_of_an_address() {
    let line = |nth: i64| format!("{EPOCH}.{nth:06} [1 172.{}.0.5:40000] \"GET\" \"hot\"\n", 17 + nth % 4);
    assert_eq!(read((0..100).map(line).collect::<String>()).unwrap().reads_by_rank(), [100]);
}

#[test]
fn it_tells_of_the_stampede_that_it_saw() {
    let hot = App { keys: 1, rps: 300.0, ..LOOK_ASIDE };
    let (text, commands) = (hot.assert_found("naive").to_toml(), hot.run(30));
    assert!(text.contains(&format!("{} loads for 8 expiries", commands.1)) && text.contains("no protection"));
    let mut stores: Vec<i64> =
        commands.0.iter().filter(|(.., words)| words.starts_with("SET")).map(|it| it.0).collect();
    stores.sort();
    let worst =
        stores.chunk_by(|one, next| next - one < 1_000_000).rev().max_by_key(|herd| herd.len()).unwrap();
    let herd = &commands.fit().json()["classes"][0]["worst_herd"];
    assert_eq!(herd["loads"], worst.len());
    assert!((herd["at_s"].as_f64().unwrap() - worst[0] as f64 / 1e6).abs() < 0.05);
}

#[test]
fn a_script_refills_a_hash_that_is_one_value() {
    let store = &[
        "EVAL script 1 product:# v",
        "lua HSET product:# data v",
        "lua HSET product:# absexp 9",
        "lua EXPIRE product:# 4",
    ];
    App { read: &["HMGET product:# absexp sldexp data"], store, connections: 1, ..LOOK_ASIDE }
        .assert_found("naive");
}

#[test]
fn a_list_that_is_built_anew_is_one_load() {
    let store = &["DEL feed:#", "RPUSH feed:# a", "RPUSH feed:# b", "EXPIRE feed:# 4"];
    App { read: &["LRANGE feed:# 0 -1"], store, ..LOOK_ASIDE }.assert_found("naive");
}

#[test]
fn a_field_of_a_hash_is_a_key() {
    let read = &["EVAL script", "lua hget products product:#", "lua zscore timeouts:products product:#"];
    let store = &["EVAL script", "lua zadd timeouts:products 9 product:#", "lua hset products product:# v"];
    App { read, store, ..LOOK_ASIDE }.assert_found("naive");

    let mut commands = Commands::default();
    commands.send(0, 1, &["HGET prices 1", "HMGET prices 1 2", "DEL prices"], "");
    let trace = crate::captures::read(commands.text()).unwrap();
    assert_eq!((trace.reads_by_rank(), trace.writes()), (&[2, 1][..], 2));
}

#[test]
fn locks_and_companions_are_not_data() {
    assert!(LOCKING.assert_found("mutex").to_toml().contains("Left out: 40 locks"));
    let store = &["SET product:# v EX 4", "SET created:product:# 9 EX 4"];
    let fit = App { read: &["MGET product:# created:product:#"], store, ..LOOK_ASIDE }.assert_found("naive");
    assert!(fit.to_toml().contains("40 keys stored beside other values"));
}

#[test]
fn polls_and_second_reads_are_no_new_requests() {
    let reads_again = App { before_load: &["SET lock:product:# t NX PX 10000", "GET product:#"], ..LOCKING };
    let sleeps: [fn(u32) -> i64; 3] =
        [|_| 10_000, |_| 100_000, |polls| (5000 << polls) + i64::from(polls * 7919 % 3000)];
    for (keys, rps, query_us) in [(40, 200.0, 200_000), (1, 300.0, 400_000)] {
        let sent = requests(40, |_| rps, keys, 1.0, 0.0).len() as f64;
        let polling = sleeps.map(|sleep| App { poll_us: Some(sleep), ..reads_again });
        for app in polling.into_iter().chain([reads_again, App { poll_us: Some(sleeps[0]), ..LOCKING }]) {
            let trace = read(App { keys, rps, query_us, ..app }.run(40).text()).unwrap();
            assert_near(trace.reads() as f64, sent, 0.02);
        }
        assert_eq!(read(App { keys, rps, query_us, ..LOCKING }.run(40).text()).unwrap().reads() as f64, sent);
    }
}

#[test]
fn a_spike_that_meets_a_load_is_no_poll() {
    for poll_us in [None, Some((|_| 20_000) as fn(u32) -> i64)] {
        let mut commands = App { keys: 1, rps: 200.0, query_us: 200_000, poll_us, ..LOCKING }.run(60);
        let stored = commands.0.iter().filter(|it| it.2.starts_with("SET product")).nth(5).unwrap().0;
        for nth in 0..5000 {
            let polls = (stored - 190_000 + nth..stored + 20_000).step_by(20_000);
            polls
                .take(if poll_us.is_some() { usize::MAX } else { 1 })
                .for_each(|at| commands.send(at, 1, LOCKING.read, "1"));
        }
        let spike =
            read(commands.text()).unwrap().reads() as f64 - requests(60, |_| 200.0, 1, 1.0, 0.0).len() as f64;
        assert!(if poll_us.is_some() { spike > 4500.0 } else { spike == 5000.0 }, "{spike}");
    }
}

/// Its rules come from a sample of its keys.
#[test]
#[ignore = "reads a million commands"]
fn a_large_capture_is_counted_whole() {
    let store = &["SET product:# v EX 4", "SET made:product:# 9 EX 4", "DEL lock:product:#"];
    let app = App { keys: 2000, rps: 20_000.0, read: &["MGET product:# made:product:#"], store, ..LOCKING };
    assert!(app.assert_found("mutex").to_toml().contains("keys stored beside other values"));
}

#[test]
fn freshness_comes_from_reloads_and_not_from_the_ttl_in_redis() {
    let waits = App { while_waiting: Some(&[]), rps: 200.0, ..LOOK_ASIDE };
    App { store: &["SET product:# v"], ..waits }.assert_found("singleflight");
    App { store: &["SET product:# v EX 3600"], fresh_us: 2_500_000, ..LOOK_ASIDE }.assert_found("naive");
    App { before_load: &["SET product:# old PX 20000"], store: &["SET product:# v PX 304000"], ..waits }
        .assert_found("rails");
}

#[test]
fn one_hot_key_shows_its_query_time_by_a_lock_or_by_connections_of_its_own() {
    let hot = App { keys: 1, rps: 200.0, query_us: 400_000, connections: 1, ..LOCKING };
    let guarded = App {
        before_load: &["SET guard:# 1 EX 60 NX"],
        store: &["SETEX product:# 1800 v", "DEL guard:#"],
        ..hot
    };
    let scenario = App { while_waiting: Some(guarded.before_load), ..guarded }.run(2).fit().scenario;
    assert_near(scenario.db.query.mean().as_ms(), 400.0, 0.01);
    assert_eq!(
        (scenario.cache.ttl, &scenario.guessed[..2]),
        (secs(1800), &["cache.ttl".into(), "db.cores".into()][..])
    );

    let no_ttl = App { keys: 1, rps: 200.0, store: &["SET product:# v"], ..LOOK_ASIDE };
    App { connections: 0, ..no_ttl }.assert_found("naive");
    let shared = App { connections: 1, while_waiting: Some(&[]), ..no_ttl }.run(30).fit().scenario;
    assert_eq!((shared.cache.ttl, shared.guessed[0].as_str()), (secs(4), "db.query"));
}

/// Each is made, read now and then, and saved again after some of those reads.
fn sessions(saved_share: f64) -> Commands {
    let (mut commands, mut rng, mut known) = (Commands::default(), rng(3), HashMap::new());
    for Request { micros, key, .. } in requests(30, |_| 150.0, 300, 0.0, 0.0) {
        let name = format!(
            "session.cache{:032x}",
            u128::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
        );
        if known.insert(key, ()).is_none() {
            commands.send(micros, 7, &["EXISTS #", "SET # v NX EX 1209600"], &name);
            continue;
        }
        commands.send(micros, 100 + key as usize, &["GET #"], &name);
        if rng.random_bool(saved_share) {
            commands.send(micros + 20_000, 100 + key as usize, &["SET # v EX 1209600"], &name);
        }
    }
    commands
}

#[test]
fn sessions_are_other_keys_and_no_loads() {
    for saved_share in [0.1, 0.5, 1.0] {
        let commands = LOOK_ASIDE.run(30).and(sessions(saved_share));
        let Fit { scenario, loads, .. } = commands.fit();
        assert_eq!(
            (scenario.traffic.keys, scenario.cache.ttl, loads.unwrap().captured),
            (40, secs(4), Some(commands.1))
        );
        assert_eq!((scenario.classes[0].ttl, scenario.traffic.on_write), (Some(days(14)), OnWrite::Update));
        assert_eq!(scenario.guessed[..2], ["class.keys-2.ttl", "class.keys-2.query"]);
    }
}

#[test]
fn each_pattern_has_its_own_rate_ttl_and_query_time_and_can_be_left_out() {
    let (read, store) = (&["GET page:#"], &["SETEX page:# 2 v"]);
    let pages =
        App { read, store, keys: 60, rps: 40.0, fresh_us: 2_000_000, query_us: 200_000, ..LOOK_ASIDE };
    let slug = |key: u32| {
        ["red", "blue", "old", "new", "big", "wet", "dry", "hot"].map(String::from)[key as usize % 8].clone()
            + &"-x".repeat(key as usize / 8)
    };
    let commands = LOCKING.run(60).and(pages.run_with_names(60, slug));
    let mut fit = commands.fit();
    let [class] = &fit.scenario.classes[..] else { panic!("{:?}", fit.scenario.classes) };
    assert_eq!((class.ttl, class.query.unwrap().mean().as_ms()), (Some(secs(2)), 200.0));
    assert_near(class.rps, 40.0, 0.06);
    assert_near(class.keys.into(), 60.0, 0.05);
    assert!(fit.loads.unwrap().captured == Some(commands.1) && fit.loads.unwrap().agree());
    assert!(!fit.to_toml().contains("page") && !fit.json().to_string().contains("product"));
    fit.shows_keys = true;
    assert!(["(product:*)", "(page:*)", "(lock:product:*)"].iter().all(|name| fit.to_toml().contains(name)));

    let only =
        commands.fit_with(&ReadOptions { include: vec!["product:*".into()], ..ReadOptions::default() });
    assert!(only.scenario.classes.is_empty() && only.to_toml().contains("A lock in Redis protects it"));
    let rest =
        commands.fit_with(&ReadOptions { exclude: vec!["product:*".into()], ..ReadOptions::default() });
    assert_eq!((rest.scenario.cache.ttl, rest.scenario.classes.len()), (secs(2), 0));
}

#[test]
fn a_capture_shorter_than_the_ttl_shows_the_query_time_and_guesses_the_ttl() {
    let app = App { keys: 5000, store: &["SET product:# v EX 3600"], fresh_us: 3_600_000_000, ..LOOK_ASIDE };
    let commands = app.run(30);
    let Fit { scenario, loads, .. } = commands.fit();
    assert_eq!((loads.unwrap().captured, scenario.db.query.mean().as_ms()), (Some(commands.1), 50.0));
    assert_eq!(
        (scenario.cache.ttl, &scenario.guessed[..2]),
        (secs(3600), &["cache.ttl".into(), "db.cores".into()][..])
    );
}

#[test]
fn any_commands_give_a_valid_fit_in_which_no_store_counts_twice() {
    let all = [
        "GET a:#",
        "GET a:#",
        "GET b:#",
        "MGET a:# c:#:meta",
        "HGET h #",
        "HGETALL r:#",
        "SET a:# v",
        "SET a:# v EX 1",
        "SET b:# v PX 20",
        "SET a:# v EXAT 5",
        "SETEX c:#:meta 0 v",
        "SET lock:# v NX",
        "SET b:# v NX EX 2",
        "HSET h # v",
        "HSET r:# f v",
        "DEL a:#",
        "DEL lock:# h",
        "EXPIRE a:# 1",
        "INCR b:#",
    ];
    let mut rng = rng(6);
    for _ in 0..150 {
        let chosen: Vec<&str> = all.into_iter().filter(|_| rng.random_bool(0.4)).chain(["GET a:#"]).collect();
        let (mut commands, grain) = (Commands::default(), [1, 1000, 1_000_000][rng.random_range(0..3)]);
        commands.send(0, 0, &["GET a:#"], "0");
        for _ in 0..[2, 30, 300][rng.random_range(0..3)] {
            let (at, words) =
                (rng.random_range(0..5_000_000) / grain * grain, chosen[rng.random_range(0..chosen.len())]);
            commands.send(at, rng.random_range(0..3), &[words], &rng.random_range(0..3).to_string());
        }
        let json = commands.fit().json();
        let counts =
            json["classes"].as_array().unwrap().iter().flat_map(|class| [&class["loads"], &class["updates"]]);
        let sent = commands.0.iter().filter(|(.., words)| words.contains("SET") || words.contains("INCR"));
        assert!(counts.map(|count| count.as_u64().unwrap()).sum::<u64>() <= sent.count() as u64);
    }
}
