//! The `levelset` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(levelset::internal::command(&Vec::from_iter(std::env::args_os())))
}
