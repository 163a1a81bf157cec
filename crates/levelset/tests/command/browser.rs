//! Headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    events: Vec<Value>,
    profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // The protocol's pipe is descriptors 3 and 4.
        let mut process = Command::new("sh")
            .args(["-c", "exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1", "sh"])
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, replies, session: None, calls: 0, events: Vec::new(), profile };
        let saving = json!({"behavior": "allowAndName", "downloadPath": browser.profile.path(), "eventsEnabled": true});
        browser.call("Browser.setDownloadBehavior", saving);
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium is not on the PATH, or has stopped");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        // A dialog would hold up every later reply.
        assert_ne!(message["method"], "Page.javascriptDialogOpening");
        message
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let sent = write!(self.process.stdin.as_mut().unwrap(), "{message}\0");
        sent.expect("chromium is on the PATH");
        loop {
            let mut reply = self.receive();
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    /// Loads `page` in a window `width` pixels wide.
    pub fn open(&mut self, page: &Path, width: u32) {
        let window =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", window);
        self.events.clear();
        self.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        self.wait_for(|event| event["method"] == "Page.loadEventFired");
    }

    fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.events.iter().position(&is_wanted) {
                return self.events.remove(at);
            }
            let event = self.receive();
            self.events.push(event);
        }
    }

    /// Scrolls to the first element that matches, and gives its left, top, width and height in the window.
    pub fn bounds(&mut self, selector: &str) -> [f64; 4] {
        let expression = format!(
            "{{ const own = document.querySelector({}); own.scrollIntoView({{ block: 'center' }}); \
               const box = own.getBoundingClientRect(); [box.x, box.y, box.width, box.height] }}",
            json!(selector)
        );
        serde_json::from_value(self.evaluate(&expression)).unwrap()
    }

    fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], button: &str) {
        let event = json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn point_at(&mut self, place: [f64; 2]) {
        self.mouse("mouseMoved", place, "none");
    }

    /// Presses the mouse at the first of the `places`, and lets go at the last.
    pub fn drag(&mut self, places: &[[f64; 2]]) {
        self.mouse("mousePressed", places[0], "left");
        places[1..].iter().for_each(|&place| self.mouse("mouseMoved", place, "left"));
        self.mouse("mouseReleased", places[places.len() - 1], "left");
    }

    pub fn click(&mut self, selector: &str) {
        let [left, top, width, height] = self.bounds(selector);
        self.drag(&[[left + width / 2.0, top + height / 2.0]]);
    }

    /// The file that a click on that element saves.
    pub fn download(&mut self, selector: &str) -> String {
        self.click(selector);
        let saved = self.wait_for(|event| {
            event["method"] == "Browser.downloadProgress"
                && event["params"]["state"] != "inProgress"
        });
        std::fs::read_to_string(self.profile.path().join(saved["params"]["guid"].as_str().unwrap()))
            .unwrap()
    }

    /// The value of `expression` in the page, once it has settled.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    fn events<'a>(&'a self, methods: &'a [&str]) -> impl Iterator<Item = &'a Value> {
        let wanted = |event: &&Value| methods.iter().any(|method| event["method"] == *method);
        self.events.iter().filter(wanted).map(|event| &event["params"])
    }

    /// What the page has thrown or logged, which includes each breach of its policy.
    pub fn complaints(&self) -> Vec<String> {
        let methods = ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"];
        self.events(&methods).map(Value::to_string).collect()
    }

    /// The addresses that the page has asked for, its own among them.
    pub fn requests(&self) -> Vec<String> {
        let requests = self.events(&["Network.requestWillBeSent"]);
        let addresses = requests.map(|own| own["request"]["url"].as_str().unwrap().to_owned());
        addresses.filter(|address| !address.starts_with("data:")).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium leaves when its pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
