//! The `levelset` command, run as a user would.

mod bad_input;
mod bench;
#[cfg(unix)]
mod browser;
mod cases;
mod certify;
mod column_names;
mod completions;
mod disentangle;
mod drivers;
mod earlier;
mod edit;
mod embed;
mod explain;
mod explorer;
mod export;
#[cfg(target_os = "linux")]
mod faults;
mod flow;
mod folder;
mod formats;
mod forms;
mod graphs;
mod guarantees;
mod headlines;
mod incomplete;
mod inputs;
mod integer_inputs;
#[cfg(target_os = "linux")]
mod limits;
mod long_reads;
mod new_format;
mod peer_reports;
mod preparation;
mod real_clusterings;
mod real_data;
mod real_flows;
mod simulations;
mod sources;
mod stored;
mod tables;
#[cfg(unix)]
mod text;
mod threads;
mod trajectories;
mod trust;
mod truth_order;
