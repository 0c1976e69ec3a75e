//! What the user chooses, and the limits that end a check as unknown.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::runtime::deadline::{Cutoff, Deadline};

/// Work that holds fewer bytes goes on however short of memory the process is.
const NEGLIGIBLE: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Options {
    /// `None` is each format's default.
    pub semantics: Option<Semantics>,
    pub soundness: Soundness,
    pub strategy: Strategy,
    /// For each check.
    pub timeout: Duration,
    /// How many bytes of states one search may keep.
    pub memory: usize,
    /// Once set, every open check ends as unknown.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            semantics: None,
            soundness: Soundness::default(),
            strategy: Strategy::default(),
            timeout: Duration::from_secs(10),
            memory: 384 << 20,
            interrupt: Arc::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    /// A decision commits its token to one edge.
    Token,
    /// Traverse-to-completion: a token is offered, and moves only when it is taken.
    Uml,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Soundness {
    /// Each format's own definition.
    #[default]
    Standard,
    /// That of the IBM study by Fahland et al., for WBM and net files.
    Ibm,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Reductions, then each engine in turn.
    #[default]
    Auto,
    /// The SAT encoding alone.
    Sat,
    /// State search alone.
    Search,
}

/// Why work ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    Interrupted,
    Memory,
    /// An engine used up its turn.
    Effort,
    TokenCount,
    /// The SAT encoding has one Boolean a place.
    NotOneSafe,
    /// The SAT encoding cannot rule out a livelock.
    Cyclic,
    /// A run that an engine found did not replay on the unreduced net.
    Replay,
    RunLength,
    FormulaSize,
    NetSize,
}

impl From<Cutoff> for Stop {
    fn from(cutoff: Cutoff) -> Self {
        match cutoff {
            Cutoff::Time => Self::Timeout,
            Cutoff::Cancelled => Self::Interrupted,
            Cutoff::Memory => Self::Memory,
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Timeout => "the time ran out; a longer `--timeout` may decide it",
            Self::Interrupted => "the check was interrupted",
            Self::Memory => "there are too many states to keep in memory, perhaps infinitely many",
            Self::Effort => "the search reached its bound",
            Self::TokenCount => "a place gets more tokens than can be counted",
            Self::NotOneSafe => "a place can hold two tokens, which the SAT encoding cannot follow",
            Self::Cyclic => "there is no deadlock, but the SAT encoding cannot rule out a livelock",
            Self::Replay => "a run was found but did not replay, which is a fault in the verifier",
            Self::RunLength => "the run that would show it is too long to replay",
            Self::FormulaSize => "the formula's automaton is too large",
            Self::NetSize => {
                "the net would be too large, with its calls flattened and its alternatives listed"
            }
        })
    }
}

/// What one check may spend.
#[derive(Clone, Debug)]
pub struct Budget {
    deadline: Deadline,
    memory: usize,
}

impl Budget {
    pub fn start(options: &Options) -> Self {
        let at = Instant::now().checked_add(options.timeout);
        Self { deadline: Deadline { at, cancel: options.interrupt.clone() }, memory: options.memory }
    }

    /// For work that its size bounds, and that several checks share.
    pub fn untimed(options: &Options) -> Self {
        Self::start(&Options { timeout: Duration::MAX, ..options.clone() })
    }

    pub fn check(&self) -> Result<(), Stop> {
        Ok(self.deadline.check_time()?)
    }

    /// Also stops when the whole process is short of memory, as when several searches run at once.
    pub fn check_room(&self) -> Result<(), Stop> {
        Ok(self.deadline.check()?)
    }

    pub fn check_holding(&self, bytes: usize) -> Result<(), Stop> {
        match bytes {
            _ if bytes > self.memory => Err(Stop::Memory),
            ..NEGLIGIBLE => self.check(),
            _ => self.check_room(),
        }
    }
}
