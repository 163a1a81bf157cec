//! The jobs that prove something of a clustering.

use std::path::PathBuf;

use levelset::certify::{
    Certifier, CertifyJob, NetworkCertifier, NetworkJob, NetworkModel, PopulationJob,
    PopulationTest, VerifyJob,
};
use levelset::internal::Given;
use levelset::mixture::{GaussianMixture, MixtureJob};
use levelset::molecule::TrajectoryOptions;
use levelset::{Context, Destination, Result, Seed};
use serde::Deserialize;

use super::{Inputs, Request, summary};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Certify {
    drop_incomplete: bool,
    data: PathBuf,
    labels: Option<PathBuf>,
    n_clusters: Option<[usize; 2]>,
    columns: Vec<String>,
    n_init: Option<usize>,
    graph: bool,
    correlation: bool,
    threshold: Option<f64>,
    standardize: bool,
    regularize: bool,
    remove_outliers: f64,
    remove_inliers: f64,
    p_min: Option<f64>,
    trajectory: TrajectoryOptions,
    settings: Certifier,
}

impl Request for Certify {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = CertifyJob::new(inputs.get(self.data))
            .with_drop_incomplete(self.drop_incomplete)
            .given(self.labels.map(|name| inputs.get(name)), CertifyJob::with_labels)
            .given(self.n_clusters, |job, [least, most]| job.with_n_clusters(least..=most))
            .with_columns(self.columns)
            .with_trajectory(self.trajectory)
            .given(self.n_init, CertifyJob::with_n_init)
            .with_graph(self.graph)
            .with_standardize(self.standardize)
            .with_regularize(self.regularize)
            .with_remove_outliers(self.remove_outliers)
            .given(self.p_min, CertifyJob::with_p_min)
            .with_remove_inliers(self.remove_inliers)
            .given(self.correlation.then_some(self.threshold), CertifyJob::with_correlation);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    drop_incomplete: bool,
    certificate: PathBuf,
    data: PathBuf,
    labels: Option<PathBuf>,
    columns: Vec<String>,
}

impl Request for Verify {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = VerifyJob::new(inputs.get(self.certificate), inputs.get(self.data))
            .with_drop_incomplete(self.drop_incomplete)
            .given(self.labels.map(|name| inputs.get(name)), VerifyJob::with_labels);
        job.with_columns(self.columns).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    drop_incomplete: bool,
    data: PathBuf,
    labels: Option<PathBuf>,
    n_clusters: Option<[usize; 2]>,
    columns: Option<Vec<String>>,
    preference_frame: bool,
    degree_correction: bool,
    regularize: bool,
    settings: NetworkCertifier,
}

impl Request for Network {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let model = if self.preference_frame {
            NetworkModel::PreferenceFrame
        } else {
            NetworkModel::BlockModel
        };
        let job = NetworkJob::new(inputs.get(self.data), model)
            .given(self.columns, NetworkJob::with_columns)
            .with_drop_incomplete(self.drop_incomplete)
            .given(self.labels.map(|name| inputs.get(name)), NetworkJob::with_labels)
            .given(self.n_clusters, |job, [least, most]| job.with_n_clusters(least..=most))
            .with_degree_correction(self.degree_correction)
            .with_regularize(self.regularize);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Population {
    drop_incomplete: bool,
    data: PathBuf,
    columns: Option<Vec<String>>,
    n_clusters: usize,
    radius: f64,
    centre: Option<Vec<f64>>,
    confidence: Option<f64>,
    fit_share: Option<f64>,
    settings: Certifier,
}

impl Request for Population {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let test = PopulationTest::new(self.n_clusters, self.radius)
            .given(self.centre, PopulationTest::with_centre)
            .given(self.confidence, PopulationTest::with_confidence)
            .given(self.fit_share, PopulationTest::with_fit_share)
            .with_seed(self.settings.seed);
        let job = PopulationJob::new(inputs.get(self.data), test)
            .with_drop_incomplete(self.drop_incomplete)
            .given(self.columns, PopulationJob::with_columns);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mixture {
    drop_incomplete: bool,
    data: PathBuf,
    columns: Vec<String>,
    standardize: bool,
    tv: f64,
    n_components: Option<usize>,
    n_init: Option<usize>,
    max_iterations: Option<usize>,
    parameters: Option<PathBuf>,
    compare: Option<PathBuf>,
    min_weight: Option<f64>,
    separation: Option<f64>,
    fit_share: Option<f64>,
    confidence: Option<f64>,
    seed: Seed,
}

impl Request for Mixture {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let fit = |k: usize| {
            GaussianMixture::new(k)
                .given(self.n_init, GaussianMixture::with_n_init)
                .given(self.max_iterations, GaussianMixture::with_max_iterations)
                .with_seed(self.seed)
        };
        let job = MixtureJob::new(inputs.get(&self.data), self.tv)
            .with_drop_incomplete(self.drop_incomplete)
            .given(self.n_components.map(fit), MixtureJob::with_fit)
            .given(self.parameters.map(|name| inputs.get(name)), MixtureJob::with_parameters)
            .given(self.compare.map(|name| inputs.get(name)), MixtureJob::with_compare)
            .given(self.min_weight, MixtureJob::with_min_weight)
            .given(self.separation, MixtureJob::with_separation)
            .given(self.fit_share, MixtureJob::with_fit_share)
            .given(self.confidence, MixtureJob::with_confidence)
            .with_standardize(self.standardize)
            .with_columns(self.columns);
        job.with_seed(self.seed).with_destination(to).run(cx).map(summary)
    }
}
