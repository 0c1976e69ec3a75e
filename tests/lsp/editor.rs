//! A client of the server, with its own arithmetic for positions.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_bauml");
pub const COMMENT: &str = "/*é😀*/";
/// Only so that a server which hangs fails its test.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Editor {
    pub folder: PathBuf,
    pub server: Child,
    messages: Receiver<Value>,
    /// By the name of each file, its text as the editor has it, or else as it is on disk.
    pub texts: BTreeMap<String, String>,
    /// The latest diagnostics of each file.
    pub marks: BTreeMap<String, Vec<Value>>,
    /// Every notification and request that came from the server.
    pub heard: Vec<Value>,
    pub version: i32,
}

/// With a comment before each line, and CRLF after it.
pub fn dressed(text: &str) -> String {
    text.lines().map(|line| format!("{COMMENT}{line}\r\n")).collect()
}

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

fn offset(text: &str, place: &Value) -> usize {
    let mut offsets = (0..=text.len()).filter(|&at| text.is_char_boundary(at));
    let line_start: usize =
        text.split_inclusive('\n').take(place["line"].as_u64().unwrap() as usize).map(str::len).sum();
    offsets
        .find(|&at| at >= line_start && position(text, at) == *place)
        .unwrap_or_else(|| panic!("{place} is not in the text"))
}

