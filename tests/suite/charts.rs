//! What the charts of a comparison show.

use crate::common::overrides;
#[cfg(feature = "charts")]
use stampede_sim::Contender;
use stampede_sim::report::chart::{Chart, Palette, Series};
use stampede_sim::report::{Report, number};
use stampede_sim::scenario::{Event, OutageMode};
use stampede_sim::{EventKind, Metric, Preset, Scenario, Start, ms, run, secs};
use std::collections::HashSet;

fn peak(series: &Series) -> f64 {
    series.points.iter().map(|(_, y)| *y).fold(0.0, f64::max)
}

fn small() -> Scenario {
    let scenario = Scenario::builder().duration(secs(20)).start(Start::Warm).runs(2).rps(200).ttl(secs(10));
    scenario.query(ms(100)).cores(4).pool(10).build().unwrap()
}

/// The series of the first panel with this title.
fn titled<'a>(chart: &'a Chart, title: &str) -> &'a [Series] {
    &chart.panels.iter().find(|panel| panel.title == title).unwrap().series
}

#[test]
fn peaks_and_failures_are_those_of_the_run_in_every_chart_over_time() {
    let mut sale = Scenario::flash_sale();
    sale.runs = 2;
    let comparison = run(&sale).unwrap();
    let (rows, load) = (comparison.stampede_chart(), comparison.load_chart());
    for (index, (each, row)) in comparison.strategies.iter().zip(rows.panels.chunks(3)).enumerate() {
        let worst = &each.worst;
        assert_eq!(peak(row[1].series.last().unwrap()), worst[Metric::PeakDbRunning]);
        assert_eq!(peak(&row[2].series[0]), worst[Metric::WorstP99Ms]);
        assert!(row[2].note.ends_with(&format!(", {} failed", number(worst[Metric::Failed]))));
        assert_eq!(peak(&titled(&load, "Queries running")[index]), worst[Metric::PeakDbRunning]);
        assert_eq!(peak(&titled(&load, "Waiting for a connection")[index]), worst[Metric::PeakPoolWaiting]);
    }
    assert!(load.panels.iter().all(|panel| panel.in_strips), "lines would hide each other");
}

#[test]
fn the_close_up_shows_each_strategy_at_its_own_worst_moment_with_its_own_marks() {
    let comparison = run(&small()).unwrap();
    let chart = comparison.close_up_chart().unwrap();
    for (each, row) in comparison.strategies.iter().zip(chart.panels.chunks(2)) {
        let (name, running) = (&each.strategy.name, row[0].series.last().unwrap());
        assert_eq!(peak(running), each.worst[Metric::PeakDbRunning], "{name}");
        let is_expiry = row[0].marks.iter().any(|(_, what)| what.contains("expiry"));
        assert_eq!(is_expiry, name != "xfetch", "{name}");
        let (first_query, _) = running.points.iter().find(|(_, queries)| *queries > 0.0).unwrap();
        assert!(first_query.abs() < 0.05, "{name} begins at {first_query}");
    }
}

#[test]
fn the_close_up_shows_the_requests_that_a_lock_holds_up() {
    let mut sale = Scenario::flash_sale().with_strategies([Preset::Singleflight]);
    sale.cache.capacity = None;
    let held_up = &run(&sale).unwrap().close_up_chart().unwrap().panels[1].series[0];
    // The spike, and 10,000 a second for as long as ten queries take on eight cores.
    assert!((peak(held_up) - 7500.0).abs() < 250.0, "{}", peak(held_up));
    assert!(held_up.points.iter().all(|(at, requests)| (*requests > 0.0) <= (-0.03..0.28).contains(at)));
}

#[test]
fn the_close_up_of_a_long_build_up_starts_at_its_cause() {
    // 200 requests a second for a database that answers 40: the queue grows until the outage ends.
    let outage = EventKind::CacheOutage { mode: Some(OutageMode::Open), over: Some(secs(5)) };
    let mut scenario = small().with_strategies([Preset::Naive]);
    scenario.events.push(Event::new(secs(3), outage));
    let chart = run(&scenario).unwrap().close_up_chart().unwrap();
    assert_eq!(chart.panels[0].title, "naive at 3 s");
}

