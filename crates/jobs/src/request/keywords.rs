//! The grammar as keywords: for Python's signatures and calls, and for the manual's tables.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue};
use clap::{Arg, ArgAction, Command, FromArgMatches, Subcommand};
use levelset_core::{Error, Result, Seed, Setting, message};
use levelset_io::Input;
use serde::{Deserialize, Serialize};

use super::Request;
use super::grammar::{WITHOUT, complete, has_three_states, holds, parse};
use super::values::{Count, Dimension, Period, Slack};

/// One option of a command.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Keyword {
    /// Its flag with underscores, and without the `no-` of a switch that is on by default.
    pub name: String,
    /// The flags that set it. A positional argument has none.
    pub flags: Vec<String>,
    /// What the command's help calls its value. A switch has none.
    pub placeholder: Option<String>,
    /// `switch`, `integer`, `number`, `range`, `period`, `count`, `input` or `text`.
    pub kind: &'static str,
    /// It takes a list.
    pub repeats: bool,
    /// The values that it is limited to, if it is.
    pub choices: Vec<String>,
    /// As it would be typed.
    pub default: Option<String>,
    /// It must be given.
    pub required: bool,
    /// Every command has it.
    pub shared: bool,
    /// What it means.
    pub help: String,
}

/// What a caller gives for a [`Keyword`].
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum Argument {
    /// On or off.
    Switch(bool),
    /// Values as they would be typed. A comma does not part them.
    Values(Vec<String>),
}

fn kind(arg: &Arg) -> &'static str {
    let kinds = [
        (holds::<bool>(arg), "switch"),
        (holds::<usize>(arg) || holds::<Seed>(arg), "integer"),
        (holds::<f64>(arg) || holds::<Slack>(arg), "number"),
        (holds::<RangeInclusive<usize>>(arg), "range"),
        (holds::<Period>(arg), "period"),
        (holds::<Count>(arg) || holds::<Dimension>(arg), "count"),
        (holds::<Input>(arg), "input"),
    ];
    kinds.into_iter().find(|kind| kind.0).map_or("text", |kind| kind.1)
}

impl Keyword {
    fn of(arg: &Arg) -> Self {
        let (long, is_switch) = (arg.get_long(), holds::<bool>(arg));
        let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        let mut name = long.unwrap_or(arg.get_id().as_str());
        if matches!(arg.get_action(), ArgAction::SetFalse) {
            name = name.trim_start_matches("no-");
            help.drain(..WITHOUT.len());
            help[..1].make_ascii_uppercase();
        }
        let opposite = has_three_states(arg).then(|| format!("--no-{name}"));
        let choices = arg.get_possible_values().into_iter().filter(|_| !is_switch);
        let placeholder = arg.get_value_names().and_then(<[_]>::first).filter(|_| !is_switch);
        Self {
            name: name.replace('-', "_"),
            flags: long.map(|long| format!("--{long}")).into_iter().chain(opposite).collect(),
            placeholder: placeholder.map(ToString::to_string),
            kind: kind(arg),
            repeats: matches!(arg.get_action(), ArgAction::Append),
            choices: choices.map(|choice| choice.get_name().to_owned()).collect(),
            default: arg.get_default_values().first().map(|text| text.to_string_lossy().into()),
            required: arg.is_required_set(),
            shared: arg.is_global_set(),
            help,
        }
    }

    /// The words of a command line that give it `argument`.
    fn words(&self, argument: &Argument) -> Result<Vec<String>> {
        let refusal = |found: &dyn std::fmt::Display, expected: &str| {
            Err(Error::parameter(Setting::new(self.name.clone()), found, expected))
        };
        match (argument, self.kind == "switch") {
            (Argument::Switch(on), true) => {
                let setting = Setting::new(self.name.clone());
                let flag = if *on { setting } else { setting.off() }.flag();
                Ok(Vec::from_iter(self.flags.contains(&flag).then_some(flag)))
            }
            (Argument::Switch(on), false) => {
                refusal(&if *on { "True" } else { "False" }, "a value, not a switch")
            }
            (Argument::Values(values), true) => refusal(&values.join(", "), "True or False"),
            (Argument::Values(values), false) if values.len() != 1 && !self.repeats => {
                refusal(&format!("[{}]", values.join(", ")), "one value")
            }
            (Argument::Values(values), false) => {
                let flag = self.flags.first().map(|flag| format!("{flag}=")).unwrap_or_default();
                Ok(values.iter().map(|value| format!("{flag}{value}")).collect())
            }
        }
    }
}

