//! Each command as a call of the library.

use levelset::{Context, Error, Result};
use levelset_jobs::request::{Request, shared_words};

use crate::args::{Cli, Command, ExampleArgs};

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

fn example(example: ExampleArgs, json: bool, cx: &Context) -> Result<Printed> {
    let words = example.name.write(&example.out, example.seed, cx)?;
    let line = shlex::try_join(words.iter().map(String::as_str)).map_err(external)?;
    if !example.run {
        let text = if json { serde_json::json!({ "command": line }).to_string() } else { line };
        return Ok(Printed { text, ..Printed::default() });
    }
    // The example's command runs with the shared options that this one was given.
    let given = Cli::grammar().try_get_matches().map_err(external)?;
    let next = Cli::read(words.into_iter().map(Into::into).chain(shared_words(&given)));
    let printed = run(next.map_err(external)?.command, json, cx)?;
    Ok(if json {
        printed
    } else {
        Printed { text: format!("{line}\n\n{}", printed.text), ..printed }
    })
}

pub fn run(command: Command, json: bool, cx: &Context) -> Result<Printed> {
    match command {
        Command::Job(request) => answer(*request, json, cx),
        Command::Example(arguments) => example(arguments, json, cx),
        Command::Completions { shell } => {
            Ok(Printed { text: crate::completions::script(shell), ..Printed::default() })
        }
    }
}
