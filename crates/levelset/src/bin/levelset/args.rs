//! The command line's grammar.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::values::choices;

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
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Every command")]
pub struct Common {
    /// Print the result as JSON in place of the summary
    #[arg(long, global = true)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// The seed of every random choice
    #[arg(long, global = true, default_value_t = 0)]
    pub seed: u64,
    /// Threads to use; results do not depend on it [default: every core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The linear algebra library
    #[arg(long, global = true, ignore_case = true, default_value = "faer")]
    pub backend: Backend,
    /// Read only these columns of the data, in this order
    #[arg(long, global = true, value_delimiter = ',', value_name = "A,B,C")]
    pub columns: Vec<String>,
    /// Go on without the rows that lack a value; they get empty cells in the output
    #[arg(long, global = true)]
    pub drop_incomplete: bool,
    /// The format of tables in an output folder
    #[arg(long, global = true, ignore_case = true, default_value = "csv")]
    pub format: Format,
    /// Do not write report.html
    #[arg(long, global = true)]
    pub no_report: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Recover named factors from trained models, with no labels
    Disentangle(Box<crate::disentangle::Disentangle>),
    /// Say which factors a dependency table identifies, and which models to add
    Audit {
        /// A CSV with the header model,<factor>,... and a row of 0s and 1s per model
        table: PathBuf,
        /// Write result.json and report.html here
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Apply a model.json or an .onnx file to new rows
    Transform {
        /// A model.json that levelset wrote, or an .onnx file
        model: PathBuf,
        /// The rows: a table or an array, or a trajectory if the model was fitted on one
        data: PathBuf,
        /// A PDB, GRO or XYZ file that names a trajectory's atoms; XTC and DCD need one
        #[arg(long, value_name = "FILE")]
        topology: Option<PathBuf>,
        /// The .csv or .npy file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Also write the Jacobians, as (rows, outputs, inputs)
        #[arg(long, value_name = "FILE.npy")]
        jacobian: Option<PathBuf>,
    },
    /// Prove that every clustering as good as yours differs from it in at most a share ε of the rows
    Certify(Box<crate::certify::Certify>),
    /// Check a certificate against the data, trusting no number in it
    Verify {
        /// A certificate.json
        certificate: PathBuf,
        /// The data or the edges that it is about
        data: PathBuf,
        /// Also check that it is about these labels
        #[arg(long, value_name = "FILE")]
        labels: Option<PathBuf>,
        /// A PDB, GRO or XYZ file that names a trajectory's atoms; XTC and DCD need one
        #[arg(long, value_name = "FILE")]
        topology: Option<PathBuf>,
        /// Accepted for symmetry with certify; the certificate says whether the data is a graph
        #[arg(long, hide = true)]
        graph: bool,
        /// Write result.json here
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Fit spherical Gaussians, and bound how far others that fit as well can be
    Mixture(Box<crate::mixture::Mixture>),
    /// Embed data in a few coordinates, and measure the distortion
    Embed(Box<crate::embed::Embed>),
    /// Judge anyone's embedding: local distortion, folds and tears
    Distortion(Box<crate::embed::Distortion>),
    /// Say which few functions of a dictionary parametrise the data, or an embedding of it
    Explain(Box<crate::explain::Explain>),
    /// Find the loops of points or of a directed graph, and split a flow into its parts
    Flow(Box<crate::flow::Flow>),
    /// Compare the backends on this machine, at your sizes
    Bench {
        /// Rows of the data [default: 20000]
        #[arg(long, value_name = "N")]
        rows: Option<usize>,
        /// Columns of the data [default: 20]
        #[arg(long, value_name = "D")]
        n_features: Option<usize>,
        /// The side of the square matrices [default: 400]
        #[arg(long, value_name = "N")]
        order: Option<usize>,
        /// Write result.json here
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Write a ready input, and print the command to run on it
    Example {
        /// Which one
        #[arg(ignore_case = true)]
        name: Example,
        /// The folder to write it to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Run that command too
        #[arg(long)]
        run: bool,
    },
    /// Print the script that makes a shell complete levelset's commands, options and files
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

choices!(Backend => levelset::BackendKind { Faer, #[cfg(feature = "nalgebra")] Nalgebra, Ndarray, });
choices!(Format => levelset::TableFormat { Csv, Npy, });
choices!(Example => levelset::Example {
    /// Nine trained networks that identify three sides of a box
    Boxes,
    /// The paper's rectangles, whose length is not identifiable
    Rectangles,
    /// The paper's random ReLU networks (section 6.2)
    ReluNetwork,
    /// Four overlapping Gaussian clusters, for certify
    Blobs,
    /// A noisy current round two islands, for flow
    Islands,
    /// A graph with three communities, for certify --criterion block-model
    Communities,
    /// Three spherical Gaussians, for mixture
    Gaussians,
    /// A large sample from within the unit disc, for certify --population
    Population,
    /// A swiss roll with a hole, for embed
    SwissRoll,
    /// A model of ethanol with two turning groups, for explain
    Ethanol,
});

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use clap::CommandFactory;

    use super::Cli;

    #[test]
    fn an_option_has_help_and_takes_the_same_kind_of_value_in_every_command() {
        let cli = Cli::command();
        cli.clone().debug_assert();
        let mut kinds = BTreeMap::new();
        for command in cli.get_subcommands() {
            for arg in command.get_arguments() {
                let name = format!("{} {}", command.get_name(), arg.get_id());
                assert!(arg.get_help().is_some(), "{name} has no help");
                let is_choice = !arg.get_possible_values().is_empty();
                let takes_values = arg.get_action().takes_values();
                let kind = (takes_values, (!is_choice).then(|| arg.get_value_parser().type_id()));
                if let Some(long) = arg.get_long() {
                    assert_eq!(*kinds.entry(long).or_insert(kind), kind, "{name}");
                }
            }
        }
    }
}
