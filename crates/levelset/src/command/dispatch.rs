//! Each command as a call of the library.

use std::ffi::OsString;

use levelset_jobs::request::{Request, shared_words};

use super::args::{Cli, Command, ExampleArgs};
use crate::{Context, Error, Result};

#[derive(Default)]
pub struct Printed {
    /// For standard output.
    pub text: String,
    /// A certificate failed its check.
    pub rejected: bool,
}

fn answer(request: Request, json: bool, cx: &Context) -> Result<Printed> {
    let answer = request.job()?.answer(cx)?;
    Ok(Printed { text: if json { answer.json } else { answer.text }, rejected: answer.rejected })
}

fn external(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::External(Box::new(error))
}

fn example(example: ExampleArgs, json: bool, given: &[OsString], cx: &Context) -> Result<Printed> {
    let words = example.name.write(&example.out, example.seed, cx)?;
    let line = shlex::try_join(words.iter().map(String::as_str)).map_err(external)?;
    if !example.run {
        let text = if json { serde_json::json!({ "command": line }).to_string() } else { line };
        return Ok(Printed { text, ..Printed::default() });
    }
    // The example's command runs with the shared options that this one was given.
    let given = Cli::grammar().try_get_matches_from(given).map_err(external)?;
    let words = Vec::from_iter(words.into_iter().map(Into::into).chain(shared_words(&given)));
    let mut next = Cli::read(&words).map_err(external)?;
    next.process.json = json;
    let printed = run(next, &words, cx)?;
    Ok(if json {
        printed
    } else {
        Printed { text: format!("{line}\n\n{}", printed.text), ..printed }
    })
}

/// `cli` was read from `words`.
pub fn run(cli: Cli, words: &[OsString], cx: &Context) -> Result<Printed> {
    let json = cli.process.json;
    match cli.command {
        Command::Job(request) => answer(*request, json, cx),
        Command::Example(arguments) => example(arguments, json, words, cx),
        Command::Completions { shell } => {
            Ok(Printed { text: super::completions::script(shell), ..Printed::default() })
        }
    }
}
