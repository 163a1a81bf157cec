//! The `levelset` command, for the binary and for the script that the Python package installs. It
//! only translates arguments into calls of the library.

mod args;
mod completions;
mod dispatch;
mod progress;
mod signals;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::sync::Arc;

use levelset_report::{printable, printable_lines};

use crate::{Context, Error, Result};
use args::Cli;
use dispatch::Printed;
use progress::Progress;
use signals::Signals;

const BAD_INPUT: u8 = 2;
const MAX_THREADS: usize = 1024;

/// A usage error repeats an argument, which may be a file's name from a wildcard.
fn arguments(words: &[OsString]) -> Cli {
    Cli::read(words).unwrap_or_else(|error| {
        let shown = words.iter().map(|own| printable(&own.to_string_lossy()).into_owned());
        Cli::read(shown).err().unwrap_or(error).exit()
    })
}

fn run(words: &[OsString], signals: &Signals) -> Result<Printed> {
    let cli = arguments(words);
    signals.listen().map_err(|error| Error::External(Box::new(error)))?;
    let threads = cli.process.threads.map_or(0, usize::from);
    if threads > MAX_THREADS {
        return Err(Error::parameter("--threads", threads, format!("at most {MAX_THREADS}")));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::External(Box::new(error)))?;
    let mut cx =
        Context::new(cli.process.backend.backend()).with_cancel_flag(signals.cancelled.clone());
    let progress = (!cli.process.quiet).then(|| Arc::new(Progress::new()));
    if let Some(progress) = &progress {
        cx = cx.with_observer(progress.clone());
    }
    let text = pool.install(|| dispatch::run(cli, words, &cx));
    progress.inspect(|progress| progress.clear());
    text
}

/// Runs the command line `words`, which start with the program's name, and returns its exit status.
/// It takes the process over: it handles signals, prints, and exits after help or a usage error.
pub fn command(words: &[OsString]) -> u8 {
    let signals = Signals::default();
    let printed = run(words, &signals).and_then(|answer| {
        match writeln!(std::io::stdout(), "{}", printable_lines(&answer.text)) {
            // A reader such as `head` may have seen enough.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::io("standard output", error))
            }
            _ => Ok(answer.rejected),
        }
    });
    let (message, status) = match printed {
        Ok(rejected) => return u8::from(rejected),
        Err(Error::Cancelled) => {
            ("cancelled; earlier output is as it was".to_owned(), signals.status())
        }
        Err(error) => (format!("error: {error}"), BAD_INPUT),
    };
    let _ = writeln!(std::io::stderr(), "{}", printable(&message));
    status
}
