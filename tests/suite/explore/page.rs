//! The page, used in real Chromium. Run it with `--ignored`.

use super::webdriver::{Browser, ENTER, RIGHT, SELECT_ALL};
use super::{SHOP, Served, by_command};
use crate::common::Place;
use serde_json::json;

const MARKUP: &str = "<img src=x onerror=alert(1)></svg><b>&amp;";
const NAIVE_FAILED: &str = "all('tbody tr')[0].cells[all('th').findIndex(it => it.textContent == 'failed')]";

fn opened() -> (Browser, Served, Place) {
    let strategies =
        format!("[[strategy]]\npreset = 'naive'\n[[strategy]]\npreset = 'xfetch'\nname = '{MARKUP}'");
    let place = Place::empty().with("shop.toml", format!("{SHOP}{strategies}"));
    let served = Served::explore(&place, "shop.toml");
    let browser = Browser::open(&format!("http://{}/", served.host()));
    browser.until("one('svg')");
    (browser, served, place)
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_slider_gives_the_figure_of_the_command_line_and_a_pin_keeps_the_old_one() {
    let (browser, _served, place) = opened();
    browser.press("#pin", ENTER);
    browser.press("[type=range]", RIGHT);
    browser.until("one('#command').textContent.includes('traffic.rps=700')");

    let before = by_command(&place, "stampede run shop.toml", "naive", "failed");
    let after = by_command(&place, "stampede run shop.toml --set traffic.rps=700", "naive", "failed");
    assert_ne!(before, after);
    assert_eq!(browser.eval(&format!("{NAIVE_FAILED}.innerText")), format!("{after}\nwas {before}"));
    assert_eq!(browser.eval("one('svg').textContent.includes('pinned')"), true);

    browser.press("#new-key", &format!("app.timeout{ENTER}"));
    browser.until("document.activeElement.id == 'app.timeout'");
    browser.press("[id='app.timeout']", &format!("{SELECT_ALL}none{ENTER}"));
    browser.until(&format!("{NAIVE_FAILED}.firstChild.data == '0'"));
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_drag_zooms_and_so_does_the_keyboard() {
    let (browser, _served, _place) = opened();
    let span = || browser.eval("[+one('#from').value, +one('#to').value]");
    let whole = span();
    browser.press("#chart", RIGHT);
    assert!(browser.eval("one('#tip').innerText").as_str().unwrap().contains(" s\n"));
    // That put the cursor in the middle of the first plot.
    let around = "(({ x, y }) => [-30, 30].map(by => [x + by, y + 20].map(Math.round)))";
    let ends = browser.eval(&format!("{around}(one('#cursor').getBoundingClientRect())"));
    browser.drag(serde_json::from_value(ends).unwrap());
    browser.until("one('#from').value > 6 && one('#from').value < 10 && one('#to').value < 14");

    browser.press("#from", &format!("{SELECT_ALL}10"));
    browser.press("#to", &format!("{SELECT_ALL}10.02{ENTER}"));
    browser.until("/10\\.01\\b/.test(one('svg').textContent)");
    browser.press("#unzoom", ENTER);
    browser.until("one('#unzoom').disabled");
    assert_eq!(span(), whole);

    browser.press("#tabs :checked", RIGHT);
    browser.until("one('#picture').ariaLabel.startsWith('One expiry')");
    let middle = "(({ x, y, height }) => [x + 200, y + height / 2].map(Math.round))";
    browser.tap(
        serde_json::from_value(browser.eval(&format!("{middle}(one('svg').getBoundingClientRect())")))
            .unwrap(),
    );
    browser.until("!one('#tip').hidden && /^-?[\\d.]+ s$/.test(one('#tip').innerText)");
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_bad_value_is_named_beside_its_field() {
    let (browser, _served, _place) = opened();
    let errors = || browser.eval("all('.error').filter(it => it.textContent).map(it => it.id)");
    for (path, value) in [("cache.ttl", "soon"), ("strategy.beta", "-1"), ("db.pool", "0")] {
        let field = format!("[id='{path}']");
        browser.press(&field, &format!("{SELECT_ALL}{value}{ENTER}"));
        browser.until("one('[aria-invalid=true]')");
        assert_eq!(errors(), json!([format!("{path}-error")]));
        browser.press(&field, &format!("{SELECT_ALL} {ENTER}"));
        browser.until("!one('[aria-invalid=true], .stale')");
    }
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_name_that_is_markup_stays_text_and_the_page_fits_a_phone() {
    let (browser, served, _place) = opened();
    browser.resize(360);
    browser.until("one('svg').viewBox.baseVal.width < 360");
    assert_eq!(
        browser.eval("[all('tbody tr')[1].cells[0].textContent, all('#own label')[1].textContent]"),
        json!([MARKUP, MARKUP])
    );
    let names = "all('svg text').filter(it => it.textContent.trim() == 'naive').length";
    assert_eq!(browser.eval(names), 3, "each of a strategy's panels has its name");
    for _ in 0..5 {
        let shown = browser.eval("one('#picture').ariaLabel");
        assert_eq!(browser.eval("[all('img, svg b').length, all('svg').length]"), json!([0, 1]), "{shown}");
        assert_eq!(browser.eval("one('svg').textContent.includes('<img')"), true, "{shown}");
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= 360"), true, "{shown}");
        browser.press("#tabs :checked", RIGHT);
        browser.until(&format!("one('#picture').ariaLabel != {shown}"));
    }
    let hosts = browser
        .eval("[...new Set(performance.getEntriesByType('resource').map(it => new URL(it.name).host))]");
    assert_eq!(hosts, json!([served.host()]));
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_reload_and_back_keep_the_changes_and_the_pin() {
    let (browser, _served, _place) = opened();
    let pool_is = |pool: u32| browser.until(&format!("one(`[id='db.pool']`)?.value == {pool}"));
    browser.press("[id='db.pool']", &format!("{SELECT_ALL}7{ENTER}"));
    browser.until("one('#command').textContent.includes('db.pool=7')");
    browser.press("#pin", ENTER);
    browser.press("[id='db.pool']", &format!("{SELECT_ALL}1{ENTER}"));
    browser.press("#new-key", &format!("db.cores{ENTER}"));
    browser.until("one(`[id='db.cores']`)");
    let page = browser.eval("document.body.innerText");
    assert!(page.as_str().unwrap().contains("Pinned: db.pool = 7"), "{page}");

    browser.go("refresh");
    pool_is(1);
    assert_eq!(browser.eval("document.body.innerText"), page);
    browser.press(".field:last-child button", ENTER);
    browser.until("!one(`[id='db.cores']`)");
    browser.press("#restore", ENTER);
    pool_is(7);
    browser.go("back");
    pool_is(1);
    browser.press("#reset", ENTER);
    pool_is(3);
    assert_eq!(browser.eval("[location.hash, one('#pinned').hidden]"), json!(["", true]));
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn a_copy_during_a_run_is_of_the_new_scenario_and_old_figures_fade() {
    let (browser, _served, _place) = opened();
    browser.command(
        "Browser.grantPermissions",
        json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }),
    );
    browser.press("[id='duration']", &format!("{SELECT_ALL}300d{ENTER}"));
    browser.press("#copy-command", ENTER);
    browser.until_even_if_busy("one('#status').textContent == 'Copied.'");
    assert_eq!(
        browser.eval("navigator.clipboard.readText()"),
        "stampede run shop.toml --set 'duration=300d'"
    );
    assert_eq!(browser.eval("[document.body.ariaBusy, all('.stale').length]"), json!(["true", 2]));
}