#[test]
fn a_run_that_is_cut_short_does_not_seem_to_recover() {
    let mut scenario = small().with_strategies([Preset::Naive]);
    (scenario.db.query, scenario.db.pool_timeout) = (secs(9).into(), None);
    let database = &run(&scenario).unwrap().stampede_chart().panels[1];
    assert_eq!(database.series[1].points.last().unwrap().1, 10.0);
    assert_eq!(database.marks.last().unwrap().1, "cut short");
}

#[test]
fn a_recipe_keeps_its_colour_in_any_company() {
    let names = || Preset::ALL.iter().map(|preset| preset.name());
    let (crowd, mut seen) = (Palette::of(["mine"].into_iter().chain(names().rev())), HashSet::new());
    for name in names().take(13) {
        let colour = Palette::of([name]).colour(name);
        assert_eq!(crowd.colour(name), colour);
        assert!(seen.insert((colour.0, colour.1, colour.2)), "{name} shares a colour");
    }
}

#[cfg(feature = "charts")]
#[test]
fn the_latency_tail_is_labelled_in_nines() {
    let svg = run(&small()).unwrap().latency_chart().to_svg().unwrap();
    let labels: Vec<_> = svg.lines().filter(|line| line.starts_with('p') && !line.contains(' ')).collect();
    assert_eq!(labels, ["p50", "p90", "p99", "p99.9"], "for 4,000 requests");
}

#[cfg(feature = "charts")]
#[test]
fn many_strategies_with_odd_names_stay_text_and_stay_apart() {
    let name = |number| format!("<script>&\"{} 缓存\u{ffff} number {number}", "W".repeat(60));
    let strategies = (1..=20).map(|number| Contender::from(Preset::Mutex).named(name(number)));
    for chart in run(&small().with_strategies(strategies)).unwrap().charts().unwrap() {
        let svg = chart.to_svg().unwrap();
        assert!(!svg.contains("<script") && !svg.contains('\u{ffff}'), "{}", chart.name);
        assert!(!svg.contains(&"W".repeat(60)), "a name overflows in {}", chart.name);
        assert!(svg.contains("&lt;s") && svg.contains(" 20"), "a name lost an end in {}", chart.name);
    }
}

#[cfg(feature = "charts")]
#[test]
fn a_run_without_requests_and_a_chart_without_panels_are_drawn() {
    let mut quiet = small();
    quiet.traffic.rps = Some(0.001);
    for chart in run(&quiet).unwrap().charts().unwrap().into_iter().chain([Chart::default()]) {
        assert!(!chart.to_svg().unwrap().contains("NaN"), "{}", chart.name);
        assert!(chart.to_png().unwrap().starts_with(b"\x89PNG"));
    }
}

#[cfg(feature = "cli")]
#[test]
fn a_report_stays_small_for_any_number_of_strategies() {
    let strategy =
        |number| format!("[[strategy]]\npreset = 'xfetch'\nname = 'number {number} {}'\n", "&".repeat(40));
    let system = "duration = '4s'\nruns = 1\ntraffic = { rps = 100, keys = 50 }\ncache.ttl = '1s'\n\
                  db = { query = '20ms', cores = 1, pool = 2 }\n";
    let place = crate::common::Place::empty();
    place.write("many.toml", format!("{system}{}", (0..1000).map(strategy).collect::<String>()));
    for (verb, note) in
        [("run", "worst of 1,000 strategies"), ("sweep --vary db.pool=1,2", "16 of 1000 strategies")]
    {
        place.run(&format!("{verb} many.toml --out out"), 0);
        let page = place.read("out/report.html");
        assert!(page.len() < 5_000_000 && page.contains(note), "{verb}: {} bytes", page.len());
        assert!(!page.contains("too large for this page"));
    }
}

#[cfg(feature = "charts")]
mod png {
    use resvg::tiny_skia::Pixmap;
    use stampede_sim::report::chart::{Axis, Chart, Colour, Panel, Series, Style};

