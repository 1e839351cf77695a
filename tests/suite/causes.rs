//! Reports name the true cause of each incident, the limit that it broke, and a cure that keeps the limits.

use crate::common::{Place, assert_near, contents, in_repository, overrides};
use stampede_sim::Metric::*;
use stampede_sim::analysis::sweep::Grid;
use stampede_sim::analysis::{Comparison, Search, Trouble, drill_with, run_with, tune_with};
use stampede_sim::report::{Folder, Report, Table, Tone};
use stampede_sim::{Scenario, check, run};

/// Twenty instances with small pools, whose one hot key takes 700 ms to load and expires at 25 s.
const SLOW_KEY: &str = r#"
    duration = "50s"
    runs = 1
    traffic = { rps = 1000 }
    cache.ttl = "60s"
    db = { query = "700ms", cores = 8, pool = 2, pool_timeout = "2s" }
    app.instances = 20
    class = [{ name = "story", rps = 1, query = "1ms" }]
    strategy = [{ preset = "naive" }]
"#;

/// Each page reads a key that is hardly ever there, and then one that always is.
const PAGES: &str = r#"
    duration = "20s"
    start = "warm"
    runs = 1
    traffic = { keys = 100000, zipf = 0 }
    cache.ttl = "1s"
    db = { query = "5ms", cores = 8, pool = 5 }
    app.instances = 10
    class = [{ name = "nav", ttl = "1d" }]
    page = [{ name = "article", rps = 100, reads = { main = 1, nav = 1 }, order = "serial" }]
    event = [{ kind = "failing-db", at = "10s", over = "5s" }]
    strategy = [{ preset = "naive" }]
"#;

/// Beside that key, a small class whose key is slow every few seconds. So one incident lasts for the whole run.
const NAGGING: [&str; 2] = ["class=[{name='login',rps=5,query='150ms',ttl='4s'}]", "limits.worst_p99_ms=100"];

fn scenario(text: &str, changes: &[&str]) -> Scenario {
    Scenario::from_toml(text).unwrap().changed(&overrides(changes)).unwrap()
}

fn runs(text: &str, changes: &[&str]) -> Comparison {
    run(&scenario(text, changes)).unwrap()
}

fn card(comparison: &Comparison, heading: &str) -> String {
    let cards = comparison.opening();
    let found = cards.iter().find(|(own, _)| *own == heading);
    found.unwrap_or_else(|| panic!("no {heading:?} in {cards:?}")).1.text.clone()
}

/// Of the first incident of the first run.
fn cause(comparison: &Comparison) -> (&str, Option<usize>) {
    let incident = &comparison.strategies[0].runs[0].incidents[0];
    (&incident.cause, incident.class)
}

fn files(report: &impl Report) -> impl Fn(&str) -> String {
    let place = Place::empty();
    report.write_files(&Folder::create(place.root()).unwrap()).unwrap();
    let files = contents(place.root());
    move |name| String::from_utf8(files[name].clone()).unwrap()
}

