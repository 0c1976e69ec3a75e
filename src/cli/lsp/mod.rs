//! `bauml lsp`: a language server on standard input and output.
//!
//! One thread holds all the state, and handles one event at a time: a message of the editor's, or the end of a background
//! check. Reading a model takes milliseconds, so it is read afresh whenever one of its files has changed. That is done
//! before each answer and before anything is published, so nothing that the editor gets is about an older text.

mod analysis;
mod client;
mod diagnostics;
mod documents;
mod editing;
mod hover;
mod importers;
mod navigation;
mod rename;
mod text;
mod transport;
mod uri;
mod verdicts;
mod workspace;

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::client::Client;
use self::diagnostics::Published;
use self::verdicts::Verdicts;
use self::workspace::Workspace;
use super::Exit;

/// How often an idle server looks whether an imported file has changed on disk.
const POLL: Duration = Duration::from_secs(1);

const BUG: &str = "this is a bug in bauml; please report it with the model";

/// Serve an editor: errors as you type, verdicts, completion, rename and more
#[derive(clap::Args)]
#[command(after_help = "\
An editor starts this command, and speaks the Language Server Protocol with it on standard input and
output. docs/editors.md has the settings for VS Code, Neovim and Helix.")]
pub struct Args {
    /// Has no effect; many editors pass it
    #[arg(long)]
    stdio: bool,
}

enum Event {
    Message(Message),
    /// What came was no message. This is the answer to it.
    Unreadable(Value),
    /// The editor has gone.
    Closed,
    Checked(Box<verdicts::Finished>),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

/// Why a request has no answer.
type Refusal = (ErrorCode, String);

struct Server {
    phase: Phase,
    client: Client,
    workspace: Workspace,
    verdicts: Verdicts,
    published: Published,
}

/// As the protocol asks, the exit code is 1 if the editor leaves without a `shutdown`.
pub fn run(_: Args) -> Exit {
    let (sender, events) = mpsc::channel();
    transport::listen(sender.clone()).map_err(|error| format!("cannot start a thread: {error}"))?;
    let (client, workspace, published) = Default::default();
    let mut server =
        Server { phase: Phase::Starting, client, workspace, verdicts: Verdicts::new(sender), published };
    loop {
        let first = events.recv_timeout(server.verdicts.time_to_next().unwrap_or(POLL).min(POLL)).ok();
        if first.is_none() {
            server.workspace.look_around();
        }
        // All that has come is taken in first, so that a burst of edits is read only once.
        for event in first.into_iter().chain(events.try_iter()) {
            if guarded(|| server.handle(event)).is_some_and(|flow| flow.is_break()) {
                return Ok(u8::from(server.phase != Phase::ShutDown));
            }
        }
        if server.phase == Phase::Serving {
            guarded(|| server.catch_up());
        }
    }
}

/// A bug in one feature must not take the others down with it. The panic's message goes to the editor's log.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn parsed<P: DeserializeOwned>(params: Value) -> Result<P, Refusal> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Full, "save": true },
        "completionProvider": { "triggerCharacters": [".", ">", ":"] },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": { "prepareProvider": true },
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": [lsp::CodeActionKind::QuickFix] },
        "inlayHintProvider": true,
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
    })
}

