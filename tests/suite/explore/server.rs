//! What the server answers, and to whom.

use super::{SHOP, Served, by_command};
use crate::common::Place;
use serde_json::{Value, json};
use stampede_sim::Scenario;
use stampede_sim::analysis::Trouble;

fn shop(words: &str) -> (Place, Served) {
    let place = Place::empty().with("shop.toml", SHOP);
    let served = Served::explore(&place, &format!("shop.toml {words}"));
    (place, served)
}

#[track_caller]
fn view(served: &Served, question: Value) -> Value {
    let (status, answer) = served.post("/view", &question);
    assert_eq!(status, 200, "{question}: {answer}");
    answer
}

/// The controls under these settings.
#[track_caller]
fn form(served: &Served, settings: Value) -> Value {
    let (status, answer) = served.post("/form", &json!({ "settings": settings }));
    assert_eq!(status, 200, "{settings}: {answer}");
    answer
}

fn field<'a>(form: &'a Value, path: &str) -> &'a Value {
    form["fields"].as_array().unwrap().iter().find(|field| field["path"] == path).expect(path)
}

fn scenario(answer: &Value) -> Scenario {
    Scenario::from_toml(answer["toml"].as_str().unwrap()).unwrap()
}

#[test]
fn it_answers_its_own_page_alone() {
    let (_place, served) = shop("");
    let (own, port) = (served.host(), served.port);
    let status = |request, headers: String| served.send(request, &headers, "{}").0;
    assert_eq!(status("GET /", format!("Host: {own}\r\n")), 200);
    assert_eq!(
        status("POST /form", format!("Host: localhost:{port}\r\nOrigin: http://localhost:{port}\r\n")),
        200
    );

    assert_eq!(status("GET /", format!("Host: shop.example:{port}\r\n")), 403);
    assert_eq!(status("GET /", String::new()), 403);
    for origin in
        ["", "Origin: null\r\n", "Origin: http://shop.example\r\n", "Origin: http://127.0.0.1:1\r\n"]
    {
        assert_eq!(status("POST /form", format!("Host: {own}\r\n{origin}")), 403, "{origin}");
    }
    for request in ["GET /form", "GET /shop.toml", "GET /../shop.toml"] {
        assert_eq!(status(request, format!("Host: {own}\r\n")), 404, "{request}");
    }
}

#[test]
fn no_request_makes_it_open_a_file() {
    let (place, served) = shop("");
    place.write("rates.csv", "time,req/s\n0,5\n10,6\n");
    place.write("reads.csv", "time,key\n0,a\n1,a\n");
    place.run("run shop.toml --csv-only --set traffic.curve=rates.csv", 0);
    let changes = [
        ("traffic.curve", "rates.csv"),
        ("Traffic.Curve", "rates.csv"),
        ("traffic.trace", "reads.csv"),
        ("traffic", "{ curve = 'rates.csv' }"),
        ("observed.file", "rates.csv"),
    ];
    for change in changes {
        let (status, answer) = served.post("/view", &json!({ "settings": { "set": [change] } }));
        assert_eq!((status, &answer["key"]), (400, &json!(change.0)), "{answer}");
    }
}

#[test]
fn its_command_and_its_file_give_its_figures() {
    let (place, served) = shop("--set db.cores=3 --set strategy.poll=20ms");
    let settings = json!({
        "set": [["traffic.rps", "700"], ["strategy.beta", "3"], ["strategy.jitter", "50%"]],
        "strategies": ["naive", "jitter", "xfetch", "rails"],
        "troubles": ["flush", "slow-db"],
    });
    let (answer, form) = (view(&served, json!({ "settings": settings })), form(&served, settings));
    let command = form["command"].as_str().unwrap();
    let failed = by_command(&place, command, "naive", "failed");
    assert!(
        failed != "0" && answer["summary"].as_str().unwrap().contains(&format!(">{failed}<")),
        "{failed}"
    );
    let resolved = Scenario::read(place.path("stampede-out/shop/resolved.toml"), &[]).unwrap();
    assert_eq!(resolved.to_toml(), scenario(&form).to_toml());

    let parts = |name| resolved.contender(name).unwrap().parts;
    assert_eq!((parts("xfetch").beta, parts("naive").beta), (3.0, 1.0));
    assert_eq!(
        [parts("jitter"), parts("naive")].map(|it| it.jitter.of(resolved.cache.ttl).as_secs()),
        [5.0, 0.0]
    );
}

#[test]
fn every_trouble_and_chart_works() {
    let (_place, served) = shop("--set runs=1 --set db.query={p50='50ms',p99='200ms'}");
    let ask = |settings: Value| {
        view(&served, json!({ "settings": settings }));
        form(&served, settings)
    };
    let usual = scenario(&ask(json!({ "strategies": ["mutex"] })));
    for trouble in Trouble::ALL.map(Trouble::name) {
        assert_ne!(scenario(&ask(json!({ "troubles": [trouble], "strategies": ["mutex"] }))), usual);
    }
    for chart in ["stampede", "expiry", "close-up", "load", "latency"] {
        let question = json!({ "chart": chart, "pinned": { "set": [["cache.ttl", "5s"]] }, "zoom": [9, 11] });
        assert!(!view(&served, question)["chart"]["plots"].as_array().unwrap().is_empty(), "{chart}");
    }
}

