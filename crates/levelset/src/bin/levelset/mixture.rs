//! The arguments of `mixture`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use levelset::Seed;
use levelset::internal::Given;
use levelset::mixture::{GaussianMixture, MixtureJob};

use crate::args::Common;
use crate::commands::destination;
use crate::values::share;

#[derive(Args)]
#[command(group = ArgGroup::new("mixture").required(true), allow_negative_numbers = true)]
pub struct Mixture {
    /// The points: a table or an array
    data: PathBuf,
    /// Fit this many spherical Gaussians
    #[arg(short, long = "n-components", value_name = "K", group = "mixture")]
    k: Option<usize>,
    /// Take the mixture from a table with the columns weight, sigma and the mean's coordinates
    #[arg(long, value_name = "FILE", group = "mixture", conflicts_with_all = ["fit_share", "n_init", "max_iterations"])]
    parameters: Option<PathBuf>,
    /// Assume that the data's distribution is within this total variation of the mixture, such as 0.02
    #[arg(long, value_name = "T", value_parser = share)]
    tv: f64,
    /// Write labels.csv, components.csv, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Give each column mean 0 and variance 1 first; the parameters are then in those units
    #[arg(long)]
    standardize: bool,
    /// Cover other mixtures with weights down to this [default: the mixture's least]
    #[arg(long, value_name = "W", value_parser = share)]
    min_weight: Option<f64>,
    /// Cover other mixtures whose means are down to this many sums of sigmas apart [default: the mixture's]
    #[arg(long, value_name = "C")]
    separation: Option<f64>,
    /// Also give the distance in parameters and the total variation to the mixture in this table
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// The share of the rows that are fitted; the rest test the assumption [default: 0.8]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    fit_share: Option<f64>,
    /// The confidence with which the assumption is tested [default: 0.95]
    #[arg(long, value_name = "P", value_parser = share)]
    confidence: Option<f64>,
    /// Starts of the fit [default: 5]
    #[arg(long, value_name = "N", help_heading = "Tuning")]
    n_init: Option<usize>,
    /// Iterations of each start [default: 500]
    #[arg(long, value_name = "N", help_heading = "Tuning")]
    max_iterations: Option<usize>,
}

impl Mixture {
    pub fn job(&self, common: &Common) -> MixtureJob {
        let seed = Seed::new(common.seed);
        let fit = |k: usize| {
            GaussianMixture::new(k)
                .given(self.n_init, GaussianMixture::with_n_init)
                .given(self.max_iterations, GaussianMixture::with_max_iterations)
                .with_seed(seed)
        };
        MixtureJob::new(&self.data, self.tv)
            .given(self.k.map(fit), MixtureJob::with_fit)
            .given(self.parameters.as_ref(), MixtureJob::with_parameters)
            .given(self.compare.as_ref(), MixtureJob::with_compare)
            .given(self.min_weight, MixtureJob::with_min_weight)
            .given(self.separation, MixtureJob::with_separation)
            .given(self.fit_share, MixtureJob::with_fit_share)
            .given(self.confidence, MixtureJob::with_confidence)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
            .with_standardize(self.standardize)
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_seed(seed)
    }
}
