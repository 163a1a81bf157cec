//! The `levelset` command, run as a user would.

mod bad_input;
mod disentangle;
mod folder;
mod real_data;
mod stored;
