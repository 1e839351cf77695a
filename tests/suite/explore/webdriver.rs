//! Just enough of WebDriver to use a page with a mouse and a keyboard.

use super::Served;
use serde_json::{Value, json};
use std::process::Command;
use std::time::{Duration, Instant};

pub const ENTER: &str = "\u{e007}";
pub const RIGHT: &str = "\u{e014}";
pub const SELECT_ALL: &str = "\u{e009}a\u{e000}";

pub struct Browser {
    driver: Served,
    session: String,
}

impl Browser {
    pub fn open(url: &str) -> Browser {
        let mut command = Command::new(std::env::var_os("CHROMEDRIVER").unwrap_or("chromedriver".into()));
        let driver = Served::start(command.arg("--port=0"), "successfully on port ");
        let options = json!({ "goog:chromeOptions": { "args": crate::browser::chromium_options() } });
        let mut browser = Browser { driver, session: "/session".into() };
        let session = browser.call("", json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1400);
        browser.call("/url", json!({ "url": url }));
        browser
    }

    fn send(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let host = format!("Host: {}\r\n", self.driver.host());
        self.driver.send(&format!("{method} {}{path}", self.session), &host, body)
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let (status, reply) = self.send("POST", path, &body.to_string());
        assert_eq!(status, 200, "{path} {body}: {reply}");
        serde_json::from_str::<Value>(&reply).unwrap()["value"].take()
    }

    pub fn resize(&self, width: u32) {
        let size = json!({ "width": width, "height": 1200, "deviceScaleFactor": 1, "mobile": false });
        self.command("Emulation.setDeviceMetricsOverride", size);
    }

    /// A command of Chromium's own protocol.
    pub fn command(&self, name: &str, parameters: Value) {
        self.call("/goog/cdp/execute", json!({ "cmd": name, "params": parameters }));
    }

    /// Presses the browser's button: `back`, `forward` or `refresh`.
    pub fn go(&self, button: &str) {
        self.call(&format!("/{button}"), json!({}));
    }

    pub fn tap(&self, [x, y]: [i64; 2]) {
        let actions = json!([{ "type": "pointerMove", "x": x, "y": y }, { "type": "pointerDown", "button": 0 }, { "type": "pointerUp", "button": 0 }]);
        let finger = json!({ "type": "pointer", "id": "finger", "parameters": { "pointerType": "touch" }, "actions": actions });
        self.call("/actions", json!({ "actions": [finger] }));
    }

    /// The value of a JavaScript expression, in which `one` and `all` find elements.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        let finders =
            "const one = s => document.querySelector(s), all = s => [...document.querySelectorAll(s)]";
        self.call("/execute/sync", json!({ "script": format!("{finders}; return {expression}"), "args": [] }))
    }

    /// Waits until the page is at rest and this is true.
    #[track_caller]
    pub fn until(&self, condition: &str) {
        self.until_even_if_busy(&format!("document.body.ariaBusy == 'false' && ({condition})"));
    }

    #[track_caller]
    pub fn until_even_if_busy(&self, condition: &str) {
        let began = Instant::now();
        while self.eval(&format!("!!({condition})")) != true {
            assert!(
                began.elapsed().as_secs() < 60,
                "never {condition}: {}",
                self.eval("document.body.innerText")
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn press(&self, selector: &str, keys: &str) {
        let found = self.call("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{id}/value"), json!({ "text": keys }));
    }

    pub fn drag(&self, [from, to]: [[i64; 2]; 2]) {
        let [from, to] = [from, to].map(|[x, y]| json!({ "type": "pointerMove", "x": x, "y": y }));
        let [down, up] = ["pointerDown", "pointerUp"].map(|kind| json!({ "type": kind, "button": 0 }));
        let mouse = json!({ "type": "pointer", "id": "mouse", "actions": [from, down, to, up] });
        self.call("/actions", json!({ "actions": [mouse] }));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.send("DELETE", "", "");
    }
}
