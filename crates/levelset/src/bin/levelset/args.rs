//! The command line's grammar.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Unsupervised learning that you can check.
#[derive(Parser)]
#[command(name = "levelset", version)]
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
    Disentangle(Box<Disentangle>),
    /// Say which factors a dependency table identifies, and which models to add
    Audit {
        /// A CSV with the header model,<factor>,... and a row of 0s and 1s per model
        table: PathBuf,
        /// Write result.json and report.html here
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Prove that every clustering as good as yours lies within ε of it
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
    /// Apply a model.json or an .onnx file to new rows
    Transform {
        /// A model.json that levelset wrote, or an .onnx file
        model: PathBuf,
        /// The rows: CSV, TSV, .npy or .npz, or a trajectory if the model was fitted on one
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
    /// Compare the backends on this machine, at your sizes
    Bench {
        /// Rows of the data [default: 20000]
        #[arg(long, value_name = "N")]
        rows: Option<usize>,
        /// Its columns [default: 20]
        #[arg(long, value_name = "D")]
        features: Option<usize>,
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

#[derive(Args)]
pub struct Disentangle {
    /// The rows that the models read: CSV, TSV, .npy or .npz
    #[arg(required_unless_present = "predictions")]
    pub data: Option<PathBuf>,
    /// A CSV with the header model,<factor>,... Each row is an .onnx file (relative to the table), a
    /// formula or a column of predictions, then 0 or 1 per factor
    #[arg(long, value_name = "TABLE")]
    pub depends: PathBuf,
    /// Use a table of the models' outputs in place of model files: FILE, or else DATA
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<Option<PathBuf>>,
    /// Write factors.csv, model.json, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How to recover the factors
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub method: Method,
    /// Return only this factor (may be repeated)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub factor: Vec<String>,
    /// Assert that this factor is statistically independent of the others (may be repeated)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub assume_independent: Vec<String>,
    /// Recover this factor as an angle, in radians unless a period is given (may be repeated)
    #[arg(long, value_name = "NAME[=PERIOD]", value_delimiter = ',', value_parser = periodic)]
    pub periodic: Vec<(String, f64)>,
    /// Score the result against these true factors; the fit never sees them
    #[arg(long, value_name = "CSV")]
    pub truth: Option<PathBuf>,
    /// Take sign, units and an error from a few labelled rows: columns row,<factor>,...
    #[arg(long, value_name = "CSV")]
    pub calibrate: Option<PathBuf>,
    #[command(flatten)]
    pub tuning: Tuning,
}

#[derive(Args)]
#[command(next_help_heading = "Tuning")]
pub struct Tuning {
    /// Never return a factor as an angle unless it is declared
    #[arg(long)]
    pub no_detect_periodic: bool,
    /// Do not ask the paper's method about factors that needed a retry
    #[arg(long)]
    pub no_second_opinion: bool,
    /// The most rows to fit; all rows are mapped [default: 20000]
    #[arg(long, value_name = "N")]
    pub fit_rows: Option<usize>,
    /// Radial features for each view [default: 300]
    #[arg(long, value_name = "N")]
    pub landmarks: Option<usize>,
    /// Rounds of the joint method [default: 40]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<usize>,
    /// The paper's μ: M1's weight on closeness [default: 0.01]
    #[arg(long)]
    pub mu: Option<f64>,
    /// The paper's λ: M2's weight on closeness [default: 0.1]
    #[arg(long)]
    pub lambda: Option<f64>,
    /// Pairs drawn for each sampler [default: 4000]
    #[arg(long, value_name = "N")]
    pub pairs: Option<usize>,
    /// Hidden units of the paper's network [default: 64]
    #[arg(long, value_name = "N")]
    pub hidden: Option<usize>,
    /// Its training steps [default: 2000]
    #[arg(long, value_name = "N")]
    pub steps: Option<usize>,
    /// How the paper's method standardises the data
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub input_scale: InputScale,
}

pub fn periodic(text: &str) -> Result<(String, f64), String> {
    let Some((name, period)) = text.rsplit_once('=') else {
        return Ok((text.to_owned(), std::f64::consts::TAU));
    };
    Ok((
        name.to_owned(),
        period.parse().map_err(|_| format!("the period '{period}' is not a number"))?,
    ))
}

/// Declares the values of an option, and the library's enum with the same variants.
macro_rules! choices {
    ($name:ident => $target:ty { $($(#[$meta:meta])* $variant:ident,)* }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name { $($(#[$meta])* $variant,)* }

        impl From<$name> for $target {
            fn from(choice: $name) -> Self {
                match choice { $($name::$variant => Self::$variant,)* }
            }
        }
    };
}

pub(crate) use choices;

choices!(Tier => levelset::certify::Tier { Spectral, Affine, Sdp, });
choices!(Backend => levelset::BackendKind { Faer, Nalgebra, Ndarray, });
choices!(Format => levelset::TableFormat { Csv, Npy, });
choices!(InputScale => levelset::disentangle::InputScale { Auto, PerColumn, Pooled, });
choices!(Method => levelset::disentangle::Method {
    /// Joint where the table identifies a factor, and the paper's elsewhere
    Auto,
    /// Alternating regression between views; needs outputs only
    Joint,
    /// Aux2samp; needs gradients
    Paper,
});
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
    /// The talk's swiss roll with a hole, for embed
    SwissRoll,
    /// A model of ethanol with two turning groups, for explain
    Ethanol,
});
