//! The arguments of `mixture`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use levelset::Seed;
use levelset::internal::Given;
use levelset::mixture::{GaussianMixture, MixtureJob};

use crate::args::Common;
use crate::certify::share;
use crate::commands::destination;

#[derive(Args)]
#[command(group = ArgGroup::new("mixture").required(true), allow_negative_numbers = true)]
pub struct Mixture {
    /// The points: CSV, TSV, .npy or .npz
    data: PathBuf,
    /// Fit this many spherical Gaussians
    #[arg(short, long = "n-components", value_name = "K", group = "mixture")]
    k: Option<usize>,
    /// Take the mixture from a table with the columns weight, sigma and the mean's coordinates
    #[arg(long, value_name = "FILE", group = "mixture", conflicts_with_all = ["holdout", "n_init", "max_iterations"])]
    parameters: Option<PathBuf>,
    /// Assume that the data's law is within this total variation of the mixture
    #[arg(long, value_name = "T", value_parser = share)]
    tv: f64,
    /// Write labels.csv, components.csv, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Cover other mixtures with weights down to this [default: the mixture's least]
    #[arg(long, value_name = "W", value_parser = share)]
    min_weight: Option<f64>,
    /// Cover other mixtures with a separation down to this [default: the mixture's]
    #[arg(long, value_name = "C")]
    separation: Option<f64>,
    /// Also give d_param and the total variation to the mixture in this table
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// The share of the rows kept from the fit, to test the assumption on [default: 0.2]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    holdout: Option<f64>,
    /// The confidence of that test [default: 0.95]
    #[arg(long, value_name = "P", value_parser = share)]
    confidence: Option<f64>,
    /// Starts of the fit [default: 5]
    #[arg(long, value_name = "N", help_heading = "Tuning")]
    n_init: Option<usize>,
    /// Its iterations [default: 500]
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
            .given(self.compare.as_ref(), MixtureJob::with_comparison)
            .given(self.min_weight, MixtureJob::with_min_weight)
            .given(self.separation, MixtureJob::with_separation)
            .given(self.holdout, MixtureJob::with_holdout)
            .given(self.confidence, MixtureJob::with_confidence)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_seed(seed)
    }
}
