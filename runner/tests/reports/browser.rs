//! Headless Chromium, driven over the pipes of its DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Folder;

const FLAGS: &str = "--headless --remote-debugging-pipe --user-data-dir=profile --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync";

pub struct Browser {
    process: Child,
    messages: BufReader<ChildStdout>,
    session: Value,
    /// Every event so far.
    pub events: Vec<Value>,
}

impl Browser {
    /// Starts `chromium`, or the program that `CHROMIUM` names, and loads a file.
    pub fn open(folder: &Folder, page: &Path) -> Self {
        // Chromium refuses to start its sandbox as root.
        let sandbox = if rustix::process::geteuid().is_root() {
            "--no-sandbox"
        } else {
            ""
        };
        let line = format!(
            r#"exec "${{CHROMIUM:-chromium}}" {FLAGS} {sandbox} 3<&0 4>&1 >/dev/null 2>&1"#
        );
        let mut command = folder.command("sh");
        let mut process = command
            .args(["-c", &line])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let messages = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            messages,
            session: Value::Null,
            events: Vec::new(),
        };
        let mut target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        target["flatten"] = true.into();
        browser.session = browser.call("Target.attachToTarget", target)["sessionId"].take();
        for domain in ["Page", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        // The blank page has loaded by then, so that its event is not taken for the report's.
        browser.eval("new Promise(done => document.readyState == 'complete' ? done() : onload = () => done())");
        browser.events.clear();
        let url = format!("file://{}", page.display());
        browser.load("Page.navigate", json!({ "url": url }));
        browser
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    fn load(&mut self, method: &str, params: Value) {
        let start = self.events.len();
        self.call(method, params);
        let is_load = |event: &Value| event["method"] == "Page.loadEventFired";
        while !self.events[start..].iter().any(is_load) {
            let event = self.receive();
            self.events.push(event);
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let screen = json!({
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500,
        });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Waits until the page has been drawn a few times, so that scrolling has come to rest.
    pub fn settle(&mut self) {
        for _ in 0..5 {
            self.eval("new Promise(done => requestAnimationFrame(() => done()))");
        }
    }

    /// Presses Tab until an element of this kind has the focus.
    pub fn tab_to(&mut self, selector: &str) {
        let reached = (0..100).any(|_| {
            self.press("Tab");
            self.eval(&format!("document.activeElement.matches('{selector}')")) == true
        });
        assert!(reached, "{selector}");
    }

    /// The value of a function for each element that matches and can be seen.
    pub fn visible(&mut self, selector: &str, function: &str) -> Value {
        let all = format!("[...document.querySelectorAll(`{selector}`)]");
        self.eval(&format!(
            "{all}.filter(e => e.checkVisibility()).map({function})"
        ))
    }

    pub fn texts(&mut self, selector: &str) -> Value {
        self.visible(selector, r"e => e.textContent.replace(/\s+/g, ' ').trim()")
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.messages.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium is missing, or has ended");
        serde_json::from_slice(&bytes).unwrap()
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut outcome = self.call("Runtime.evaluate", params);
        assert!(outcome["exceptionDetails"].is_null(), "{outcome}");
        outcome["result"]["value"].take()
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "ArrowRight" => (39, ""),
            "/" => (191, "/"),
            _ => panic!("no code is known for {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", event);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe closes, and `wait` closes it.
        self.process.wait().ok();
    }
}
