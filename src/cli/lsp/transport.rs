//! Messages on standard input and output.
//!
//! `lsp-server`'s own reader ends at the first message that it cannot decode, and allocates whatever length a header names.
//! This one answers such a message with an error, and goes on with the next.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

use super::Event;

const LENGTH: &str = "content-length:";

pub fn listen(events: Sender<Event>) -> io::Result<()> {
    let read = move || {
        let mut input = io::stdin().lock();
        while let Some(body) = next_body(&mut input) {
            let _ = events.send(decode(&body));
        }
        let _ = events.send(Event::Closed);
    };
    std::thread::Builder::new().spawn(read).map(drop)
}

/// A failure to write means that the editor has gone, and then the input ends too.
pub fn send(message: impl Into<Message>) {
    let _ = message.into().write(&mut io::stdout().lock());
}

/// For an answer without a valid id, which [`Message`] cannot hold.
pub fn send_json(message: &Value) {
    let (text, mut output) = (message.to_string(), io::stdout().lock());
    let _ = write!(output, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| output.flush());
}

fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        // After a wrong length, the rest of a body may stand before the next header.
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match (line.rsplit_once(LENGTH), length) {
            (Some((_, number)), _) => length = number.trim().parse::<u64>().ok(),
            (None, Some(length)) if line.trim().is_empty() => {
                let mut body = Vec::new();
                input.take(length).read_to_end(&mut body).ok()?;
                return Some(body);
            }
            _ => {}
        }
    }
}

fn decode(body: &[u8]) -> Event {
    let refuse = |id: &Value, code: ErrorCode, message: String| {
        Event::Unreadable(
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code as i32, "message": message } }),
        )
    };
    let text = String::from_utf8_lossy(body);
    let value: Value = match serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)))
    {
        Ok(value) => value,
        Err(error) => return refuse(&Value::Null, ErrorCode::ParseError, error.to_string()),
    };
    let id = value["id"].clone();
    match serde_json::from_value(value) {
        Ok(Message::Notification(_)) if !id.is_null() => {
            refuse(&id, ErrorCode::InvalidRequest, "an id is a string or a 32-bit integer".into())
        }
        Ok(message) => Event::Message(message),
        Err(_) => {
            refuse(&id, ErrorCode::InvalidRequest, "this is no request, response or notification".into())
        }
    }
}

/// An editor's text may hold half of a surrogate pair, which Rust's cannot. Were the edit dropped for that, the verdicts
/// would stay those of the text before it.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut clean, mut rest) = (String::new(), json);
    while let Some(backslash) = rest.find('\\') {
        let (plain, escape) = rest.split_at(backslash);
        let (length, is_lone) = match unit(escape) {
            Some(0xD800..=0xDBFF) if matches!(unit(&escape[6..]), Some(0xDC00..=0xDFFF)) => (12, false),
            Some(0xD800..=0xDFFF) => (6, true),
            _ => (escape.ceil_char_boundary(2), false),
        };
        clean.extend([plain, if is_lone { "\\ufffd" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    clean + rest
}
