//! The arguments of `disentangle`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use levelset::Seed;
use levelset::disentangle::{Aux2samp, DisentangleJob, Disentangler};
use levelset::internal::Given;

use crate::args::Common;
use crate::commands::destination;
use crate::values::{choices, periodic};

#[derive(Args)]
pub struct Disentangle {
    /// The rows that the models read: a table or an array
    #[arg(required_unless_present = "predictions")]
    data: Option<PathBuf>,
    /// A CSV with the header model,<factor>,... Each row is an .onnx file (relative to the table), a
    /// formula or a column of predictions, then 0 or 1 per factor
    #[arg(long, value_name = "TABLE")]
    depends: PathBuf,
    /// Take the models' outputs from this table, in place of model files; without FILE, DATA holds them
    #[arg(long, value_name = "FILE")]
    predictions: Option<Option<PathBuf>>,
    /// Write factors.csv, model.json, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to recover the factors
    #[arg(long, ignore_case = true, default_value = "auto")]
    method: Method,
    /// Return only this factor (may be repeated)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    factor: Vec<String>,
    /// Assert that this factor is statistically independent of the others (may be repeated)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    assume_independent: Vec<String>,
    /// Recover this factor as an angle, in radians unless a period is given (may be repeated)
    #[arg(long, value_name = "NAME[=PERIOD]", value_delimiter = ',', value_parser = periodic)]
    periodic: Vec<(String, f64)>,
    /// Score the result against these true factors; the fit never sees them
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// Take sign, units and an error from a few labelled rows: columns row,<factor>,...
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Args)]
#[command(next_help_heading = "Tuning")]
struct Tuning {
    /// Never return a factor as an angle unless it is declared
    #[arg(long)]
    no_detect_periodic: bool,
    /// Ask Aux2samp about factors that needed a retry; slow, and changes no verdict
    #[arg(long)]
    second_opinion: bool,
    /// Do not ask it [default]
    #[arg(long, conflicts_with = "second_opinion")]
    no_second_opinion: bool,
    /// The most rows to fit; all rows are mapped [default: 20000]
    #[arg(long, value_name = "N")]
    fit_rows: Option<usize>,
    /// Centres of the radial features in the joint method's regressions [default: 300]
    #[arg(long, value_name = "N")]
    landmarks: Option<usize>,
    /// Rounds of the joint method [default: 40]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// Aux2samp's μ: the weight of closeness in its sampler M1 [default: 0.01]
    #[arg(long)]
    mu: Option<f64>,
    /// Aux2samp's λ: the weight of closeness in its sampler M2 [default: 0.1]
    #[arg(long)]
    lambda: Option<f64>,
    /// Pairs that Aux2samp draws from each sampler [default: 4000]
    #[arg(long, value_name = "N")]
    pairs: Option<usize>,
    /// Hidden units of Aux2samp's network [default: 64]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// Training steps of Aux2samp's network [default: 2000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// How Aux2samp standardises the data
    #[arg(long, ignore_case = true, default_value = "auto")]
    input_scale: InputScale,
}

impl Disentangle {
    fn settings(&self, common: &Common) -> Disentangler {
        let tuning = &self.tuning;
        let paper = Aux2samp::default()
            .given(tuning.mu, Aux2samp::with_mu)
            .given(tuning.lambda, Aux2samp::with_lambda)
            .given(tuning.pairs, Aux2samp::with_pairs)
            .given(tuning.hidden, Aux2samp::with_hidden)
            .given(tuning.steps, Aux2samp::with_steps)
            .with_input_scale(tuning.input_scale.into());
        let periodic = self
            .periodic
            .iter()
            .fold(Disentangler::default(), |s, (name, period)| s.with_periodic(name, *period));
        periodic
            .with_method(self.method.into())
            .with_factors(&self.factor)
            .with_assume_independent(&self.assume_independent)
            .with_detect_periodic(!tuning.no_detect_periodic)
            .with_second_opinion(tuning.second_opinion)
            .given(tuning.fit_rows, Disentangler::with_fit_rows)
            .given(tuning.landmarks, Disentangler::with_landmarks)
            .given(tuning.max_iterations, Disentangler::with_max_iterations)
            .with_paper(paper)
            .with_seed(Seed::new(common.seed))
    }

    pub fn job(&self, common: &Common) -> DisentangleJob {
        let predictions =
            self.predictions.as_ref().and_then(|file| file.as_ref().or(self.data.as_ref()));
        DisentangleJob::new(&self.depends)
            .given(self.data.as_ref(), DisentangleJob::with_data)
            .given(predictions, DisentangleJob::with_predictions)
            .given(self.truth.as_ref(), DisentangleJob::with_truth)
            .given(self.calibrate.as_ref(), DisentangleJob::with_calibrate)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_settings(self.settings(common))
    }
}

choices!(Method => levelset::disentangle::Method {
    /// Joint where the table identifies a factor, and Aux2samp elsewhere
    Auto,
    /// Alternating regression between groups of models; needs outputs only
    Joint,
    /// Aux2samp, the published method; needs gradients
    Paper,
});
choices!(InputScale => levelset::disentangle::InputScale {
    /// Pooled for many columns that share one range, as pixels do; otherwise per column
    Auto,
    /// Each column gets variance 1
    PerColumn,
    /// One scale for all the columns
    Pooled,
});
