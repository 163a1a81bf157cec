//! The scripts with which shells complete the command.

use std::any::TypeId;

use clap::{Arg, ValueHint};
use clap_complete::Shell;

use super::args::Cli;
use crate::io::Input;

/// Offers folders for a folder, files for an input, and neither for numbers and names.
fn hinted(arg: Arg) -> Arg {
    let value = arg.get_value_names().and_then(<[_]>::first).map(|name| name.as_str());
    let hint = match (value, arg.get_value_hint()) {
        _ if !arg.get_action().takes_values() => return arg,
        (Some("DIR"), _) => ValueHint::DirPath,
        (_, ValueHint::AnyPath) => ValueHint::FilePath,
        _ if arg.get_value_parser().type_id() == TypeId::of::<Input>() => ValueHint::FilePath,
        _ => ValueHint::Other,
    };
    arg.value_hint(hint)
}

pub fn script(shell: Shell) -> String {
    let mut command = Cli::grammar().mut_args(hinted).mut_subcommands(|own| own.mut_args(hinted));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "levelset", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
