//! The conventions that every option follows, so that no declaration repeats them.

use std::any::TypeId;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, value_parser};
use levelset_core::Seed;
use levelset_io::{Encoding, Input};

use crate::job::DataOptions;
use crate::{Destination, SHARED_OPTIONS};

const ENCODING: &str = "encoding";

pub(super) fn holds<T: 'static>(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<T>()
}

/// Whether it is an `Option<bool>`: on, off, or left to the method.
pub(super) fn has_three_states(arg: &Arg) -> bool {
    holds::<bool>(arg) && matches!(arg.get_action(), ArgAction::Set)
}

/// The options that may also stand before the command's name.
fn shared_options() -> Vec<Arg> {
    let seed = Arg::new("seed")
        .long("seed")
        .value_name("SEED")
        .help("The seed of every random choice")
        .help_heading(SHARED_OPTIONS)
        .value_parser(value_parser!(u64).map(Seed::new))
        .default_value("0")
        .global(true);
    let encoding = Arg::new(ENCODING)
        .long(ENCODING)
        .value_name("LABEL")
        .help("The encoding of the text files, such as windows-1252 for Excel's plain CSV. By default it is UTF-8")
        .help_heading(SHARED_OPTIONS)
        .value_parser(|label: &str| label.parse::<Encoding>())
        .global(true);
    let common = Destination::augment_args(DataOptions::augment_args(Command::new("common")));
    let global = common.get_arguments().filter(|arg| arg.is_global_set()).cloned();
    [seed, encoding].into_iter().chain(global).map(conventional).collect()
}

/// A switch that is on by default gets the flag `--no-NAME`. Its documentation names what it adds.
fn conventional(arg: Arg) -> Arg {
    let is_on = holds::<bool>(&arg) && arg.get_default_values() == ["true"];
    if let (Some(long), Some(help)) = (arg.get_long().filter(|_| is_on), arg.get_help()) {
        let (long, mut help) = (format!("no-{long}"), help.to_string());
        help[..1].make_ascii_lowercase();
        return arg.long(long).help(format!("{WITHOUT}{help}")).action(ArgAction::SetFalse);
    }
    if has_three_states(&arg) {
        let opposite = format!("no_{}", arg.get_id());
        return arg
            .num_args(0)
            .default_missing_value("true")
            .default_value_if(opposite, "true", "false");
    }
    if holds::<Input>(&arg) {
        return arg.value_parser(PathBufValueParser::new().map(Input::from));
    }
    let is_choice = !holds::<bool>(&arg) && !arg.get_possible_values().is_empty();
    arg.ignore_case(is_choice)
}

/// How the help of a `--no-NAME` flag starts.
pub(super) const WITHOUT: &str = "Go without ";

/// The flag `--no-NAME` of an option with three states.
fn opposite(arg: &Arg) -> Arg {
    let long = arg.get_long().unwrap_or_default();
    Arg::new(format!("no_{}", arg.get_id()))
        .long(format!("no-{long}"))
        .aliases(arg.get_all_aliases().into_iter().flatten().map(|alias| format!("no-{alias}")))
        .help(format!("The opposite of --{long}"))
        .help_heading(arg.get_help_heading().unwrap_or("Options").to_owned())
        .display_order(arg.get_display_order())
        .action(ArgAction::SetTrue)
        .conflicts_with(arg.get_id())
}

/// Applies the conventions to the subcommands of `program`, and adds the shared options.
pub fn complete(program: Command) -> Command {
    program.args(shared_options()).mut_subcommands(|command| {
        let opposites: Vec<Arg> =
            command.get_arguments().filter(|arg| has_three_states(arg)).map(opposite).collect();
        command.mut_args(conventional).args(opposites).allow_negative_numbers(true)
    })
}

/// The `words` as `program` reads them. `find` gives the input that a name stands for, and each file gets the encoding
/// that was named.
///
/// # Errors
/// As clap's.
pub fn parse(
    program: &Command,
    words: &[OsString],
    find: impl Fn(PathBuf) -> Input + Clone + Send + Sync + 'static,
) -> clap::error::Result<ArgMatches> {
    let read = |encoding: Option<Encoding>| {
        let find = find.clone();
        let parser = PathBufValueParser::new().map(move |name| match (find(name), encoding) {
            (input, Some(encoding)) if input.path().is_some() => input.with_encoding(encoding),
            (input, _) => input,
        });
        let of_input =
            |arg: Arg| if holds::<Input>(&arg) { arg.value_parser(parser.clone()) } else { arg };
        program
            .clone()
            .mut_subcommands(|command| command.mut_args(of_input))
            .try_get_matches_from(words)
    };
    // The encoding may follow the files that it is for.
    let matches = read(None)?;
    matches.get_one(ENCODING).map_or_else(|| Ok(matches.clone()), |&encoding| read(Some(encoding)))
}

/// The shared options that were typed for these `matches`, as words for another command line.
pub fn shared_words(matches: &ArgMatches) -> Vec<OsString> {
    let mut words = Vec::new();
    for arg in shared_options() {
        let (id, flag) =
            (arg.get_id().as_str(), format!("--{}", arg.get_long().unwrap_or_default()));
        match matches.value_source(id) {
            Some(ValueSource::CommandLine) if holds::<bool>(&arg) => words.push(flag.into()),
            Some(ValueSource::CommandLine) => {
                let values = matches.get_raw(id).into_iter().flatten();
                words.extend(values.map(|value| [OsStr::new(&flag), value].join(OsStr::new("="))));
            }
            _ => {}
        }
    }
    words
}