/// The options of `command`, in the order of its help.
fn keywords_of(command: &Command) -> Vec<Keyword> {
    let is_opposite = |arg: &Arg| {
        let positive = arg.get_id().as_str().strip_prefix("no_");
        command
            .get_arguments()
            .any(|other| Some(other.get_id().as_str()) == positive && has_three_states(other))
    };
    let options = command.get_arguments().filter(|arg| !arg.is_hide_set() && !is_opposite(arg));
    options.filter(|arg| arg.get_id() != "help").map(Keyword::of).collect()
}

fn program() -> Command {
    complete(Request::augment_subcommands(Command::new("levelset").disable_help_subcommand(true)))
}

/// A value that the grammar refused, in the words of the library's other errors.
fn refused(error: &clap::Error, keywords: &[Keyword]) -> Error {
    let text = |kind| error.get(kind).map(ContextValue::to_string).unwrap_or_default();
    let usage = text(ContextKind::InvalidArg);
    let flag = usage.split(' ').next().unwrap_or_default();
    let Some(keyword) =
        keywords.iter().find(|keyword| keyword.flags.iter().any(|name| name == flag))
    else {
        return Error::input(format!("{}: {usage}", error.kind()));
    };
    let (setting, found) = (Setting::new(keyword.name.clone()), text(ContextKind::InvalidValue));
    let expected = match (keyword.kind, error.source()) {
        _ if error.kind() == clap::error::ErrorKind::MissingRequiredArgument => {
            return Error::input(message![setting, " must be given"]);
        }
        _ if !keyword.choices.is_empty() => format!("one of {}", keyword.choices.join(", ")),
        ("integer", _) => "a whole number, 0 or more".to_owned(),
        ("number", _) => "a number".to_owned(),
        (_, Some(cure)) => return Error::input(message![setting, " is '{found}'; {cure}"]),
        _ => "a name that is not empty".to_owned(),
    };
    Error::parameter(setting, format!("'{found}'"), expected)
}

impl Request {
    /// Each command's name and options.
    pub fn keywords() -> Vec<(String, Vec<Keyword>)> {
        let mut program = program();
        program.build();
        let commands = program.get_subcommands();
        commands.map(|command| (command.get_name().to_owned(), keywords_of(command))).collect()
    }

    /// The request for `command` with these `arguments`, by keyword. `find` gives the input that a name
    /// stands for.
    ///
    /// # Errors
    /// If the command lacks a keyword, or a value is not of its keyword's kind.
    pub fn from_keywords(
        command: &str,
        arguments: &BTreeMap<String, Argument>,
        find: impl Fn(PathBuf) -> Input + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let unsplit = |arg: Arg| arg.value_delimiter(None);
        let program = program().mut_subcommands(|command| command.mut_args(unsplit));
        let mut built = program.clone();
        built.build();
        let keywords = built.find_subcommand(command).map(keywords_of).unwrap_or_default();
        if let Some(name) =
            arguments.keys().find(|name| keywords.iter().all(|known| known.name != **name))
        {
            return Err(Error::input(format!("{command} has no option '{name}'")));
        }
        // After `--`, a name that starts with a dash is still a positional argument.
        let (mut flags, mut positional) =
            (vec!["levelset".to_owned(), command.to_owned()], vec!["--".to_owned()]);
        for keyword in &keywords {
            if let Some(argument) = arguments.get(&keyword.name) {
                let words = if keyword.flags.is_empty() { &mut positional } else { &mut flags };
                words.extend(keyword.words(argument)?);
            }
        }
        let words: Vec<_> = flags.into_iter().chain(positional).map(Into::into).collect();
        parse(&program, &words, find)
            .and_then(|matches| Self::from_arg_matches(&matches))
            .map_err(|error| refused(&error, &keywords))
    }
}