/// Each file's opening comment gives its cause and its cures. Where there is none, the cure is a change of the scenario.
const OUTAGES: [(&str, &str, &[&str]); 34] = [
    ("absent-keys", "kept the database busy, mostly with queries of `not-found`", &["negative-caching"]),
    ("big-value", "Redis was busy, mostly with values of `main`", &["local-copy"]),
    ("born-expired", "the key ", &["stale-window"]),
    ("cache-per-process", "the key expired", &["shared"]),
    ("cache-too-small", "a full cache evicted keys", &["65536-keys"]),
    ("cancelled-leader", "the key expired", &["detached"]),
    ("cold-hosts", "keys were missing after the cold start", &["filled-first"]),
    ("cold-restart", "keys were missing after the cold start", &["warming"]),
    ("copy-outlives-value", "the key expired", &["remaining"]),
    ("dead-lock-holder", "of `main` expired when the holder of a lock died", &["short-lease", "mutex-swr"]),
    ("delete-on-error", "the key expired when the database failed queries", &["serve-old"]),
    ("edited-page", "the key was written", &["mutex-swr"]),
    ("expiry-waves", "At 60 s in the worst run, many keys expired together", &["jitter"]),
    ("failed-refresh", "due for a refresh when the database failed queries", &["back-off"]),
    ("idle-pools", "refused for lack of room (see db.max_connections", &[]),
    ("invalidate-all", "all keys were invalidated", &[]),
    ("lagging-replica", "At 10 s in the worst run, the key was written", &[]),
    ("late-store", "keys were written", &["fenced"]),
    ("leader-fails", "the database failed queries", &["shared-error"]),
    ("lost-deletes", "keys were written when Redis failed over", &["short-ttl"]),
    ("lost-nodes", "a flush took keys out of the cache", &["shed"]),
    ("no-breaker", "Redis hung", &[]),
    ("one-lock-per-cache", "the usual misses of many keys added up", &["lock-per-key"]),
    ("page-of-cold-keys", "keys of `counts` were missing after the cold start", &["mutex"]),
    ("polls-pin-a-shard", "the hottest key of `main` was written", &["slow-poll"]),
    ("query-for-each-key", "keys were missing after the cold start", &[]),
    ("redis-down", "Redis was down", &["singleflight"]),
    ("redis-hangs", "Redis hung", &[]),
    ("refresh-margin", "due for a refresh when the fleet changed its size", &["margin-5m"]),
    ("shared-lock-files", "a spike of reads came", &["more-locks"]),
    ("stuck-on-replica", "keys expired when Redis failed over", &[]),
    ("throttled-upstream", "after the cold start when the database failed queries", &[]),
    ("waiters-give-up", "the key expired", &["patient"]),
    (
        "work-without-a-connection",
        "missing after the cold start when a spike of reads came",
        &["singleflight"],
    ),
];

