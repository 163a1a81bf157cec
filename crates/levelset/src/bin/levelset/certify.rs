//! The arguments of `certify`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use levelset::certify::{
    Certifier, CertifyJob, NetworkCertifier, NetworkJob, NetworkModel, PopulationJob,
    PopulationTest,
};
use levelset::internal::Given;
use levelset::{Context, Error, Result, Seed};

use crate::args::Common;
use crate::commands::{Answer, destination, shown};
use crate::values::{choices, range, share};

#[derive(Args)]
#[command(group = ArgGroup::new("clustering").required(true), allow_negative_numbers = true)]
pub struct Certify {
    /// A table, an array, a trajectory, or with --graph the edges source,target[,weight]
    data: PathBuf,
    /// Certify these labels: a file with a label column
    #[arg(long, value_name = "FILE", group = "clustering")]
    labels: Option<PathBuf>,
    /// Cluster the data first: into K clusters, or the most stable of a range such as 2..8
    #[arg(short, long = "n-clusters", value_name = "K", group = "clustering", value_parser = range)]
    k: Option<RangeInclusive<usize>>,
    /// Write labels.csv, certificate.json, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also cover clusterings that are this much worse: in units of the loss, or a share of it such as 1%
    #[arg(long, value_name = "A", default_value = "0", value_parser = slack)]
    slack: (f64, f64),
    /// Stop searching after this many seconds, with a weaker certificate that is still valid
    #[arg(long, value_name = "S")]
    time_limit: Option<f64>,
    /// Divide each column by its standard deviation
    #[arg(long, alias = "standardise")]
    standardize: bool,
    /// The data is an undirected graph
    #[arg(long)]
    graph: bool,
    /// The graph's loss [default: ncut]
    #[arg(long, requires = "graph", ignore_case = true)]
    criterion: Option<Criterion>,
    /// Fit the block model or preference frame to the weights as they are
    #[arg(long, alias = "plain", requires = "criterion")]
    no_degree_correction: bool,
    /// In correlation clustering, a pair attracts by its weight less this [default: the mean weight]
    #[arg(long, value_name = "W", requires = "criterion")]
    threshold: Option<f64>,
    /// Cluster the graph with the mean degree added to every degree
    #[arg(long, alias = "regularise", requires = "graph", conflicts_with = "labels")]
    regularize: bool,
    /// Leave out this share of the points, the farthest from their neighbours
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = share)]
    remove_outliers: f64,
    /// For --remove-outliers: the share of the rows in the smallest real cluster [default: 1/(2K)]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    p_min: Option<f64>,
    /// Leave out this share of the points, the nearest to their centres
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = share)]
    remove_inliers: f64,
    #[command(flatten)]
    trajectory: crate::trajectory::Trajectory,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    population: Population,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Criterion {
    /// The Normalized Cut
    Ncut,
    /// The misfit of a stochastic block model
    BlockModel,
    /// The distance to a graph whose leading eigenvectors are the clusters
    PreferenceFrame,
    /// Correlation clustering: the weight of the disagreements
    Correlation,
}

#[derive(Args)]
#[group(id = "sampling")]
#[command(next_help_heading = "The population")]
struct Population {
    /// Make the claim about the population that the rows were drawn from, independently
    #[arg(
        long,
        requires = "radius",
        conflicts_with_all = ["labels", "graph", "standardize", "remove_outliers", "remove_inliers", "p_min"]
    )]
    population: bool,
    /// The radius of a ball that is known to hold the whole population, and not merely the sample
    #[arg(long, value_name = "R", requires = "population")]
    radius: Option<f64>,
    /// The centre of the ball that holds the population [default: the origin]
    #[arg(
        long,
        alias = "center",
        value_name = "X,Y,Z",
        value_delimiter = ',',
        allow_hyphen_values = true,
        requires = "population"
    )]
    centre: Vec<f64>,
    /// The confidence of the claim; a false one is made with probability at most 1 − P [default: 0.95]
    #[arg(long, value_name = "P", value_parser = share, requires = "population")]
    confidence: Option<f64>,
    /// The share of the rows that are fitted; the rest test the fit [default: 0.2]
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "population")]
    fit_share: Option<f64>,
}

#[derive(Args)]
#[group(id = "search")]
#[command(next_help_heading = "Tuning")]
struct Tuning {
    /// The most expensive bound to try
    #[arg(long, ignore_case = true, default_value = "sdp")]
    max_tier: Tier,
    /// Do not refine by margins; every tier then runs to its end
    #[arg(long)]
    no_refine: bool,
    /// Without a guarantee, do not bound single clusters or the optimal loss
    #[arg(long)]
    no_fallbacks: bool,
    /// Gigabytes for the SDP, which takes 12 n² bytes [default: 2]
    #[arg(long, value_name = "GB")]
    memory_limit: Option<f64>,
    /// The SDP's primal-dual gap [default: 0.0001]
    #[arg(long)]
    tolerance: Option<f64>,
    /// The SDP's iterations [default: 2000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// The least number of starts of k-means [default: 10]
    #[arg(long, value_name = "N", conflicts_with_all = ["labels", "graph", "population"])]
    n_init: Option<usize>,
}

