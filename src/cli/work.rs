//! What the commands that verify have in common: limits, a progress bar, and Ctrl-C.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bauml::report::printable;
use bauml::{Progress, Settings, Status};
use indicatif::{ProgressBar, ProgressStyle};

/// By the shell's convention, 128 plus the number of SIGINT.
const INTERRUPTED: i32 = 130;
/// Long enough to mean no limit, and short enough to add to a clock.
const LONGEST_TIMEOUT: f64 = 1e9;

#[derive(clap::Args)]
pub struct Effort {
    /// Give up on a check after this long, and call it unknown
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,

    /// Use this many threads [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Effort {
    /// The first Ctrl-C cancels what is still open, and a second ends the program.
    pub fn settings(&self) -> Settings {
        let settings =
            Settings { timeout: self.timeout, jobs: self.jobs.map(usize::from), ..Settings::default() };
        let cancel = settings.cancel.clone();
        // Without a handler, Ctrl-C still ends the program.
        let _ = ctrlc::set_handler(move || {
            if cancel.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED);
            }
        });
        settings
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse::<f64>().ok().filter(|&seconds| seconds > 0.0);
    seconds
        .map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT)))
        .ok_or("write a number of seconds above 0")
}

/// Runs `work` under a bar, which is drawn only if standard error is a terminal.
pub fn with_progress<T>(work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {pos}/{len} checks in {elapsed}  {wide_msg}");
    let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    let failures = AtomicUsize::new(0);
    let result = work(&|progress| match progress {
        Progress::Planned(checks) => bar.inc_length(checks as u64),
        Progress::Settled(id, status) => {
            bar.inc(1);
            if status == Status::Fail {
                let failed = failures.fetch_add(1, Ordering::Relaxed) + 1;
                bar.set_message(format!("{failed} failed, last {}", printable(id)));
            }
        }
    });
    bar.finish_and_clear();
    result
}
