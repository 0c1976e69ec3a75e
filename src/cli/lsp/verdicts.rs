//! Checks the open models in the background, one at a time, as `bauml check` would.
//!
//! A report belongs to the exact texts that it was made from. As soon as one of them changes, the report is dropped and a
//! check that is still running is cancelled. Each model is first checked with a small part of the effort, so that one hard
//! check does not hold back the verdicts of the easy ones.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use bauml::report::FileReport;
use bauml::{Entry, Settings, Status};

use super::analysis::{Analysis, texts};
use super::{Event, guarded};

/// How long the typing has to pause before a check starts.
const PAUSE: Duration = Duration::from_millis(250);
/// The part of the default effort that the first pass has.
const FIRST_EFFORT: f64 = 1.0 / 64.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pass {
    First,
    Full,
    Done,
}

struct Job {
    number: u64,
    model: Rc<Analysis>,
    next: Pass,
    due: Instant,
    report: Option<FileReport>,
}

struct Running {
    job: u64,
    pass: Pass,
    cancel: Arc<AtomicBool>,
}

/// What the background thread hands back. It has no report if it met a bug.
pub struct Finished(pub Option<FileReport>);

pub struct Verdicts {
    jobs: Vec<Job>,
    numbered: u64,
    running: Option<Running>,
    /// Whether verdicts have come or gone since the editor was last told.
    has_news: bool,
    events: Sender<Event>,
}

/// The verdicts that are known of a model.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub model: &'a Analysis,
    pub report: &'a FileReport,
    is_final: bool,
}

impl<'a> Known<'a> {
    /// After the first pass, a check that is unknown has no verdict yet.
    pub fn entries(self) -> impl Iterator<Item = Entry<'a>> {
        self.report.entries().filter(move |entry| self.is_final || entry.status() != Status::Unknown)
    }
}

impl Verdicts {
    pub fn new(events: Sender<Event>) -> Self {
        Self { jobs: Vec::new(), numbered: 0, running: None, has_news: false, events }
    }

    pub fn known(&self) -> impl Iterator<Item = Known<'_>> {
        self.jobs.iter().filter_map(|job| {
            Some(Known { model: &job.model, report: job.report.as_ref()?, is_final: job.next == Pass::Done })
        })
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// The first passes come first, and among them that of the latest edit.
    fn next_job(&self) -> Option<&Job> {
        let open = self.jobs.iter().filter(|job| job.next != Pass::Done);
        open.min_by_key(|job| (job.next, std::cmp::Reverse(job.number)))
    }

    pub fn time_to_next(&self) -> Option<Duration> {
        self.next_job()
            .filter(|_| self.running.is_none())
            .map(|job| job.due.saturating_duration_since(Instant::now()))
    }

    /// Makes these the models to check. Says whether any verdict has come or gone since the last call.
    pub fn follow<'a>(&mut self, models: impl Iterator<Item = &'a Rc<Analysis>>) -> bool {
        let mut earlier = std::mem::take(&mut self.jobs);
        for model in models.filter(|model| model.loaded.model.is_some()) {
            let is_same = |job: &Job| {
                Rc::ptr_eq(&job.model, model)
                    || texts(&job.model.loaded.sources).eq(texts(&model.loaded.sources))
            };
            let model = model.clone();
            self.jobs.push(match earlier.iter().position(is_same) {
                Some(same) => Job { model, ..earlier.swap_remove(same) },
                None => {
                    self.numbered += 1;
                    Job {
                        number: self.numbered,
                        model,
                        next: Pass::First,
                        due: Instant::now() + PAUSE,
                        report: None,
                    }
                }
            });
        }
        self.has_news |= earlier.iter().any(|job| job.report.is_some());
        match &self.running {
            Some(running) => {
                let is_wanted = self.jobs.iter().any(|job| job.number == running.job);
                if !is_wanted || self.next_job().is_some_and(|job| job.next < running.pass) {
                    running.cancel.store(true, Ordering::Relaxed);
                }
            }
            None => {
                self.running =
                    self.next_job().filter(|job| job.due <= Instant::now()).map(|job| self.start(job))
            }
        }
        std::mem::take(&mut self.has_news)
    }

    fn start(&self, job: &Job) -> Running {
        // One core is left for the typing.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let settings = Settings {
            files: job.model.snapshot.clone(),
            effort: (job.next == Pass::First).then_some(FIRST_EFFORT),
            jobs: Some((cores - 1).max(1)),
            ..Settings::default()
        };
        let running = Running { job: job.number, pass: job.next, cancel: settings.cancel.clone() };
        let (roots, events): ([PathBuf; 1], _) = ([job.model.root.clone()], self.events.clone());
        let finish =
            |events: &Sender<Event>, report| _ = events.send(Event::Checked(Box::new(Finished(report))));
        let check = move || {
            // The pool gives a stack that is deep enough for reading the model too.
            let report = guarded(|| bauml::on_pool(Some(1), || bauml::check(&roots, &settings).files.pop()));
            finish(&events, report.and_then(Result::ok).flatten());
        };
        if std::thread::Builder::new().spawn(check).is_err() {
            finish(&self.events, None);
        }
        running
    }

    pub fn finish(&mut self, Finished(report): Finished) {
        let Some(running) = self.running.take().filter(|running| !running.cancel.load(Ordering::Relaxed))
        else {
            return;
        };
        let Some(job) = self.jobs.iter_mut().find(|job| job.number == running.job) else { return };
        job.report = report.filter(|report| texts(&report.sources).eq(texts(&job.model.loaded.sources)));
        let mut entries = job.report.iter().flat_map(FileReport::entries);
        let wants_more = entries.any(|entry| entry.cost().was_cut_short || entry.status() == Status::Unknown);
        job.next = if running.pass == Pass::First && wants_more { Pass::Full } else { Pass::Done };
        self.has_news = true;
    }
}
