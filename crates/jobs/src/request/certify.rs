//! The options of `certify`, which choose among its three jobs.

use clap::{Args, ValueEnum};
use levelset_core::{Error, Result, Setting, message};
use levelset_validate::certificate::Certifier;
use levelset_validate::network::{NetworkCertifier, NetworkModel};
use levelset_validate::population::PopulationTest;

use super::values::{Slack, share, slack};
use crate::certify::{CertifyJob, NetworkJob, PopulationJob};
use crate::job::{refuse, require};
use crate::runner::AnyJob;

/// `certify`: of a loss, of a model of a graph, or of a population.
#[derive(Debug, Args)]
pub struct CertifyRequest {
    #[command(flatten)]
    job: CertifyJob,
    /// Also covers clusterings that are this much worse: in units of the loss, or a share of it such as 1%.
    #[arg(long, value_name = "A", default_value = "0", value_parser = slack)]
    slack: Slack,
    /// The graph's loss. By default it is the Normalized Cut.
    #[arg(long)]
    criterion: Option<GraphLoss>,
    /// The correction for degrees, when a block model or a preference frame is fitted to the weights.
    #[arg(long, alias = "plain", default_value_t = true)]
    degree_correction: bool,
    /// In correlation clustering, a pair attracts by its weight less this. By default it is the mean weight.
    #[arg(long, value_name = "W")]
    threshold: Option<f64>,
    /// Gigabytes for the SDP, which takes 14 n² bytes.
    #[arg(long, value_name = "GB", default_value_t = Certifier::default().memory_limit / GIGABYTE, help_heading = "Tuning")]
    memory_limit: f64,
    #[command(flatten)]
    sampling: Sampling,
}

const GIGABYTE: f64 = 1e9;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum GraphLoss {
    /// The Normalized Cut.
    Ncut,
    /// The misfit of a stochastic block model.
    BlockModel,
    /// The distance to a graph whose leading eigenvectors are the clusters.
    PreferenceFrame,
    /// Correlation clustering: the weight of the disagreements.
    Correlation,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "The population")]
struct Sampling {
    /// Makes the claim about the population that the rows were drawn from, independently.
    #[arg(long)]
    population: bool,
    /// The radius of a ball that is known to hold the whole population, and not merely the sample.
    #[arg(long, value_name = "R")]
    radius: Option<f64>,
    /// The centre of that ball. By default it is the origin.
    #[arg(
        long,
        alias = "center",
        value_name = "X,Y,Z",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    centre: Vec<f64>,
    /// The confidence P of the claim; a false one is made with probability at most 1 − P. By default 0.95.
    #[arg(long, value_name = "P", value_parser = share)]
    confidence: Option<f64>,
    /// The share of the rows that are fitted; the rest test the fit. By default 0.2.
    #[arg(long, value_name = "SHARE", value_parser = share)]
    fit_share: Option<f64>,
}

impl CertifyRequest {
    /// The job that certifies a loss.
    pub fn of_a_loss(&self) -> &CertifyJob {
        &self.job
    }

    fn model(&self) -> Option<NetworkModel> {
        match self.criterion? {
            GraphLoss::BlockModel => Some(NetworkModel::BlockModel),
            GraphLoss::PreferenceFrame => Some(NetworkModel::PreferenceFrame),
            GraphLoss::Ncut | GraphLoss::Correlation => None,
        }
    }

