//! The arguments of `explain`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use levelset::Seed;
use levelset::explain::{ExplainJob, Explainer};
use levelset::internal::Given;

use crate::args::Common;
use crate::commands::destination;
use crate::trajectory::Trajectory;
use crate::values::{choices, periodic};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Explain {
    /// A trajectory (XYZ, PDB, GRO, XTC, DCD, MD17's .npz) or a table or an array
    data: PathBuf,
    /// Write selected.csv, plumed.dat, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The candidates, separated by commas (may be repeated). For a molecule: bonds, torsions,
    /// quadruples, angles, lengths, distances, or one such as torsion_2_0_1_5. For any data: columns,
    /// a column, [NAME=]FORMULA, a .txt list of those, a table of values, an .onnx file or a
    /// model.json [default: bonds, or columns]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    dictionary: Vec<String>,
    /// This function is an angle, in radians unless a period is given (may be repeated)
    #[arg(long, value_name = "NAME[=PERIOD]", value_parser = periodic)]
    periodic: Vec<(String, f64)>,
    /// What to explain [default: tslasso, or manifold-lasso with --embedding]
    #[arg(long, ignore_case = true)]
    method: Option<Method>,
    /// Explain these coordinates: a table with the data's rows, an .onnx encoder or a model.json
    #[arg(long, value_name = "FILE")]
    embedding: Option<PathBuf>,
    /// Explain only these columns or outputs of the embedding
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    embedding_columns: Vec<String>,
    /// The data's dimension [default: a molecule's rotors, or else estimated]
    #[arg(long, value_name = "D")]
    intrinsic_dim: Option<usize>,
    /// Divide each column by its standard deviation before taking distances
    #[arg(long, alias = "standardise")]
    standardize: bool,
    #[command(flatten)]
    trajectory: Trajectory,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Args)]
#[group(id = "explain_tuning")]
#[command(next_help_heading = "Tuning")]
struct Tuning {
    /// Functions to select [default: the dimension, or as few as explain a given embedding]
    #[arg(long, value_name = "S")]
    n_functions: Option<usize>,
    /// Rows in a neighbourhood [default: chosen]
    #[arg(long, alias = "n-neighbours", value_name = "K")]
    n_neighbors: Option<usize>,
    /// Points in each draw [default: 100]
    #[arg(long, value_name = "N")]
    n_points: Option<usize>,
    /// Draws of points, each of which votes for an answer [default: 20]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// Keep near-constant functions and near-copies
    #[arg(long)]
    no_screen: bool,
    /// Take the lasso's answer as it is
    #[arg(long)]
    no_refine: bool,
}

impl Explain {
    pub fn job(&self, common: &Common) -> ExplainJob {
        let tuning = &self.tuning;
        let settings = Explainer::default()
            .with_intrinsic_dim(self.intrinsic_dim)
            .with_standardize(self.standardize)
            .with_n_functions(tuning.n_functions)
            .with_n_neighbors(tuning.n_neighbors)
            .given(tuning.n_points, Explainer::with_n_points)
            .given(tuning.draws, Explainer::with_draws)
            .with_screen(!tuning.no_screen)
            .with_refine(!tuning.no_refine)
            .with_seed(Seed::new(common.seed));
        let job = ExplainJob::new(&self.data);
        (self.periodic.iter().fold(job, |job, (name, period)| job.with_periodic(name, *period)))
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_trajectory(self.trajectory.options())
            .with_dictionary(self.dictionary.clone())
            .given(self.method.map(Into::into), ExplainJob::with_method)
            .given(self.embedding.as_ref(), ExplainJob::with_embedding)
            .with_embedding_columns(self.embedding_columns.clone())
            .with_settings(settings)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
    }
}

choices!(Method => levelset::explain::Method {
    /// The data's tangent spaces; needs no embedding
    Tslasso,
    /// An embedding: --embedding, or else Diffusion Maps
    ManifoldLasso,
});
