//! The command line's grammar.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use levelset_jobs::SHARED_OPTIONS;
use levelset_jobs::request::{Request, complete, parse};

use crate::{BackendKind, Example, Seed};

/// Unsupervised learning that you can check.
#[derive(Parser)]
#[command(
    name = "levelset",
    version,
    after_help = "To start: levelset example boxes --out demo --run"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub process: Process,
}

// How the process runs and prints. The requests hold every option that bears on a result.
#[derive(Args)]
#[command(next_help_heading = SHARED_OPTIONS)]
pub struct Process {
    /// Print the result as JSON in place of the summary
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Threads to use; results do not depend on it [default: every core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The linear algebra library
    #[arg(long, global = true, ignore_case = true, value_enum, default_value_t)]
    pub backend: BackendKind,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Job(Box<Request>),
    /// Write a ready input, and print the command to run on it
    Example(ExampleArgs),
    /// Print the script that makes a shell complete levelset's commands, options and files
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct ExampleArgs {
    /// Which one
    pub name: Example,
    /// The folder to write it to
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Run that command too
    #[arg(long)]
    pub run: bool,
    #[arg(from_global)]
    pub seed: Seed,
}

impl Cli {
    pub fn grammar() -> clap::Command {
        complete(Self::command())
    }

    pub fn read(
        words: impl IntoIterator<Item: Into<OsString> + Clone>,
    ) -> clap::error::Result<Self> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        Self::from_arg_matches(&parse(&Self::grammar(), &words, Into::into)?)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Cli;

    #[test]
    fn an_option_has_help_and_takes_the_same_kind_of_value_in_every_command() {
        let mut cli = Cli::grammar();
        cli.build();
        let mut kinds = BTreeMap::new();
        for command in cli.get_subcommands() {
            for arg in command.get_arguments() {
                let name = format!("{} {}", command.get_name(), arg.get_id());
                assert!(arg.get_help().is_some(), "{name} has no help");
                let is_choice = !arg.get_possible_values().is_empty();
                let takes_values = arg.get_num_args().is_some_and(|count| count.takes_values());
                let kind = (
                    takes_values,
                    (takes_values && !is_choice).then(|| arg.get_value_parser().type_id()),
                );
                if let Some(long) = arg.get_long() {
                    assert_eq!(*kinds.entry(long).or_insert(kind), kind, "{name}");
                }
            }
        }
    }
}
