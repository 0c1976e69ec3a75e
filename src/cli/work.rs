//! What the commands that verify have in common: limits, signals and a progress bar.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bauml::report::{FileReport, printable};
use bauml::{Progress, Settings, Status, Tuning};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The exit code when nothing failed, but something is not decided.
pub const UNDECIDED: u8 = 3;
/// By the shell's convention, 128 plus the number of SIGINT.
const INTERRUPTED: i32 = 130;
/// Long enough to mean no limit, and short enough to add to a clock.
const LONGEST_TIMEOUT: f64 = 1e9;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Effort {
    /// Scale the counted work that one check may take [default: 1, about ten seconds]
    #[arg(long, value_name = "FACTOR", value_parser = positive)]
    effort: Option<f64>,

    /// Limit each check by the clock instead, so that a busy machine may decide less
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// End the whole run after this long, with the time spent on cheap checks first
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    total_timeout: Option<Duration>,

    /// Use this many threads [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Switch a technique off or change a threshold, as in `deep-search=off`; see docs/tuning.md
    #[arg(long, value_name = "NAME=VALUE")]
    tune: Vec<String>,
}

impl Effort {
    /// From now on, Ctrl-C or SIGTERM cancels what is still open, and a second Ctrl-C ends the program.
    /// A second SIGTERM does not, since `timeout` and some CI runners send it twice at once.
    pub fn settings(&self) -> Result<Settings, String> {
        let mut tuning = Tuning::default();
        self.tune.iter().try_for_each(|assignment| tuning.set(assignment))?;
        let settings = Settings {
            effort: self.effort,
            timeout: self.timeout.unwrap_or(Duration::MAX),
            total_timeout: self.total_timeout,
            jobs: self.jobs.map(usize::from),
            tuning,
            ..Settings::default()
        };
        let cancel = || settings.cancel.clone();
        flag::register_conditional_shutdown(SIGINT, INTERRUPTED, cancel())
            .and_then(|_| flag::register(SIGINT, cancel()))
            .and_then(|_| flag::register(SIGTERM, cancel()))
            .map_err(|error| format!("cannot listen for signals: {error}"))?;
        Ok(settings)
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse::<f64>().ok().filter(|&number| number > 0.0).ok_or("write a number above 0")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = positive(text).map_err(|_| "write a number of seconds above 0")?;
    Ok(Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT)))
}

/// Runs `work` under a bar, which is drawn only if standard error is a terminal. The bar makes way
/// while `on_file` prints.
pub fn with_progress<T>(
    on_file: impl Fn(&FileReport) + Sync,
    work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T,
) -> T {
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
        Progress::Finished(file) => bar.suspend(|| on_file(file)),
        _ => {}
    });
    bar.finish_and_clear();
    result
}