    fn painted(chart: &Chart) -> Pixmap {
        Pixmap::decode_png(&chart.to_png().unwrap()).unwrap()
    }

    #[test]
    fn a_spike_far_thinner_than_a_pixel_is_seen_at_its_full_height() {
        let points = [(0.0, 0.0), (500.0, 0.0), (500.0, 9.0), (500.001, 9.0), (500.001, 0.0), (1000.0, 0.0)];
        for (style, in_strips) in [(Style::Line, false), (Style::Area, false), (Style::Area, true)] {
            let series = Series::new("", Colour(255, 0, 0), style, points);
            let panel = Panel { in_strips, ..Panel::new(Axis::default(), Axis::default(), [series]) };
            let image = painted(&Chart::new("spike", "", vec![panel]));
            let rows = image.pixels().chunks(image.width() as usize);
            let red = rows.filter(|row| row.iter().any(|it| it.red() > 200 && it.green() < 100)).count();
            assert!(red > image.height() as usize / 2, "{style:?}: {red} rows");
        }
    }

    #[test]
    #[ignore = "needs a system font for Korean and Japanese"]
    fn letters_that_our_font_lacks_are_not_all_the_same_box() {
        let [a, b, c, d] = ["캐", "시", "あ", "倉"].map(|title| painted(&Chart::new("", title, Vec::new())));
        assert!(a != b && c != d && a != c);
    }
}

#[test]
fn the_hit_ratio_falls_by_the_share_of_a_second_that_a_load_takes() {
    let mut scenario = small().with_strategies([Preset::Singleflight]);
    (scenario.traffic.rps, scenario.db.query) = (Some(20_000.0), ms(300).into());
    let hits = &run(&scenario).unwrap().stampede_chart().panels[0].series[0];
    let at = |time: f64| hits.points.iter().rfind(|(at, _)| *at <= time).unwrap().1;
    assert_eq!((at(5.0), at(15.0)), (100.0, 100.0));
    assert!((at(10.5) - 70.0).abs() < 1.5, "{}", at(10.5));
}

#[test]
fn the_close_up_marks_xfetch_s_refresh_where_it_was() {
    let chart =
        run(&Scenario::flash_sale().with_strategies([Preset::Xfetch])).unwrap().close_up_chart().unwrap();
    let database = &chart.panels[0];
    let (first_query, _) = database.series[0].points.iter().find(|(_, queries)| *queries > 0.0).unwrap();
    let (refresh, what) = &database.marks[0];
    assert!(what == "early refresh" && (refresh - first_query).abs() < 0.03, "{:?}", database.marks);
    assert!(database.marks.iter().all(|(_, what)| what != "expiry"));
}

#[test]
fn a_stampede_of_another_class_has_its_mark_among_thousands_and_its_lanes() {
    let nav = "class=[{name='nav',rps=5000,ttl='15s',query='400ms'}]";
    let scenario =
        small().with_strategies([Preset::Naive]).changed(&overrides([nav, "cache.ttl=2ms", "db.query=1ms"]));
    let comparison = run(&scenario.unwrap()).unwrap();
    let marks = &comparison.stampede_chart().panels[1].marks;
    assert!(marks.iter().any(|(at, what)| what == "nav expiry" && (at - 15.0).abs() < 0.01));
    assert_eq!(comparison.close_up_chart().unwrap().panels[0].title, "naive at 15 s");
    assert!(comparison.expiry_chart().unwrap().title.contains("key of nav"));
}

#[test]
fn redis_s_load_is_shown_only_when_it_is_high() {
    let load = |capacity| {
        let mut scenario = small().with_strategies([Preset::Mutex]);
        scenario.cache.capacity = Some(capacity);
        let panels = run(&scenario).unwrap().load_chart().panels;
        panels
            .into_iter()
            .find(|panel| panel.title.contains("Redis"))
            .map(|panel| panel.series[0].points[0].1)
    };
    assert_eq!(load(100_000.0), None);
    assert!((load(300.0).unwrap() - 66.7).abs() < 15.0);
}

