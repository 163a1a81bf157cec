//! The `levelset` command, run as a user would.

mod bad_input;
mod bench;
mod certify;
mod completions;
mod disentangle;
mod embed;
mod explain;
mod flow;
mod folder;
mod guarantees;
mod peer_reports;
mod real_clusterings;
mod real_data;
mod real_flows;
mod stored;
mod trajectories;