#[test]
fn every_stop_of_every_slider_suits_the_built_in_page() {
    let place = Place::empty();
    let served = Served::explore(&place, "--set db.query={p50='77ms',p99='333ms'}");
    for field in form(&served, json!({}))["fields"].as_array().unwrap() {
        for stop in field["slider"]["stops"].as_array().into_iter().flatten() {
            let settings = json!({ "set": [[field["path"], stop]], "strategies": ["jitter", "xfetch"] });
            assert_eq!(form(&served, settings)["faults"], json!({}), "{stop}");
            assert!(stop.as_str().unwrap().len() < 38, "{stop} does not fit in its field");
        }
    }
    let longer = form(&served, json!({ "set": [["cache.ttl", "5m"]] }));
    assert_eq!(field(&longer, "duration")["value"], "15m", "three TTLs, as before the change");
    assert!(longer["command"].as_str().unwrap().contains("duration=15m"));
}

#[test]
fn each_bad_value_is_charged_to_its_own_field() {
    let place = Place::empty();
    let served = Served::explore(&place, "");
    let set = [
        ("duration", "3m"),
        ("cache.ttl", "5m"),
        ("db.pool", "7"),
        ("traffic.rps", "many"),
        ("strategy.beta", "-1"),
    ];
    let form = form(&served, json!({ "set": set, "strategies": [] }));
    let faulty: Vec<_> = form["faults"].as_object().unwrap().keys().collect();
    assert_eq!(faulty, ["cache.ttl", "strategies", "strategy.beta", "traffic.rps"]);
    assert!(
        form["faults"]["cache.ttl"].as_str().unwrap().starts_with("event.1.at: must be before the run ends")
    );
    assert_eq!((&field(&form, "db.pool")["value"], &form["command"]), (&json!("7"), &Value::Null));
}

#[test]
fn every_field_shows_the_value_in_force() {
    let (_place, served) = shop("");
    let set = [
        ("strategy.beta", "2"),
        ("strategy.xfetch.beta", "3"),
        ("strategy.jitter", "50%"),
        ("strategy.rails.poll", "9ms"),
    ];
    let ticked = form(&served, json!({ "set": set, "strategies": ["naive", "xfetch", "rails"] }));
    let values = set.map(|(path, _)| field(&ticked, path)["value"].clone());
    assert_eq!(values, ["3", "3", "", "9ms"]);
    assert_eq!(field(&ticked, "strategy.jitter")["is_idle"], true);
    assert_eq!(scenario(&ticked).strategies[0], stampede_sim::Preset::Naive.into());
    assert_eq!(field(&form(&served, json!({ "set": set })), "strategy.rails.poll")["is_idle"], true);
}

#[test]
fn a_preview_has_one_run_until_all_are_done() {
    let (_place, served) = shop("");
    let runs = |is_preview| view(&served, json!({ "is_preview": is_preview }))["runs"].clone();
    assert_eq!([runs(true), runs(false), runs(true)], [1, 3, 3]);
}

#[test]
fn a_tab_s_work_ends_with_its_next_move_or_its_closing_and_with_no_other_tab_s() {
    let (_place, served) = shop("");
    let by = |tab: &str, turn: u32| json!({ "asker": { "tab": tab, "turn": turn } });
    for (tab, path) in [("moved", "/form"), ("closed", "/stop")] {
        let mut endless = by(tab, 1);
        endless["settings"] = json!({ "set": [["runs", "100000"], ["duration", "1h"]] });
        std::thread::scope(|scope| {
            let old = scope.spawn(|| served.post("/view", &endless).0);
            let is_at_work = || served.post("/progress", &by(tab, 1)).1.as_str().unwrap().contains(" of ");
            while !is_at_work() {
                assert!(!old.is_finished());
            }
            view(&served, by("other", 5));
            assert!(!old.is_finished());
            assert_eq!(served.post(path, &by(tab, 2)).0, 200);
            assert_eq!(old.join().unwrap(), 409);
        });
        assert_eq!(served.post("/view", &endless).0, 409, "it came after a later one");
    }
}

#[test]
fn the_charts_of_one_moment_can_be_zoomed() {
    let (_place, served) = shop("--set runs=1");
    for chart in ["expiry", "close-up"] {
        let question =
            json!({ "settings": { "strategies": ["xfetch"] }, "chart": chart, "zoom": [-0.05, 0.1] });
        let seconds = view(&served, question)["chart"]["plots"][0]["seconds"].clone();
        // A replay has whole buckets of a millisecond.
        let ends = serde_json::from_value::<[f64; 2]>(seconds).unwrap();
        assert!((ends[0] + 0.05).abs() <= 1e-3 && (ends[1] - 0.1).abs() <= 1e-3, "{chart}: {ends:?}");
    }
}

#[test]
fn a_zoom_reaches_milliseconds_and_changes_no_value() {
    let (_place, served) = shop("--set runs=1");
    let plots = |zoom: Value| {
        let question = json!({ "settings": { "strategies": ["naive"] }, "zoom": zoom });
        view(&served, question)["chart"]["plots"].clone()
    };
    let (whole, close) = (plots(json!(null)), plots(json!([10.02, 10.04])));
    assert_eq!(close[1]["seconds"], json!([10.02, 10.04]));
    // Hit ratio and p99 are of the whole second, which ends long after this span.
    for gauge in [0, 2] {
        let [whole, close] =
            [&whole, &close].map(|plots| plots[gauge]["series"][0]["changes"].as_array().unwrap());
        assert!(whole.iter().skip(1).any(|change| change[1] == close[0][1]), "{close:?} in {whole:?}");
    }
}

#[test]
fn a_taken_port_and_a_bad_scenario_are_named() {
    let (place, served) = shop("");
    assert!(place.run(&format!("explore --port {}", served.port), 2).err.contains("cannot listen on port"));
    assert!(place.run("explore --set strategy.beta=-1", 2).err.contains("beta"));
}
