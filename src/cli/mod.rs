//! Arguments, files and exit codes. Each command has a file with its `Args` and its `run`.

mod adapter;
mod check;
mod compile;
mod console;
mod eval;
mod faults;
mod files;
mod flows;
mod fmt;
mod lsp;
mod replay;
mod solve;
mod suite;
mod test;
mod work;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use console::Failure;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The exit code of a command that ran, or why it could not.
type Exit = Result<u8, Failure>;

const USAGE_ERROR: u8 = 2;

/// Verifies business process designs: each answer is a concrete run, or a proof that there is none.
#[derive(Parser)]
#[command(
    name = "bauml",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  bauml check shop.bauml                      run every check, and explain the failures
  bauml check models/ --html report.html      check a folder, and write a page with diagrams
  bauml suite shop.bauml > suite.json         generate test scenarios
  bauml replay shop.bauml suite.json          see whether they still hold
  bauml test shop.bauml -- ./adapter          run them against the real system

Exit codes:
  0  every check passed
  1  a check failed
  2  bad usage, or a file could not be read
  3  nothing failed, but a check is unknown"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Compile(compile::Args),
    Solve(solve::Args),
    Suite(suite::Args),
    Replay(replay::Args),
    Test(test::Args),
    Faults(faults::Args),
    Eval(eval::Args),
    Fmt(fmt::Args),
    Lsp(lsp::Args),
    /// Print the script that completes commands and options in a shell
    #[command(after_help = "\
Examples:
  source <(bauml completions bash)
  bauml completions fish > ~/.config/fish/completions/bauml.fish")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    // This gives a deep stack. The commands that verify start as many threads as they need.
    let exit = bauml::on_pool(Some(1), || start_log().and_then(|()| run(command)));
    let exit = exit.unwrap_or_else(|error| Err(error.into()));
    ExitCode::from(exit.unwrap_or_else(|failure| {
        failure.show();
        USAGE_ERROR
    }))
}

/// Logs to standard error if `BAUML_LOG` is set to a level, or to levels by module.
fn start_log() -> Result<(), Failure> {
    let Ok(filter) = std::env::var("BAUML_LOG") else { return Ok(()) };
    let filter: Targets = filter.parse().map_err(|error| format!("cannot read BAUML_LOG: {error}"))?;
    let uptime = tracing_subscriber::fmt::time::uptime();
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(uptime).with_target(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .try_init()
        .map_err(|error| error.to_string().into())
}

fn run(command: Command) -> Exit {
    match command {
        Command::Check(args) => check::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Solve(args) => solve::run(args),
        Command::Suite(args) => suite::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Test(args) => test::run(args),
        Command::Faults(args) => faults::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Fmt(args) => fmt::run(args),
        Command::Lsp(args) => lsp::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bauml", &mut script);
            console::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    }
}