impl Editor {
    /// The files are put on disk. The server has not been initialized.
    pub fn spawn(files: &[(&str, &str)]) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("lsp-{}-{}/mö del", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&folder).unwrap();
        let mut command = Command::new(BINARY);
        let mut server =
            command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).and_then(|_| output.read_line(&mut header)).unwrap() > 0 {
                let mut body =
                    vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
                output.read_exact(&mut body).unwrap();
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        let (texts, marks, heard, version) = Default::default();
        let mut editor = Self { folder, server, messages, texts, marks, heard, version };
        files.iter().for_each(|(name, text)| editor.save(name, text));
        editor
    }

    pub fn with(files: &[(&str, &str)], capabilities: Value) -> Self {
        let mut editor = Self::spawn(files);
        editor.ask("initialize", json!({ "rootUri": editor.uri(""), "capabilities": capabilities }));
        editor.notify("initialized", json!({}));
        editor
    }

    /// An editor that can show all that the server has.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let capabilities = json!({
            "textDocument": {
                "hover": { "contentFormat": ["markdown"] },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
            },
            "workspace": { "inlayHint": { "refreshSupport": true } },
            "window": { "workDoneProgress": true },
        });
        Self::with(files, capabilities)
    }

    /// One with the text open as `m.bauml`, which is not on disk.
    pub fn on(text: &str) -> Self {
        let mut editor = Self::new(&[]);
        editor.open("m.bauml", text);
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.folder.join(name).display().to_string();
        format!("file://{}", utf8_percent_encode(&path, NON_ALPHANUMERIC).to_string().replace("%2F", "/"))
    }

    pub fn name(&self, uri: &str) -> String {
        let path = percent_decode_str(uri).decode_utf8().unwrap();
        path.strip_prefix(&format!("file://{}/", self.folder.display())).unwrap_or(uri).into()
    }

    pub fn save(&mut self, name: &str, text: &str) {
        let text = if name.ends_with(".bauml") { dressed(text) } else { text.into() };
        std::fs::create_dir_all(self.folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.folder.join(name), &text).unwrap();
        self.texts.insert(name.into(), text);
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &[u8]) {
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_body(
            json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string().as_bytes(),
        );
    }

    fn hear(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).unwrap();
        if message["method"] == "textDocument/publishDiagnostics" {
            let params = &message["params"];
            self.marks.insert(
                self.name(params["uri"].as_str().unwrap()),
                params["diagnostics"].as_array().unwrap().clone(),
            );
        }
        self.heard.extend(message.get("method").map(|_| message.clone()));
        message
    }

    pub fn next_response(&mut self) -> Value {
        std::iter::repeat_with(|| self.hear()).find(|message| message.get("method").is_none()).unwrap()
    }

    pub fn wait_until(&mut self, is_so: impl Fn(&Self) -> bool) {
        while !is_so(self) {
            self.hear();
        }
    }

    /// The result, or the error.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.send_body(
            json!({ "jsonrpc": "2.0", "id": "a", "method": method, "params": params }).to_string().as_bytes(),
        );
        let response = self.next_response();
        assert_eq!(response["id"], "a");
        response.get("result").cloned().ok_or(response["error"].clone())
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.request(method, params).unwrap()
    }

    /// The server publishes what it has before it answers a request.
    pub fn settle(&mut self) {
        self.ask("textDocument/documentSymbol", json!({ "textDocument": { "uri": "none:" } }));
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.texts.insert(name.into(), dressed(text));
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "languageId": "bauml", "version": self.version, "text": self.texts[name] });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.settle();
    }

    pub fn change(&mut self, name: &str, text: &str) {
        self.change_exactly(name, dressed(text));
    }

    pub fn change_exactly(&mut self, name: &str, text: String) {
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "version": self.version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
        self.texts.insert(name.into(), text);
        self.settle();
    }

    pub fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", self.document(name));
        self.settle();
    }

    pub fn document(&self, name: &str) -> Value {
        json!({ "textDocument": { "uri": self.uri(name) } })
    }

    /// The place in the file that `‸` marks in the first match of the pattern, with further parameters.
    #[track_caller]
    pub fn at(&self, name: &str, pattern: &str, mut more: Value) -> Value {
        let text = &self.texts[name];
        let found = text.find(&pattern.replace('‸', "")).unwrap_or_else(|| panic!("no {pattern}"));
        more["position"] = position(text, found + pattern.find('‸').unwrap());
        more["textDocument"] = json!({ "uri": self.uri(name) });
        more
    }

    pub fn bytes(&self, name: &str, range: &Value) -> std::ops::Range<usize> {
        offset(&self.texts[name], &range["start"])..offset(&self.texts[name], &range["end"])
    }

    /// The line of a location, with its range in `«…»`, after the file's name unless that is `m.bauml`.
    pub fn show(&self, location: &Value) -> String {
        let name = self.name(location["uri"].as_str().unwrap());
        let (text, bytes) = (&self.texts[&name], self.bytes(&name, &location["range"]));
        let (before, after) = (
            text[..bytes.start].rsplit('\n').next().unwrap(),
            text[bytes.end..].lines().next().unwrap_or(""),
        );
        let line = format!("{before}«{}»{after}", &text[bytes]).replace(COMMENT, "");
        format!("{}{}", if name == "m.bauml" { String::new() } else { format!("{name}: ") }, line.trim())
    }

    /// Each diagnostic of the file that is at least a warning, as the text that it marks and the first line of its message.
    pub fn problems(&self, name: &str) -> Vec<String> {
        let marks =
            self.marks.get(name).into_iter().flatten().filter(|mark| mark["severity"].as_u64() <= Some(2));
        let show = |mark: &Value| {
            let message = mark["message"].as_str().unwrap().lines().next().unwrap();
            format!("[{}] {message}", &self.texts[name][self.bytes(name, &mark["range"])])
        };
        marks.map(show).collect()
    }

    /// The problems that are no verdicts.
    pub fn errors(&self, name: &str) -> Vec<String> {
        self.problems(name)
            .into_iter()
            .filter(|one| !["] FAIL ", "] UNKNOWN ", "] PASS "].iter().any(|word| one.contains(word)))
            .collect()
    }

    pub fn edited(&self, name: &str, edits: &Value) -> String {
        let mut edits: Vec<_> = edits
            .as_array()
            .unwrap()
            .iter()
            .map(|edit| (self.bytes(name, &edit["range"]), &edit["newText"]))
            .collect();
        edits.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.start));
        let mut text = self.texts[name].clone();
        edits.into_iter().for_each(|(bytes, new)| text.replace_range(bytes, new.as_str().unwrap()));
        text
    }

    /// The new text of each file that a workspace edit changes.
    pub fn all_edited(&self, edit: &Value) -> BTreeMap<String, String> {
        let changes = edit["changes"].as_object().unwrap().iter();
        changes.map(|(uri, edits)| (self.name(uri), self.edited(&self.name(uri), edits))).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
        let _ = std::fs::remove_dir_all(self.folder.parent().unwrap());
    }
}