/// In units of the loss, and as a share of it.
fn slack(text: &str) -> Result<(f64, f64), String> {
    share(text).map(|value| if text.ends_with('%') { (0.0, value) } else { (value, 0.0) })
}

impl Certify {
    pub fn run(&self, common: &Common, cx: &Context) -> Result<Answer> {
        let model = match self.criterion {
            Some(Criterion::BlockModel) => Some(NetworkModel::BlockModel),
            Some(Criterion::PreferenceFrame) => Some(NetworkModel::PreferenceFrame),
            _ => None,
        };
        if self.no_degree_correction && model.is_none() {
            return Err(Error::input(
                "--no-degree-correction needs --criterion block-model or preference-frame",
            ));
        }
        if self.threshold.is_some() && self.criterion != Some(Criterion::Correlation) {
            return Err(Error::input("--threshold needs --criterion correlation"));
        }
        let reads_frames = model.is_none() && !self.population.population;
        if !reads_frames && self.trajectory.options() != Default::default() {
            return Err(Error::input(
                "the options for trajectories apply to neither a graph nor --population; leave them out",
            ));
        }
        match (model, self.population.radius) {
            (Some(model), _) => shown(&self.network_job(model, common)?.run(cx)?, common),
            (_, Some(radius)) => shown(&self.population_job(radius, common)?.run(cx)?, common),
            _ => shown(&self.job(common).run(cx)?, common),
        }
    }

    fn network_job(&self, model: NetworkModel, common: &Common) -> Result<NetworkJob> {
        let removes = self.remove_outliers != 0.0 || self.remove_inliers != 0.0;
        if self.standardize || removes {
            return Err(Error::input(
                "a graph has no columns to standardise, and no points to remove; leave those options out",
            ));
        }
        let Certifier { slack, slack_share, time_limit, memory_limit, seed, .. } =
            self.settings(common);
        let settings = NetworkCertifier::default()
            .with_slack(slack)
            .with_slack_share(slack_share)
            .with_time_limit(time_limit)
            .with_memory_limit(memory_limit)
            .with_seed(seed);
        Ok(NetworkJob::new(&self.data, model)
            .with_columns(common.columns.clone())
            .given(self.labels.as_ref(), NetworkJob::with_labels)
            .given(self.k.clone(), NetworkJob::with_n_clusters)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
            .with_drop_incomplete(common.drop_incomplete)
            .with_degree_correction(!self.no_degree_correction)
            .with_regularize(self.regularize)
            .with_settings(settings))
    }

    fn population_job(&self, radius: f64, common: &Common) -> Result<PopulationJob> {
        let Some(k) = self.k.as_ref().filter(|k| k.start() == k.end()) else {
            return Err(Error::input(
                "--population needs one number of clusters, chosen without a look at the tested rows",
            ));
        };
        let test = PopulationTest::new(*k.start(), radius)
            .given(self.population.confidence, PopulationTest::with_confidence)
            .given(self.population.fit_share, PopulationTest::with_fit_share)
            .with_centre(self.population.centre.clone())
            .with_seed(Seed::new(common.seed));
        Ok(PopulationJob::new(&self.data, test)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_settings(self.settings(common)))
    }

    fn settings(&self, common: &Common) -> Certifier {
        Certifier::default()
            .with_slack(self.slack.0)
            .with_slack_share(self.slack.1)
            .with_time_limit(self.time_limit)
            .with_max_tier(self.tuning.max_tier.into())
            .with_refine(!self.tuning.no_refine)
            .with_fallbacks(!self.tuning.no_fallbacks)
            .given(
                self.tuning.memory_limit.map(|gigabytes| gigabytes * 1e9),
                Certifier::with_memory_limit,
            )
            .given(self.tuning.tolerance, Certifier::with_tolerance)
            .given(self.tuning.max_iterations, Certifier::with_max_iterations)
            .with_seed(Seed::new(common.seed))
    }

    fn job(&self, common: &Common) -> CertifyJob {
        let threshold = (self.criterion == Some(Criterion::Correlation)).then_some(self.threshold);
        CertifyJob::new(&self.data)
            .given(self.labels.as_ref(), CertifyJob::with_labels)
            .given(self.k.clone(), CertifyJob::with_n_clusters)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
            .with_graph(self.graph)
            .with_standardize(self.standardize)
            .with_trajectory(self.trajectory.options())
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_regularize(self.regularize)
            .given(self.tuning.n_init, CertifyJob::with_n_init)
            .with_remove_outliers(self.remove_outliers)
            .given(self.p_min, CertifyJob::with_p_min)
            .with_remove_inliers(self.remove_inliers)
            .given(threshold, CertifyJob::with_correlation)
            .with_settings(self.settings(common))
    }
}

choices!(Tier => levelset::certify::Tier {
    /// From eigenvalues alone
    Spectral,
    /// Tighter, and linear in the rows; for points only
    Affine,
    /// The full semidefinite program, in n² memory
    Sdp,
});