#[test]
#[ignore = "runs every outage"]
fn every_shipped_outage_opens_with_its_known_cause_and_cure() {
    let folder = in_repository("experiments/outages");
    let shipped =
        contents(&folder).into_keys().filter_map(|name| Some(name.strip_suffix(".toml")?.to_string()));
    assert_eq!(Vec::from_iter(shipped), OUTAGES.map(|(name, ..)| name));
    let mut wrong = Vec::new();
    for (name, cause, cures) in OUTAGES {
        let scenario = Scenario::read(folder.join(format!("{name}.toml")), &overrides(["runs=1"])).unwrap();
        let cards = run(&scenario).unwrap().opening();
        let is_right = matches!(&cards[..], [("What broke", _), ("What began it", began), (last, cure)]
            if began.text.contains(cause)
                && (cures.iter().any(|it| cure.text.starts_with(&format!("{it} keeps")))
                    || (cures.is_empty() && *last == "No cure here")));
        wrong.extend((!is_right).then(|| format!("{name}: {cards:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_write_is_the_cause_whether_it_deletes_a_value_or_marks_it_stale() {
    for on_write in ["traffic.on_write=delete", "traffic.on_write=mark-stale"] {
        for writes in ["traffic.write_rps=0.2", "event=[{kind='write',at='5s'}]"] {
            let comparison = runs(SLOW_KEY, &["cache.ttl=1d", "duration=20s", on_write, writes]);
            assert_eq!(cause(&comparison), ("write", Some(0)), "{on_write} {writes}");
        }
    }
}

#[test]
fn a_write_to_another_class_just_before_is_no_cause() {
    let comparison = runs(SLOW_KEY, &["event=[{kind='write',class='story',at='24.5s'}]"]);
    assert_eq!(
        card(&comparison, "What began it"),
        "At 25 s in the worst run, the hottest key of `main` expired."
    );
}

#[test]
fn an_event_is_a_cause_only_if_the_incident_needed_it() {
    let slow = |factor| format!("event=[{{kind='slow-db',at='20s',over='20s',factor={factor}}}]");
    assert_eq!(cause(&runs(SLOW_KEY, &[&slow(1.05)])), ("expiry", Some(0)));
    // At 5 ms a query, a few loads come and go.
    assert_eq!(runs(SLOW_KEY, &["db.query=5ms"]).strategies[0].worst.incidents, []);
    assert_eq!(cause(&runs(SLOW_KEY, &["db.query=5ms", &slow(140.0)])), ("expiry+slow-db", Some(0)));

    let changes = [&slow(1.05), "limits.failed=0", "horizon=10m"];
    let verdict = &check(&scenario(SLOW_KEY, &changes)).unwrap().verdicts[0];
    assert_eq!(verdict.decisive().cause.as_deref(), Some("expiry"));
    assert!(verdict.story_causes.iter().all(|row| row.cause == "expiry"), "{:?}", verdict.story_causes);
}

#[test]
fn plain_overload_is_put_down_to_what_ran_short() {
    let calm = ["duration=10s", "db.query=5ms", "app.timeout=500ms"];
    let cases: [(&[&str], &str); 3] = [
        // 2,000 queries a second of 5 ms each need ten cores.
        (&["class=[{name='search',kind='uncached',rps=2000}]"], "database"),
        (&["cache.capacity=700"], "redis"),
        // Twenty workers serve 800 requests a second of 25 ms each.
        (&["app.workers=1", "app.work=25ms"], "workers"),
    ];
    for (changes, expected) in cases {
        assert_eq!(cause(&runs(SLOW_KEY, &[&calm, changes].concat())).0, expected);
    }
}

#[test]
fn what_takes_a_key_away_is_the_cause() {
    let events = ["flush", "write", "invalidate", "deploy"];
    for kind in events {
        let event = format!("event=[{{kind='{kind}',at='5s'}}]");
        assert_eq!(cause(&runs(SLOW_KEY, &["duration=10s", &event])), (kind, Some(0)));
    }
    assert_eq!(cause(&runs(SLOW_KEY, &["duration=10s", "start=cold"])), ("cold-start", Some(0)));
}

#[test]
fn a_failure_is_charged_to_the_class_whose_read_failed() {
    let comparison = runs(PAGES, &["start=steady"]);
    assert_eq!(cause(&comparison), ("failing-db", Some(0)));
    let [main, nav, page] = [0, 1, 2].map(|kind| &comparison.strategies[0].worst.classes[kind]);
    assert!(page[Failed] > 400.0);
    assert_eq!((main[Failed], nav[Failed]), (page[Failed], 0.0));
    assert_eq!(nav[Requests], page[Requests] - page[Failed], "a page that has failed reads no further");
    let tables = comparison.summary().tables;
    let kinds = |table: usize| Vec::from_iter(tables[table].rows.iter().map(|row| row[1].text.as_str()));
    assert_eq!((kinds(1), kinds(2)), (vec!["main", "nav"], vec!["article"]));
}

#[test]
fn the_hit_ratio_is_of_cache_reads() {
    // Of the two cache reads of a page, that of `nav` always hits and the other hardly ever does.
    let changes = [
        "event=[]",
        "cache.ttl=10ms",
        "class=[{name='nav',ttl='1d'},{name='biz',kind='uncached'}]",
        "page.reads={main=1,nav=1,biz=1}",
    ];
    let comparison = runs(PAGES, &changes);
    let run = &comparison.strategies[0].worst;
    let ratio = (run.classes[0][Hits] + run.classes[1][Hits]) / (2.0 * run[Requests]);
    assert_eq!((run[HitRatio], run.classes[3][HitRatio]), (ratio, ratio));
    assert_near(ratio, 0.5, 0.01);
    assert!(
        run.timeline
            .buckets
            .iter()
            .filter_map(|bucket| bucket.hit_ratio)
            .all(|ratio| (0.5..0.52).contains(&ratio))
    );
}

#[test]
fn what_broke_leads_with_the_limit_and_tells_the_worst_run() {
    let mut comparison = runs(SLOW_KEY, &["runs=10", "db.query=5ms", "limits.failed=3"]);
    comparison.strategies[0].runs[6].figures[Failed] = 5001.0;
    comparison.strategies[0].runs[6].figures[PeakPoolWaiting] = 4954.0;
    let expected = "Under naive, `failed` broke its limit of 3 in 1 of 10 runs, and reached 5,001. \
                    In run 7, 4,954 loads queued for the database at once.";
    comparison.strategies[0].worst.number = 1;
    assert_eq!(card(&comparison, "What broke"), expected);
    let summary = comparison.summary();
    assert_eq!(summary.tables[0].rows[0][2].text, "500*");
    assert_eq!(summary.verdict[0], "No strategy kept the limits in 10 runs.");
}

#[test]
fn a_run_that_shows_nothing_does_not_open_in_green() {
    let idle = runs(SLOW_KEY, &["start=warm"]);
    let mut astray = runs(SLOW_KEY, &["db.query=5ms"]);
    assert_eq!(astray.opening()[0].1.tone, Tone::Good);
    astray.strategies[0].runs[0].figures[ObservedError] = 0.72;
    for (comparison, heading) in [(idle, "Nothing was tested"), (astray, "Not your incident")] {
        let cards = comparison.opening();
        assert_eq!(cards[0].0, heading);
        assert!(cards.iter().all(|(_, card)| card.tone != Tone::Good));
    }
}

#[test]
fn incidents_csv_adds_up_to_the_failures_of_the_runs() {
    let comparison = runs(SLOW_KEY, &["runs=2"]);
    let failed = comparison.strategies[0].mean(Failed) * 2.0;
    let text = files(&comparison)("incidents.csv");
    let [header, row] = Vec::from_iter(text.lines())[..] else { panic!("{text}") };
    assert_eq!(header, "strategy,cause,class,count,longest_s,failed,per_horizon,budget_share,runs");
    assert!(row.starts_with("naive,expiry,main,2,") && row.ends_with(&format!(",{failed},,,2")), "{row}");
    assert_eq!(comparison.json()["strategies"][0]["incidents"][0]["failed"], failed);
}

#[test]
fn the_review_says_how_often_each_cause_comes_and_what_each_strategy_costs() {
    // A load of 0.7 s after each minute in the cache is 59 expiries an hour, and one query in 60.7 s.
    let strategies = "strategy=[{preset='mutex',name='<b>|'},{preset='mutex-swr'}]";
    let changes = [strategies, "class=[]", "horizon=1h", "limits.worst_p99_ms=100"];
    let checked = check(&scenario(SLOW_KEY, &changes)).unwrap();
    let row = &checked.json()["strategies"][0]["incidents"][0];
    assert_eq!((row["cause"].as_str(), row["class"].as_str()), (Some("expiry"), Some("main")));
    assert_near(row["per_horizon"].as_f64().unwrap(), 59.3, 0.15);
    let review = files(&checked)("review.md");
    assert!(review.contains("| \\<b>\\| | expiry | ") && !review.contains(" <b>"), "{review}");
    let costs = checked.summary().tables.remove(2);
    assert_near(costs.rows[1][3].text.parse().unwrap(), 1.0 / 60.7, 0.1);
    assert_eq!(costs.rows[0][1].text, "0%");
    let dots = &checked.charts().unwrap()[0].panels[0].series[0];
    assert_eq!((dots.name.as_str(), dots.points.len() as f64), ("expiry", row["count"].as_f64().unwrap()));
}

#[test]
fn an_incident_is_put_down_to_what_did_most_harm_in_it() {
    // Under `naive` requests fail, and under `mutex` they only wait.
    for strategy in ["strategy=[{preset='naive'}]", "strategy=[{preset='mutex'}]"] {
        let comparison = runs(SLOW_KEY, &[NAGGING[0], NAGGING[1], strategy]);
        let [incident] = &comparison.strategies[0].worst.incidents[..] else { panic!("{strategy}") };
        assert!(incident.span.start.as_secs() < 5.0, "`login` came first");
        assert_eq!(cause(&comparison), ("expiry", Some(0)));
        assert_eq!(
            card(&comparison, "What began it"),
            "At 25 s in the worst run, the hottest key of `main` expired."
        );
    }
}

#[test]
fn a_broken_limit_is_told_with_its_own_cause() {
    // The failures of `main` are the greater harm, but they are allowed, and its latency has no limit.
    let login = "class=[{name='login',rps=5,query='4s',ttl='4s',limits={max_stale_s=1}}]";
    let main = "traffic.strategy={preset='naive'}";
    let comparison = runs(SLOW_KEY, &[login, main, "strategy=[{preset='mutex-swr'}]", "limits.failed=1e6"]);
    let worst = comparison.strategies[0].worst.incidents.iter().max_by_key(|it| it.failed).unwrap();
    assert!(worst.failed > 1000 && worst.class == Some(0) && worst.is_breach());
    assert!(card(&comparison, "What began it").ends_with("the hottest key of `login` expired."));
}

#[test]
fn a_drill_charges_its_failures_to_the_trouble() {
    let own = scenario(SLOW_KEY, &[NAGGING[0], NAGGING[1], "effort=0.02"]);
    let drill = drill_with(&own, &[Trouble::Flush, Trouble::RedisOutage], &Default::default()).unwrap();
    let runs = files(&drill)("drill-runs.csv");
    for (exercise, cause) in drill.exercises.iter().zip(["flush", "cache-outage"]) {
        let verdict = &exercise.trials[0].verdict;
        let [row] = &verdict.story_causes[..] else { panic!("{:?}", verdict.story_causes) };
        assert_eq!((row.cause.as_str(), row.class.as_deref()), (cause, Some("main")));
        let own = runs.lines().filter(|line| line.starts_with(exercise.trouble.name()));
        let failed = Vec::from_iter(own.map(|line| line.split(',').nth(9).unwrap().parse::<f64>().unwrap()));
        assert_eq!(failed.len() as u32, verdict.runs);
        assert!(row.failed > 0.0 && failed.iter().all(|failed| *failed > 3000.0), "{failed:?}");
    }
}

#[test]
fn an_event_that_makes_an_incident_far_worse_is_a_cause() {
    let slow = "event=[{kind='slow-db',at='20s',over='20s',factor=5}]";
    let changes = ["strategy=[{preset='mutex'}]", "limits.worst_p99_ms=100"];
    assert_eq!(cause(&runs(SLOW_KEY, &changes)), ("expiry", Some(0)));
    assert_eq!(cause(&runs(SLOW_KEY, &[changes[0], changes[1], slow])), ("expiry+slow-db", Some(0)));
}

/// Only `login` is ever slow, and it has one request in 600.
const SLOW_LOGIN: [&str; 5] = [
    NAGGING[0],
    "traffic.rps=3000",
    "db.query=4ms",
    "strategy=[{preset='mutex'},{preset='mutex-swr'}]",
    "horizon=1h",
];

fn cell<'a>(table: &'a Table, row: usize, column: &str) -> &'a str {
    &table.rows[row][table.columns.iter().position(|it| it == column).expect(column)].text
}

#[test]
fn a_mark_stands_on_the_figure_of_the_class_that_broke_the_limit() {
    let comparison = runs(SLOW_KEY, &[&SLOW_LOGIN[..], &[NAGGING[1]]].concat());
    let login = comparison.strategies[0].worst.classes[1][WorstP99Ms];
    assert_eq!(
        cell(&comparison.summary().tables[0], 0, "worst 1 s p99"),
        format!("1 ms (login {login:.0} ms*)")
    );
}

#[test]
fn a_failing_row_of_check_says_why_it_fails() {
    let checked = check(&scenario(SLOW_KEY, &[&SLOW_LOGIN[..], &["limits.p99_ms=50"]].concat())).unwrap();
    let summary = checked.summary();
    let (limits, means) = (&summary.tables[0], &summary.tables[3]);
    assert_eq!(cell(limits, 0, "verdict"), "FAIL over its error budget");
    assert!(cell(limits, 0, "breaches, left running").starts_with("none in"));
    assert!(cell(limits, 0, "p99_ms ≤50").ends_with(" ms in login"));
    assert!(cell(means, 0, "p99").starts_with("1 ms (login 15") && cell(means, 0, "p99").ends_with(" ms*)"));
    assert_eq!(cell(means, 1, "p99"), "1 ms");
    assert!(summary.verdict.contains(&"mutex: The cause: the hottest key of `login` expired.".into()));
    assert!(summary.verdict.iter().any(|line| line.starts_with("mutex: Over its error budget in ")));

    let cold = ["class=[]", "start=cold", "strategy=[{preset='mutex-swr'}]", "horizon=1h", NAGGING[1]];
    let checked = check(&scenario(SLOW_KEY, &cold)).unwrap();
    let tables = checked.summary().tables;
    assert_eq!(cell(&tables[0], 0, "verdict"), "FAIL as written");
    assert_eq!(cell(&tables[1], 0, "breaks a limit"), format!("in {} of those", checked.verdicts[0].runs));
}

#[test]
#[cfg(feature = "charts")]
fn the_page_of_check_has_the_answer_in_its_box_and_the_evidence_by_strategy() {
    let place = Place::empty();
    let checked = check(&scenario(SLOW_KEY, &[&SLOW_LOGIN[..], &[NAGGING[1]]].concat())).unwrap();
    Folder::create(place.root()).unwrap().write_page(&checked, false).unwrap();
    let page = String::from_utf8(contents(place.root())["report.html"].clone()).unwrap();
    let (_, from_box) = page.split_once("<section class=\"verdict").unwrap();
    let (in_box, below) = from_box.split_once("</section>").unwrap();
    assert_eq!(in_box.matches("<p>").count(), 2, "{in_box}");
    assert!(
        below.contains("<h3>mutex</h3><div><p>Breaks most of the time")
            && below.contains("<p>The cause: the hottest")
    );
}

#[test]
fn a_row_of_tune_has_one_worst_figure() {
    let own = scenario(SLOW_KEY, &[&SLOW_LOGIN[..], &[NAGGING[1], "horizon=10m"]].concat());
    let tuning = tune_with(&own, &Search::default(), &Default::default()).unwrap();
    let table = &tuning.summary().tables[0];
    let unprotected = table.rows.len() - 1;
    let worst = cell(table, unprotected, "worst 1 s p99");
    assert!(worst.ends_with(" ms in login"), "{worst}");
    assert_eq!(cell(table, unprotected, "result"), format!("FAIL p99 {worst}"));
}

#[test]
fn a_sweep_has_the_incidents_that_its_runs_have_alone() {
    let own = scenario(SLOW_KEY, &["runs=2"]);
    let sweep = |values: &str| {
        let grid = Grid::new(&own, [format!("db.query={values}").parse().unwrap()]).unwrap();
        files(&grid.run().unwrap())("incidents.csv")
    };
    let alone = files(&run(&own).unwrap())("incidents.csv");
    let [header, row] = Vec::from_iter(alone.lines())[..] else { panic!("{alone}") };
    assert_eq!(sweep("5ms,700ms"), format!("db.query,{header},db.query_s\n700ms,{row},0.7\n"));
    assert_eq!(sweep("4ms,5ms"), format!("db.query,{header},db.query_s\n"));
}

#[test]
fn the_cost_in_staleness_is_of_all_classes_though_only_one_has_a_limit() {
    let login = "class=[{name='login',rps=50,query='150ms',ttl='20s',limits={max_stale_s=0}}]";
    let checked =
        check(&scenario(SLOW_KEY, &[login, "strategy=[{preset='mutex-swr'}]", "horizon=1h"])).unwrap();
    let stale = cell(&checked.summary().tables[2], 0, "max stale").to_string();
    assert!(stale.strip_suffix(" s").unwrap().parse::<f64>().unwrap() >= 0.7, "{stale}");
}

#[test]
fn a_replay_says_over_what_time_its_count_was_reached() {
    let checked = check(&scenario(SLOW_KEY, &["limits.failed=0", "horizon=1h"])).unwrap();
    let finding = checked.verdicts[0].decisive();
    let replay =
        run_with(&finding.replay().unwrap(), finding.run..=finding.run, &Default::default()).unwrap();
    let told = card(&replay, "What broke");
    assert!(
        told.contains("`failed` broke its limit of 0, and reached ") && told.contains(" within 50 seconds."),
        "{told}"
    );
}
