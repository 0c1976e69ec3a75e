//! The adapter of `bauml test` as a child process: a line in and a line out, with a time limit.
//!
//! It runs in a process group of its own, which is killed at the end, so that a server that it has started
//! goes with it.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use bauml::conformance::System;

/// The longest answer, in bytes.
const LONGEST_LINE: u64 = 16 << 20;
/// How often a wait looks for an interrupt, and for the end of the adapter.
const POLL: Duration = Duration::from_millis(20);
/// The time that an adapter has to clean up after its input ends, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

pub struct Adapter {
    child: Child,
    /// Threads do the writing and reading, since either could block for ever.
    requests: Option<Sender<String>>,
    answers: Receiver<Result<String, String>>,
    timeout: Duration,
    cancel: Arc<AtomicBool>,
    /// Whether it has answered the last request. If not, it will not notice the end of its input either.
    is_listening: bool,
}

impl Adapter {
    pub fn start(command: &[OsString], timeout: Duration, cancel: Arc<AtomicBool>) -> Result<Self, String> {
        let (program, arguments) = command.split_first().ok_or("name the adapter's command after `--`")?;
        let failed = |error| format!("cannot start the adapter `{}`: {error}", program.display());
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().map_err(failed)?;
        let (input, output) = (child.stdin.take(), child.stdout.take());
        // With no room in this channel, an adapter that prints without end cannot fill the memory.
        let ((requests, to_write), (read, answers)) = (mpsc::channel::<String>(), mpsc::sync_channel(0));
        let adapter = Self { child, requests: Some(requests), answers, timeout, cancel, is_listening: true };
        let write = move || {
            let Some(mut input) = input else { return };
            let _ = to_write.iter().try_for_each(|line| input.write_all(line.as_bytes()));
        };
        let read = move || _ = output.into_iter().flat_map(lines).try_for_each(|line| read.send(line));
        let thread = std::thread::Builder::new;
        thread().spawn(write).and_then(|_| thread().spawn(read)).map_err(failed)?;
        Ok(adapter)
    }

    /// How the adapter ended, if it does so within the time.
    fn wait(&mut self, time: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            let status = self.child.try_wait().ok()?;
            if status.is_some() || start.elapsed() >= time || self.cancel.load(Ordering::Relaxed) {
                return status;
            }
            std::thread::sleep(POLL / 4);
        }
    }
}

/// The lines that are not blank.
fn lines(output: ChildStdout) -> impl Iterator<Item = Result<String, String>> {
    let mut reader = BufReader::new(output);
    let next = move || {
        let mut line = Vec::new();
        let length = reader
            .by_ref()
            .take(LONGEST_LINE + 1)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|&length| length > 0)?;
        Some(match String::from_utf8(line) {
            _ if length as u64 > LONGEST_LINE => {
                Err(format!("the adapter's answer is longer than {} MiB", LONGEST_LINE >> 20))
            }
            Ok(line) => Ok(line.trim_start_matches('\u{feff}').trim().to_owned()),
            Err(_) => Err("the adapter's answer is not UTF-8".to_owned()),
        })
    };
    std::iter::from_fn(next).filter(|line| line.as_deref() != Ok(""))
}

impl System for Adapter {
    fn ask(&mut self, request: &str) -> Result<String, String> {
        // If the adapter has gone, the wait below says how.
        let _ = self.requests.as_ref().map(|requests| requests.send(format!("{request}\n")));
        let (start, mut ended) = (Instant::now(), None);
        self.is_listening = false;
        let ending = |status| format!("the adapter ended without an answer ({status})");
        while !self.cancel.load(Ordering::Relaxed) {
            match self.answers.recv_timeout(POLL) {
                Ok(line) => {
                    self.is_listening = true;
                    return line;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(self
                        .wait(GRACE)
                        .map_or("the adapter closed its output without an answer".into(), ending));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // A process that it started may keep the pipe open. Its last line may also still be on the way.
            ended = ended.or_else(|| Some((self.wait(Duration::ZERO)?, Instant::now())));
            match ended {
                Some((status, since)) if since.elapsed() > GRACE.min(self.timeout) => {
                    return Err(ending(status));
                }
                None if start.elapsed() > self.timeout => {
                    return Err(format!(
                        "the adapter gave no answer in {} s\n\
                         help: end each answer with a line break and flush it, or raise --answer-timeout",
                        self.timeout.as_secs_f64()
                    ));
                }
                _ => {}
            }
        }
        Err("the test was interrupted".into())
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        self.requests = None;
        if self.is_listening {
            self.wait(GRACE);
        }
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let group = Pid::from_child(&self.child);
            if kill_process_group(group, Signal::TERM).is_ok() {
                self.wait(GRACE);
                let _ = kill_process_group(group, Signal::KILL);
            }
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