#[test]
fn the_report_opens_with_what_broke_what_began_it_and_the_cure() {
    let nav = "class=[{name='nav',rps=2000,ttl='5s',query='400ms'}]";
    let shop = small().changed(&overrides([nav, "app.timeout=1s", "cache.ttl=1h"])).unwrap();
    let comparison = run(&shop.with_strategies([Preset::Naive, Preset::MutexSwr])).unwrap();
    let failed = number(comparison["naive"].estimate(Metric::Failed).max);
    let texts: Vec<_> = comparison.opening().into_iter().map(|(_, answer)| answer.text).collect();
    let [broke, began, cure] = &texts[..] else { panic!("{texts:?}") };
    assert!(broke.starts_with("Under naive, `failed` broke its default limit of 0 in all 2 runs"), "{broke}");
    assert!(
        broke.contains(&format!("reached {failed}.")) && began.contains("key of `nav` expired"),
        "{broke} {began}"
    );
    assert!(
        cure.starts_with("mutex-swr keeps") && cure.contains(&format!("`failed` from {failed} to 0")),
        "{cure}"
    );
    assert!(cure.contains("max stale from 0 s to"), "the cost is told: {cure}");

    let headings =
        |scenario| Vec::from_iter(run(&scenario).unwrap().opening().into_iter().map(|card| card.0));
    assert_eq!(headings(shop.with_strategies([Preset::Naive])).last(), Some(&"No cure here"));
    assert_eq!(headings(shop.with_strategies([Preset::MutexSwr])), ["Nothing broke"]);
}

#[test]
fn the_key_that_filled_the_pool_is_blamed_and_not_those_that_piled_up_behind_it() {
    let nav = "class=[{name='nav',rps=300,ttl='7s',query='2s'}]";
    let shop = small().changed(&overrides([nav, "traffic.rps=2000", "cache.ttl=8s"])).unwrap();
    let comparison = run(&shop.with_strategies([Preset::Naive])).unwrap();
    assert_eq!(
        comparison["naive"].worst.incidents[0].class,
        Some(1),
        "main has more reads in flight, but quick ones"
    );
    let began = &comparison.opening()[1].1.text;
    assert_eq!(began, "At 7 s in the worst run, the hottest key of `nav` expired.");
    assert!(comparison.expiry_chart().unwrap().title.contains("key of nav"));
}

#[cfg(feature = "cli")]
#[test]
fn pages_are_reported_as_classes_are() {
    let place = crate::common::Place::empty().with("shop.toml", small().to_short_toml().unwrap());
    let words = "shop.toml --strategy mutex --set page=[{name='home',rps=50,reads={main=2}}] --out out";
    assert!(place.run(&format!("run {words} --json"), 0).out.contains("\"home\""));
    assert!(place.read("out/report.html").contains(">home<"));
    assert!(place.read("out/classes.csv").contains("mutex,1,2,home,"));
    place.run(&format!("sweep {words} --vary db.pool=3"), 0);
    assert!(place.read("out/classes.csv").contains("3,mutex,1,2,home,"));
}

#[test]
fn a_burst_of_failures_is_counted_and_not_scaled_up() {
    let scenario = small().with_strategies([Preset::Naive]);
    let burst = "event=[{at='10s',kind='spike',requests=300,over='1ms'}]";
    let scenario = scenario
        .changed(&overrides(["app.timeout=50ms", "cache.ttl=9s", "traffic.rps=0.001", burst]))
        .unwrap();
    let comparison = run(&scenario).unwrap();
    assert_eq!(comparison["naive"].worst[Metric::Failed], 300.0, "all give up at 10.05 s");
    assert_eq!(peak(&titled(&comparison.load_chart(), "Failed requests in each second")[0]), 300.0);
}

