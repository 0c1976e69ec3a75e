//! What the editor can show, and the messages that it gets unasked.

use lsp_server::{Notification, Request};
use serde_json::{Value, json};

use super::transport;

#[derive(Default)]
pub struct Client {
    pub has_markdown: bool,
    pub has_nested_outline: bool,
    /// Whether it shows inlay hints, and can be told that they have changed.
    pub has_hints: bool,
    has_progress: bool,
    /// The token of the progress that is being shown.
    progress: Option<String>,
    requests: i32,
}

impl Client {
    pub fn with(capabilities: &Value) -> Self {
        let has = |path| capabilities.pointer(path) == Some(&Value::Bool(true));
        let formats = capabilities.pointer("/textDocument/hover/contentFormat").and_then(Value::as_array);
        Self {
            has_markdown: formats.is_some_and(|formats| formats.contains(&json!("markdown"))),
            has_nested_outline: has("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            has_hints: has("/workspace/inlayHint/refreshSupport"),
            has_progress: has("/window/workDoneProgress"),
            ..Self::default()
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        transport::send(Notification { method: method.into(), params });
    }

    /// No answer is waited for.
    fn request(&mut self, method: &str, params: Value) {
        self.requests = self.requests.wrapping_add(1);
        transport::send(Request { id: self.requests.into(), method: method.into(), params });
    }

    pub fn refresh_hints(&mut self) {
        if self.has_hints {
            self.request("workspace/inlayHint/refresh", Value::Null);
        }
    }

    /// While a check runs, a line without a mark has no verdict yet. The progress says so.
    pub fn show_progress(&mut self, is_running: bool) {
        if is_running && self.has_progress && self.progress.is_none() {
            let token = format!("bauml/{}", self.requests);
            self.request("window/workDoneProgress/create", json!({ "token": token }));
            self.notify(
                "$/progress",
                json!({ "token": token, "value": { "kind": "begin", "title": "Checking the model" } }),
            );
            self.progress = Some(token);
        } else if let Some(token) = self.progress.take_if(|_| !is_running) {
            self.notify("$/progress", json!({ "token": token, "value": { "kind": "end" } }));
        }
    }
}
