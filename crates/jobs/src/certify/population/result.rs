//! The result for a population: its `result.json`, its summary and its page.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result, message};
use levelset_io::Dataset;
use levelset_report::{Document, rounded_up};
use levelset_validate::certificate::{Certifier, TierResult};
use levelset_validate::population::{
    PopulationClaims, PopulationTest, PopulationTested, refuted_independence,
};
use serde::{Deserialize, Serialize};

use super::{PopulationJob, stored};
use crate::DominantColumn;
use crate::certify::Table;
use crate::format::{Format, Stamp};
use crate::guarantee::{Verdict, groups_table, numbers, table, upper_bound};
use crate::job::clusters::Clusters;
use crate::job::summary::Summarized;
use crate::job::{Drawn, Page, Shown, column_names, features_sentence, terms};
use crate::runner::file_name;

const FORMAT: Format = Format {
    name: "levelset-population-result",
    version: 1,
    description: "the result.json of levelset certify --population",
};

/// Everything that a [`PopulationJob`] found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PopulationResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// What is shown, at the stated confidence.
    #[serde(flatten)]
    pub claims: PopulationClaims,
    /// A sample never proves centres optimal for a population. Every `certify` result has this key.
    optimal: bool,
    /// The claim in words.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// How much larger the population loss of other centres may be.
    pub slack: f64,
    /// All the rows, fitted and tested.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The number of centres.
    pub k: usize,
    /// The rows nearest to each centre.
    pub sizes: Vec<usize>,
    /// The talk's Ψ(n, δ/2), for all the rows. It is for comparison, and enters no claim.
    pub uniform_deviation: f64,
    /// Each tier that ran on the tested rows.
    pub tiers: Vec<TierResult>,
    /// The time limit or Ctrl-C cut the search short. The claims hold all the same.
    pub stopped_early: bool,
    /// The test's settings, which state its assumptions.
    pub test: PopulationTest,
    /// The settings of the search for a certificate.
    pub settings: Certifier,
    /// The backend used.
    pub backend: String,
    data: String,
    features: Option<Vec<String>>,
    /// The feature that holds nearly all the variance, if one does.
    #[serde(default)]
    pub dominant_column: Option<DominantColumn>,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