    fn check(&self) -> Result<()> {
        let (job, clustering, sampling) = (&self.job, &self.job.clustering, &self.sampling);
        let criterion = |value: &str| Setting::new("criterion").at(value);
        let needs = [
            (
                self.criterion.is_some() && !job.graph,
                Setting::new("criterion"),
                Setting::new("graph").into(),
            ),
            (
                !self.degree_correction && self.model().is_none(),
                Setting::new("degree_correction").off(),
                message![criterion("block-model"), " or preference-frame"],
            ),
            (
                self.threshold.is_some() && self.criterion != Some(GraphLoss::Correlation),
                Setting::new("threshold"),
                criterion("correlation").into(),
            ),
        ];
        if let Some((_, given, needed)) = needs.into_iter().find(|rule| rule.0) {
            return Err(Error::input(message![given, " needs ", needed]));
        }
        let for_a_sample_of_points = [
            ("weights", job.weights.is_some()),
            ("remove_outliers", clustering.remove_outliers != 0.0),
            ("remove_inliers", clustering.remove_inliers != 0.0),
            ("p_min", clustering.p_min.is_some()),
            ("n_init", clustering.n_init.is_some()),
        ];
        let for_a_sample_of_points =
            [&job.preparation.given()[..], &job.trajectory.given(), &for_a_sample_of_points]
                .concat();
        let for_a_loss = [
            ("n_resamples", job.resampling.n_resamples.is_some()),
            ("resolution", job.resampling.resolution.is_some()),
        ];
        if sampling.population {
            let others = [
                ("labels", job.labels.is_some()),
                ("graph", job.graph),
                ("regularize", clustering.regularize),
            ];
            return refuse(
                Setting::new("population"),
                &[&others[..], &for_a_sample_of_points, &for_a_loss].concat(),
            );
        }
        let for_a_population = [
            ("radius", sampling.radius.is_some()),
            ("centre", !sampling.centre.is_empty()),
            ("confidence", sampling.confidence.is_some()),
            ("fit_share", sampling.fit_share.is_some()),
        ];
        require(Setting::new("population"), &for_a_population)?;
        self.model().map_or(Ok(()), |_| {
            refuse("a graph", &for_a_sample_of_points)
                .and_then(|()| refuse("a model of a graph", &for_a_loss))
        })
    }

    pub(super) fn job(mut self) -> Result<Box<dyn AnyJob>> {
        self.check()?;
        let settings = &mut self.job.settings;
        (settings.slack, settings.memory_limit) = (self.slack.units, self.memory_limit * GIGABYTE);
        settings.slack_share += self.slack.share;
        Ok(match (self.model(), self.criterion) {
            _ if self.sampling.population => Box::new(self.sampling.job(self.job)?),
            (Some(model), _) => Box::new(
                network_job(self.job, model).with_degree_correction(self.degree_correction),
            ),
            (None, Some(GraphLoss::Correlation)) => {
                Box::new(self.job.with_correlation(self.threshold))
            }
            (None, _) => Box::new(self.job),
        })
    }
}

fn network_job(job: CertifyJob, model: NetworkModel) -> NetworkJob {
    let CertifyJob {
        data,
        labels,
        n_clusters,
        clustering,
        settings,
        reading,
        coordinates,
        shown,
        destination,
        ..
    } = job;
    let settings = NetworkCertifier::default()
        .with_slack(settings.slack)
        .with_slack_share(settings.slack_share)
        .with_time_limit(settings.time_limit)
        .with_memory_limit(settings.memory_limit)
        .with_seed(settings.seed);
    let regularize = clustering.regularize;
    NetworkJob {
        labels,
        n_clusters,
        regularize,
        settings,
        reading,
        coordinates,
        shown,
        destination,
        ..NetworkJob::new(data, model)
    }
}

impl Sampling {
    fn job(self, job: CertifyJob) -> Result<PopulationJob> {
        let CertifyJob {
            data, n_clusters, settings, reading, coordinates, shown, destination, ..
        } = job;
        let needs = |what| Error::input(message![Setting::new("population"), " needs ", what]);
        let radius = self.radius.ok_or_else(|| needs(Setting::new("radius").into()))?;
        let Some(k) = n_clusters.filter(|range| range.start() == range.end()) else {
            return Err(needs(message![
                "one number of clusters, chosen without a look at the tested rows"
            ]));
        };
        let mut test = PopulationTest::new(*k.start(), radius)
            .with_centre(self.centre)
            .with_seed(settings.seed);
        test.confidence = self.confidence.unwrap_or(test.confidence);
        test.fit_share = self.fit_share.unwrap_or(test.fit_share);
        Ok(PopulationJob { data, test, settings, reading, coordinates, shown, destination })
    }
}