#[test]
fn a_long_run_shows_its_means_under_its_peaks() {
    // One load of 1 s on one of four cores, after each 9 s of hits.
    let changes = ["duration=10h", "runs=1", "cache.ttl=9s", "db.query=1s", "traffic.rps=30"];
    let scenario = small().with_strategies([Preset::Singleflight]).changed(&overrides(changes)).unwrap();
    let chart = run(&scenario).unwrap().load_chart();
    assert!(chart.title.contains("line: mean of each"), "{}", chart.title);
    let means =
        [("Hit ratio in each second", 90.0), ("Database CPU in each second", 2.5), ("Queries running", 0.1)];
    for (title, expected) in means {
        let points = &titled(&chart, title)[0].points[..700];
        let mean = points.iter().map(|(_, y)| y).sum::<f64>() / points.len() as f64;
        assert!((mean / expected - 1.0).abs() < 0.01, "{title}: {mean}");
    }
    assert!(titled(&chart, "Queries running")[0].band[..100].iter().all(|(.., peak)| *peak == 1.0));
}

#[cfg(feature = "charts")]
#[test]
fn names_that_differ_only_in_the_middle_stay_apart() {
    let filler = "a long stretch of words ".repeat(2);
    let strategies =
        ["X", "Y"].map(|letter| Contender::from(Preset::Mutex).named(format!("{filler}{letter}{filler}")));
    for chart in run(&small().with_strategies(strategies)).unwrap().charts().unwrap() {
        let svg = chart.to_svg().unwrap();
        let has = |letter| svg.lines().any(|line| line.contains('…') && line.contains(letter));
        assert!(has('X') && has('Y'), "{}", chart.name);
    }
}

#[cfg(feature = "charts")]
#[test]
fn strips_have_a_scale() {
    use stampede_sim::report::chart::{Axis, Colour, Panel, Scale, Style};
    let series = Series::new("naive", Colour::GREY, Style::Area, [(0.0, 0.0), (1.0, 1200.0)]);
    let panel = Panel::new(Axis::default(), Axis::new("", Scale::LogFromZero), [series]);
    let svg = Chart::new("", "", vec![Panel { in_strips: true, ..panel }]).to_svg().unwrap();
    assert!(svg.lines().any(|line| line == "1,000") && svg.contains("log scale"), "{svg}");
}

#[cfg(feature = "cli")]
#[test]
fn a_report_names_its_scenario_and_shows_code_as_code() {
    let place = crate::common::Place::empty().with("a&b.toml", small().to_short_toml().unwrap());
    place.run("sweep a&b.toml --strategy mutex --vary db.pool=1,2 --out out", 0);
    assert!(place.read("out/report.html").contains("<h1>stampede sweep: a&amp;b</h1>"));
    let sweep = crate::sweep::sweep(&small(), "db.pool=1").showing([Metric::ObservedError]);
    stampede_sim::report::Folder::create(place.path("code")).unwrap().write_page(&sweep, false).unwrap();
    assert!(place.read("code/report.html").contains("has no <code>[observed]</code>,"));
}

#[test]
fn a_strategy_with_no_name_and_no_preset_is_named_after_its_parts() {
    let tables =
        ["", "jitter = '1s'", "preset = 'jitter'", "jitter = '2s'\nstale_for = '1s'", "name = 'x'\nbeta = 2"];
    let system =
        "duration = '1m'\ntraffic.rps = 1\ncache.ttl = '10s'\ndb = { query = '1ms', cores = 1, pool = 1 }\n";
    let text = tables.iter().fold(system.to_string(), |text, table| format!("{text}[[strategy]]\n{table}\n"));
    let changes = overrides(["strategy.naive+jitter.jitter=3s", "strategy.poll=9ms"]);
    let scenario = Scenario::parse(&text, "own.toml".as_ref(), &changes).unwrap();
    let names: Vec<_> = scenario.strategies.iter().map(|each| each.name.as_str()).collect();
    assert_eq!(names, ["naive", "naive+jitter", "jitter", "naive+jitter+stale_for", "x"]);
    assert_eq!(scenario.strategies[1].parts.jitter.of(secs(10)), secs(3));
    assert_eq!(Scenario::from_toml(&scenario.to_short_toml().unwrap()).unwrap(), scenario);
}
