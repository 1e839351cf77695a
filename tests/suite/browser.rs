//! `report.html` of every verb, as headless Chromium lays it out. Run it with `--ignored`.
#![cfg(feature = "cli")]

use crate::binary::finish;
use crate::common::Place;
use html_escape::encode_double_quoted_attribute as attribute;
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;

const NAME: &str =
    "<img src=x></svg></pre><script>x</script> & 'co' a_very_long_word_that_has_no_place_to_break_at";

/// A phone, a desktop, and the printable width of A4.
const SCREENS: [(u32, bool); 3] = [(360, false), (1280, false), (700, true)];

const MEASURE: &str = "onload = () => {
    const facts = [...document.querySelectorAll('iframe')].map(({ contentDocument: page, contentWindow: view }) => {
        const all = selector => [...page.querySelectorAll(selector)];
        const top = element => element.getBoundingClientRect().top;
        const charts = all('svg').filter(svg => svg.getBoundingClientRect().width > 0);
        const scale = svg => svg.getScreenCTM().a;
        const lead = top(page.querySelector('.opening p, .verdict p'));
        return {
            verdict_first: lead < 150 && [...all('table, pre'), ...charts].every(other => top(other) > lead),
            fits: page.documentElement.scrollWidth <= page.documentElement.clientWidth,
            nothing_hidden: all('.wide').every(box => box.scrollWidth <= box.clientWidth + 1),
            offline: view.performance.getEntriesByType('resource').length == 0,
            injected: all('script, img').length,
            legible_charts: charts.length > 0 && charts.every(svg => scale(svg) >= (view.innerWidth == 700 ? 0.68 : 0.88)),
            fits_paper: charts.every(svg => svg.getBoundingClientRect().height < 900),
            text: page.body.textContent,
            command: page.querySelector('.command').textContent,
        };
    });
    document.body.textContent = JSON.stringify(facts);
}";

pub fn chromium_options() -> Vec<&'static str> {
    let mut options =
        vec!["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"];
    options.extend(["--disable-background-networking", "--disable-component-update"]);
    // Chromium refuses to start its sandbox as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&tempfile::tempfile().unwrap().metadata().unwrap()) == 0 {
        options.push("--no-sandbox");
    }
    options
}

/// What the browser makes of a page on each of the screens.
fn rendered(folder: &Path, page: &str) -> Vec<Value> {
    let frames = SCREENS.map(|(width, is_paper)| {
        let on_paper = page.replace("@media print", "@media all").replace("@media screen", "@media print");
        let page = if is_paper { &on_paper } else { page };
        format!("<iframe width={width} height=800 srcdoc=\"{}\"></iframe>", attribute(page))
    });
    let harness = folder.join("harness.html");
    fs::write(&harness, format!("<meta charset=utf-8><script>{MEASURE}</script>{}", frames.concat()))
        .unwrap();

    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(chromium_options()).arg("--dump-dom");
    chromium.arg(format!("--user-data-dir={}", folder.join("profile").display())).arg(&harness);
    let output = chromium.output().expect("chromium must be on PATH, or named by CHROMIUM");
    let dom = String::from_utf8(output.stdout).unwrap();
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>")).expect("a page").0;
    serde_json::from_str(&html_escape::decode_html_entities(body)).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn every_verb_s_page_reads_well_and_reproduces_itself() {
    let presets = ["naive", "jitter", "mutex", "singleflight", "xfetch", "swr"];
    let strategies = presets.map(|preset| format!("[[strategy]]\npreset = '{preset}'\n")).concat();
    let named = format!("[[strategy]]\npreset = 'mutex-swr'\nname = \"{NAME}\"\n");
    let sale = stampede_sim::Scenario::FLASH_SALE.replace("rps = 10000", "rps = 500").replace("5000", "200");
    let place =
        Place::empty().with("sale.toml", format!("runs = 2\nhorizon = '10m'\n{sale}{strategies}{named}"));

    let verbs = [
        ("run", 0),
        ("sweep --vary traffic.rps=100,500", 0),
        ("check", 1),
        ("drill", 1),
        ("tune --trouble slow-db --confirm 20", 0),
        ("breakpoint --vary db.query=10ms..1s", 0),
    ];
    for (number, (verb, status)) in verbs.into_iter().enumerate() {
        let out = place.path(&number.to_string());
        place.run(&format!("{verb} sale.toml --out {number}"), status);
        let page = place.read(&format!("{number}/report.html"));
        let screens = rendered(&out, &page);
        for (facts, (width, is_paper)) in screens.iter().zip(SCREENS) {
            let required = ["verdict_first", "fits", "offline", "legible_charts"];
            for fact in
                required.into_iter().chain(["nothing_hidden", "fits_paper"].into_iter().filter(|_| is_paper))
            {
                assert_eq!(facts[fact], json!(true), "{fact} of {verb:?} at {width} pixels");
            }
            assert_eq!(facts["injected"], json!(0));
            assert!(facts["text"].as_str().unwrap().contains(NAME));
        }

        let command = shell_words::split(screens[0]["command"].as_str().unwrap()).unwrap();
        finish(place.command("").current_dir(&out).args(&command[1..]), status);
        assert!(
            page == fs::read_to_string(out.join("stampede-out/resolved/report.html")).unwrap(),
            "{command:?}"
        );
    }
}