impl Server {
    fn handle(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Closed => return ControlFlow::Break(()),
            Event::Message(Message::Notification(note)) if note.method == "exit" => {
                return ControlFlow::Break(());
            }
            Event::Message(Message::Notification(Notification { method, params })) => {
                if let Err((_, why)) = self.take_note(&method, params) {
                    self.client.notify("window/logMessage", json!({ "type": lsp::MessageType::Error, "message": format!("cannot read {method}: {why}") }));
                }
            }
            Event::Message(Message::Request(Request { id, method, params })) => {
                let bug = || Err((ErrorCode::InternalError, BUG.into()));
                transport::send(match guarded(|| self.answer(&method, params)).unwrap_or_else(bug) {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                });
            }
            Event::Message(Message::Response(_)) => {}
            Event::Unreadable(answer) => transport::send_json(&answer),
            Event::Checked(finished) => {
                if finished.0.is_none() {
                    let message = format!("the model could not be checked: {BUG}");
                    self.client.notify(
                        "window/showMessage",
                        json!({ "type": lsp::MessageType::Error, "message": message }),
                    );
                }
                self.verdicts.finish(*finished);
            }
        }
        ControlFlow::Continue(())
    }

    /// Reads again what has changed, drops the verdicts about it, and tells the editor.
    fn catch_up(&mut self) {
        self.workspace.refresh();
        let has_news = self.verdicts.follow(self.workspace.models());
        self.published.update(&self.workspace, &self.verdicts, &self.client, has_news);
        if has_news {
            self.client.refresh_hints();
        }
        self.client.show_progress(self.verdicts.is_running());
    }

    fn take_note(&mut self, method: &str, params: Value) -> Result<(), Refusal> {
        let Workspace { documents, importers, .. } = &mut self.workspace;
        match method {
            _ if self.phase != Phase::Serving => {}
            "textDocument/didOpen" => {
                documents.open(parsed::<lsp::DidOpenTextDocumentParams>(params)?.text_document);
                importers.expire();
            }
            "textDocument/didChange" => documents.change(parsed(params)?),
            "textDocument/didClose" => {
                documents.close(&parsed::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri);
                importers.expire();
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => importers.expire(),
            "workspace/didChangeWorkspaceFolders" => {
                let change = parsed::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event;
                change.removed.iter().for_each(|folder| importers.remove_folder(&folder.uri));
                change.added.iter().for_each(|folder| importers.add_folder(&folder.uri));
            }
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        match (self.phase, method) {
            (Phase::Starting, "initialize") => Ok(self.initialize(&params)),
            (Phase::Starting, _) => Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".into())),
            (Phase::ShutDown, _) => Err((ErrorCode::InvalidRequest, "the server has shut down".into())),
            (_, "initialize") => Err((ErrorCode::InvalidRequest, "the server is initialized already".into())),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                self.verdicts.follow(std::iter::empty());
                Ok(Value::Null)
            }
            (_, "textDocument/completion") => self.with(params, Self::completion),
            (_, "textDocument/hover") => self.with(params, Self::hover),
            (_, "textDocument/inlayHint") => self.with(params, Self::inlay_hints),
            (_, "textDocument/definition") => self.with(params, Self::definition),
            (_, "textDocument/references") => self.with(params, Self::references),
            (_, "textDocument/documentHighlight") => self.with(params, Self::highlights),
            (_, "textDocument/documentSymbol") => self.with(params, Self::outline),
            (_, "textDocument/formatting") => self.with(params, Self::formatting),
            (_, "textDocument/codeAction") => self.with(params, Self::code_actions),
            (_, "textDocument/prepareRename") => self.try_with(params, Self::prepare_rename),
            (_, "textDocument/rename") => self.try_with(params, Self::rename),
            _ => Err((ErrorCode::MethodNotFound, format!("there is no method {method}"))),
        }
    }

    fn with<P: DeserializeOwned, R: Serialize>(
        &mut self,
        params: Value,
        feature: fn(&mut Self, P) -> R,
    ) -> Result<Value, Refusal> {
        self.try_with(params, |server, params| Ok(feature(server, params)))
    }

    fn try_with<P: DeserializeOwned, R: Serialize>(
        &mut self,
        params: Value,
        feature: impl FnOnce(&mut Self, P) -> Result<R, String>,
    ) -> Result<Value, Refusal> {
        let params = parsed(params)?;
        self.catch_up();
        Ok(json!(feature(self, params).map_err(|why| (ErrorCode::RequestFailed, why))?))
    }

    /// The parameters are read field by field, so that one which is odd does not keep the server from starting.
    fn initialize(&mut self, params: &Value) -> Value {
        self.phase = Phase::Serving;
        self.client = Client::with(&params["capabilities"]);
        let folders =
            params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        for folder in folders.chain([&params["rootUri"]]).filter_map(Value::as_str) {
            self.workspace.importers.add_folder(&folder.into());
        }
        json!({ "capabilities": capabilities(), "serverInfo": { "name": "bauml", "version": env!("CARGO_PKG_VERSION") } })
    }
}
