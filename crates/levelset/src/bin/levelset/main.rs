//! The `levelset` command. It only translates arguments into calls of the library.

mod args;
mod certify;
mod commands;
mod completions;
mod embed;
mod explain;
mod flow;
mod mixture;
mod progress;
mod trajectory;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;
use levelset::{BackendKind, Context, Error, Result};

use args::Cli;
use commands::Answer;
use progress::Progress;

const BAD_INPUT: u8 = 2;
/// What shells report for a program that Ctrl-C stopped.
const INTERRUPTED: u8 = 130;
const MAX_THREADS: usize = 1024;

/// The first Ctrl-C asks the work to stop, which leaves no file half written. A second insists.
fn cancel_on_interrupt() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let seen = flag.clone();
    let handler = move || {
        if seen.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    };
    ctrlc::set_handler(handler).map_err(|error| Error::External(Box::new(error)))?;
    Ok(flag)
}

fn run(cli: &Cli) -> Result<Answer> {
    let threads = cli.common.threads.map_or(0, usize::from);
    if threads > MAX_THREADS {
        return Err(Error::parameter("--threads", threads, format!("at most {MAX_THREADS}")));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::External(Box::new(error)))?;
    let mut cx = Context::new(BackendKind::from(cli.common.backend).backend())
        .with_cancel_flag(cancel_on_interrupt()?);
    let progress = (!cli.common.quiet).then(|| Arc::new(Progress::new()));
    if let Some(progress) = &progress {
        cx = cx.with_observer(progress.clone());
    }
    let text = pool.install(|| commands::run(&cli.command, &cli.common, &cx));
    progress.inspect(|progress| progress.clear());
    text
}

fn main() -> ExitCode {
    let printed = run(&Cli::parse()).and_then(|answer| {
        match writeln!(std::io::stdout(), "{}", answer.text) {
            // A reader such as `head` may have seen enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::io("standard output", error))
            }
            _ => Ok(answer.rejected),
        }
    });
    let (message, status) = match printed {
        Ok(rejected) => return ExitCode::from(u8::from(rejected)),
        Err(Error::Cancelled) => ("cancelled; earlier output is as it was".to_owned(), INTERRUPTED),
        Err(error) => (format!("error: {error}"), BAD_INPUT),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    ExitCode::from(status)
}