impl PopulationResult {
    pub(super) fn new(
        job: &PopulationJob,
        Table { data, features, scope }: &Table,
        found: &PopulationTested,
        cx: &Context,
    ) -> Self {
        let (test, claims, certificate) = (&job.test, &found.claims, &found.certificate);
        let (rows, mut sizes) = (data.values.nrows(), vec![0; test.n_clusters]);
        certificate.labels().iter().for_each(|&label| sizes[label as usize] += 1);
        let psi = test.uniform_deviation(rows, (1.0 - test.confidence) / 2.0);
        let mut remarks = vec![format!(
            "The centres were fitted on {} rows. On the other {} their mean loss is {}.",
            rows - claims.tested_rows,
            claims.tested_rows,
            rounded_up(claims.loss)
        )];
        let own =
            claims.epsilon.and(claims.sample.as_ref()).and_then(|sample| sample.bound.epsilon);
        remarks.extend(own.map(|own| {
            format!(
                "Those rows are stable to within {} up to a mean loss of about {}, and sampling adds {}.",
                rounded_up(own),
                rounded_up(claims.level),
                rounded_up(claims.sampling)
            )
        }));
        remarks.extend(claims.sample.is_some().then(|| {
            format!(
                "For information only: a proof by uniform convergence has Ψ = {}, and would need \
                 stability up to a mean loss of {}.",
                rounded_up(psi),
                rounded_up(claims.loss + certificate.slack() + 2.0 * psi)
            )
        }));
        remarks.extend(
            found
                .stopped_early
                .then(|| "The search was stopped early, and more time may prove more.".to_owned()),
        );
        let dominant_column = DominantColumn::of(data.values.view().into(), features);
        let is_refuted =
            found.claims.sample.is_none() && refuted_independence(data.values.view()).is_some();
        let refuted =
            is_refuted.then(|| "The rows are correlated, and not independent draws.".to_owned());
        let mut reason = found.reason.clone();
        reason.iter_mut().for_each(|words| words.renumber(&|place| scope.rows.in_file(place)));
        let proved = claims.epsilon.map(|epsilon| stored::statement(epsilon, certificate).into());
        let finding = proved.or(reason.clone()).unwrap_or_default();
        Self {
            stamp: FORMAT.stamp(),
            claims: claims.clone(),
            optimal: false,
            verdict: Verdict {
                statement: message![finding, scope.caveat(), " ", features_sentence(features)],
                doubts: refuted
                    .into_iter()
                    .chain(dominant_column.as_ref().map(DominantColumn::sentence))
                    .collect(),
                reason,
                assumptions: stored::assumptions(certificate.test(), scope),
                remarks: remarks.into_iter().map(Message::from).collect(),
                notes: data
                    .notes
                    .iter()
                    .map(Message::from)
                    .chain(found.notes.iter().map(Message::from))
                    .collect(),
            },
            slack: certificate.slack(),
            rows,
            dropped_rows: scope.dropped_rows(),
            k: test.n_clusters,
            sizes,
            uniform_deviation: psi,
            tiers: found.tiers.clone(),
            stopped_early: found.stopped_early,
            test: test.clone(),
            settings: job.settings.clone(),
            backend: cx.backend().name().to_owned(),
            data: job.data.display().to_string(),
            features: Some(features.clone()),
            dominant_column,
            files: Vec::new(),
        }
    }

    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }

    fn badge(&self) -> Option<String> {
        let badge = |epsilon| {
            format!(
                "ε = {} in the population, at confidence {}",
                rounded_up(epsilon),
                self.test.confidence
            )
        };
        self.claims.epsilon.map(badge)
    }

    pub(super) fn page(
        &self,
        path: &Path,
        data: &Dataset,
        shown: &Shown,
        found: &PopulationTested,
        cx: &Context,
    ) -> Result<Document> {
        let (x, labels, names) = (data.values.view(), found.certificate.labels(), numbers(self.k));
        let drawn = Drawn::new(x.nrows(), &[]);
        let clusters = Clusters::new(
            x,
            column_names(data.names.as_deref(), x.ncols()),
            labels,
            self.k,
            &drawn,
        );
        let mut cloud = clusters.cloud(clusters.features(), cx)?;
        cloud.colours = vec![
            drawn.groups("cluster", &names, |row| labels[row]),
            drawn.groups("part", &["fitted", "tested"].map(String::from), |row| {
                found.tested[row].into()
            }),
        ];
        let bound = self.claims.sample.as_ref().map(|sample| &sample.bound);
        let steps = [
            ("Mean loss of the fitted centres on the tested rows", Some(self.claims.loss)),
            ("Level up to which those rows must be stable", Some(self.claims.level)),
            ("Their gap at that level, which must be below 1", bound.and_then(|bound| bound.gap)),
            ("Their ε", bound.and_then(|bound| bound.epsilon)),
            ("Added for sampling", Some(self.claims.sampling)),
            ("ε in the population", self.claims.epsilon),
        ];
        let steps = steps.map(|(name, value)| [name.to_owned(), upper_bound(value)]);
        let figures = |k: usize| {
            [self.sizes[k].to_string(), format!("{:.3}", self.sizes[k] as f64 / self.rows as f64)]
        };
        let step = match self.badge() {
            Some(_) => {
                "Check the assumptions below, above all that the rows were drawn independently. Then quote the sentence above."
            }
            None => {
                "More rows help, and so does a smaller ball, if it is known to hold the population. These rows alone may still be certified."
            }
        };
        let page = Page {
            title: format!("Population test for {}", file_name(path)),
            subtitle: format!(
                "{} points and {} centres, by the split-sample test.",
                self.rows, self.k
            ),
            picture: vec![shown.explorer(&drawn, cloud).into()],
            next: vec![step.into(), shown.advice(true)],
            key: Some(groups_table(
                "Cluster",
                &names,
                (["Rows", "Share"], figures),
                Some(&clusters),
            )),
            body: vec![table("How it was tested", ["Step", "Value"], steps)],
            terms: terms::CLUSTERINGS.into(),
        };
        Ok(page.around(self.verdict.on_page(self.badge())))
    }
}

impl Summarized for PopulationResult {
    fn summary(&self) -> Document {
        self.verdict.summary(self.badge(), Vec::new())
    }
}
