//! The result for a network: its `result.json`, its summary and its page.

use std::path::{Path, PathBuf};

use levelset_core::{Context, Message, Result, Setting, message};
use levelset_report::{Block, Cloud, Curve, Document, Figure, rounded_up};
use levelset_validate::analysis::{ChoiceOfK, NetworkFindings};
use levelset_validate::certificate::Claims;
use levelset_validate::network::{NetworkCertified, NetworkCertifier, NetworkModel};
use serde::{Deserialize, Serialize};

use super::{Judge, NetworkJob};
use crate::certify::OtherClustering;
use crate::certify::summary::{comparison, shown, sizes};
use crate::format::{Format, Stamp};
use crate::guarantee::{Verdict, groups_table, table, upper_bound};
use crate::job::summary::Summarized;
use crate::job::{Drawn, Page, Shown, terms};
use crate::runner::file_name;

const FORMAT: Format = Format {
    name: "levelset-network-result",
    version: 1,
    description: "the result.json of levelset certify for a block model or a preference frame",
};

/// Everything that a [`NetworkJob`] found and used. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NetworkResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// What is proved. The loss is the model's misfit.
    #[serde(flatten)]
    pub claims: Claims,
    /// The same in words.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// How much more misfit a rival may have.
    pub slack: f64,
    /// The nodes.
    pub rows: usize,
    /// The rows of the file that were dropped as incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// The nodes that were set aside for having the label −1.
    #[serde(default)]
    pub noise_rows: Vec<usize>,
    /// The number of clusters.
    pub k: usize,
    /// Each cluster's label.
    pub cluster_names: Vec<String>,
    /// Each cluster's nodes.
    pub sizes: Vec<usize>,
    /// Each cluster's share of the volume or, without degree correction, of the nodes.
    pub shares: Vec<f64>,
    /// Estimates of the K + 1 largest magnitudes among the eigenvalues.
    pub eigenvalues: Vec<f64>,
    /// The gap that would follow if those were exact. It proves nothing.
    pub estimated_gap: Option<f64>,
    /// A proved bound on the last of those.
    pub ceiling: Option<f64>,
    /// How that was proved: `inertia` or `polynomial`.
    pub method: Option<String>,
    /// Slacks, each with the ε that the same proof gives there.
    pub by_slack: Vec<[f64; 2]>,
    /// A clustering that fits better than the given one, if one was found.
    pub better: Option<OtherClustering>,
    /// The comparison of numbers of clusters, if there was a range.
    pub choice_of_k: Option<ChoiceOfK>,
    /// The time ran out before the proof was finished.
    pub stopped_early: bool,
    /// The settings used.
    pub settings: NetworkCertifier,
    /// The backend used.
    pub backend: String,
    inputs: Inputs,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Inputs {
    data: String,
    labels: Option<String>,
    #[serde(flatten)]
    judge: Judge,
    regularize: bool,
}

impl NetworkResult {
    pub(super) fn new(
        job: &NetworkJob,
        findings: &NetworkFindings,
        cluster_names: Vec<String>,
        cx: &Context,
    ) -> Self {
        let found = &findings.certified;
        let (certificate, reason) = (&found.certificate, found.reason.as_ref().map(Message::from));
        let statement = job.judge().statement(&certificate.claims().bound, certificate);
        let assumption = "Nothing about how the graph arose. The model is only a measure of fit, and \
                          stable does not mean that it fits well.";
        Self {
            stamp: FORMAT.stamp(),
            claims: certificate.claims().clone(),
            verdict: Verdict {
                statement: statement.map(Message::from).or(reason.clone()).unwrap_or_default(),
                reason,
                assumptions: vec![assumption.to_owned()],
                ..Verdict::default()
            },
            slack: certificate.slack(),
            rows: certificate.labels().len(),
            dropped_rows: Vec::new(),
            noise_rows: Vec::new(),
            k: cluster_names.len(),
            cluster_names,
            sizes: findings.partition.sizes(),
            shares: findings.shares.clone(),
            eigenvalues: found.eigenvalues.clone(),
            estimated_gap: found.estimated_gap,
            ceiling: found.ceiling,
            method: found.method.map(String::from),
            by_slack: found.by_slack.clone(),
            better: findings.better.as_ref().map(OtherClustering::of),
            choice_of_k: findings.choice_of_k.clone(),
            stopped_early: found.stopped_early,
            settings: job.settings.clone(),
            backend: cx.backend().name().to_owned(),
            inputs: Inputs {
                data: job.edges.display().to_string(),
                labels: job.labels.as_ref().map(|path| path.display().to_string()),
                judge: job.judge(),
                regularize: job.regularize,
            },
            files: Vec::new(),
        }
    }

    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }

    pub(super) fn remarks(&self) -> Vec<Message> {
        // Without a guarantee, the clusters need not lead in the nearest matrix that keeps them apart.
        let is_frame = self.inputs.judge.criterion == NetworkModel::PreferenceFrame;
        let at_least =
            if is_frame && self.claims.bound.epsilon.is_none() { "at least " } else { "" };
        let mut remarks = vec![format!(
            "The misfit is {at_least}{}, with clusters of {}.",
            shown(self.claims.loss),
            sizes(&self.sizes)
        )];
        remarks.extend(self.better.map(|better| {
            let (verdict, figure) = match is_frame {
                true => ("Other labels may fit better", "the lower bound on the misfit"),
                false => ("These labels are beaten", "that figure"),
            };
            format!("{verdict}: moving {} lowers {figure} to {}.", better.moved, shown(better.loss))
        }));
        remarks.extend(self.ceiling.zip(self.claims.bound.gap).map(|(ceiling, gap)| {
            format!(
                "Eigenvalue {} has a magnitude of about {}, and the next is proved to be at most {}. The \
                 gap is at most {}; a guarantee needs it below 1.",
                self.k,
                rounded_up(self.eigenvalues[self.k - 1]),
                rounded_up(ceiling),
                rounded_up(gap)
            )
        }));
        let advice = self.claims.bound.epsilon.is_none().then(|| {
            let other = message![", or ", Setting::new("criterion").at("ncut"), ","].offered();
            message![
                "That does not show the clustering to be unstable. Another K",
                other,
                " may give a guarantee."
            ]
        });
        remarks.into_iter().map(Message::from).chain(advice).collect()
    }

    fn badge(&self) -> Option<String> {
        let bound = &self.claims.bound;
        let optimal = if bound.optimal { ", the unique best fit" } else { "" };
        bound.epsilon.map(|epsilon| format!("ε = {}{optimal}", rounded_up(epsilon)))
    }

    pub(super) fn page(
        &self,
        data: &Path,
        found: &NetworkCertified,
        own: &Shown,
    ) -> Result<Document> {
        let (labels, drawn) = (found.certificate.labels(), Drawn::new(self.rows, &[]));
        // With degree correction the first eigenvector is constant, so it goes last.
        let mut order: Vec<usize> = (0..self.k).collect();
        order.rotate_left(usize::from(self.inputs.judge.degree_corrected));
        order.truncate(if self.inputs.judge.degree_corrected { self.k - 1 } else { self.k });
        let axes = order.iter().map(|index| format!("eigenvector {}", index + 1)).collect();
        let coordinates = found
            .coordinates
            .select(ndarray::Axis(0), &drawn.rows)
            .select(ndarray::Axis(1), &order);
        let estimates =
            self.eigenvalues.iter().zip(1..).map(|(&size, rank)| [f64::from(rank), size]);
        let mut spectrum = vec![("estimated", estimates.collect())];
        spectrum.extend(
            self.ceiling.map(|ceiling| ("proved at most", vec![[(self.k + 1) as f64, ceiling]])),
        );
        let of_spectrum = "A guarantee needs a clear drop after the K leading eigenvalues.";
        let of_slack = "From the same proof. Beyond the last point it gives no guarantee.";
        let curves = vec![
            Curve::new(["The eigengap", "rank", "magnitude", of_spectrum], spectrum),
            Curve::new(
                ["ε against slack", "further misfit allowed to a rival", "ε", of_slack],
                [("", self.by_slack.clone())],
            ),
        ];
        let figures = |k: usize| [self.sizes[k].to_string(), format!("{:.3}", self.shares[k])];
        let tried = self.choice_of_k.iter().flat_map(|choice| &choice.tried).map(|one| {
            [
                one.k.to_string(),
                shown(one.loss),
                upper_bound(one.epsilon),
                format!("{:.3}", one.p_min),
                if one.distinct == Some(true) { "yes" } else { "no" }.to_owned(),
            ]
        });
        let colours = vec![drawn.groups("cluster", &self.cluster_names, |node| labels[node])];
        let caption = "The nodes, placed by the graph's leading eigenvectors. Clear clusters are tight and far apart.".into();
        let cloud =
            own.explorer(&drawn, Cloud { axes, coordinates, colours, caption, ..Cloud::default() });
        let step = match self.badge() {
            Some(_) => {
                "Quote the sentence above with your clusters, and with its assumptions below."
                    .into()
            }
            None => message![
                "Look at the eigengap below: the number of eigenvalues before a clear drop is the number of clusters to try. Without ",
                Setting::new("criterion"),
                " you also get each cluster's stability."
            ],
        };
        let headings = ["K", "Misfit", "ε", "Smallest cluster", "Distinct"];
        let page = Page {
            title: format!("Certificate for {}", file_name(data)),
            subtitle: format!(
                "{} nodes in {} clusters, judged by a {}.",
                self.rows,
                self.k,
                self.inputs.judge.name()
            ),
            picture: vec![cloud.into()],
            next: vec![step, own.advice(true)],
            key: Some(groups_table(
                "Cluster",
                &self.cluster_names,
                (["Nodes", "Share"], figures),
                None,
            )),
            body: vec![
                Block::section("What the bound depends on", [Figure::Curves(curves)]),
                table("ε against the number of clusters", headings, tried),
            ],
            terms: terms::CLUSTERINGS.into(),
        };
        Ok(page.around(self.verdict.on_page(self.badge())))
    }
}

impl Summarized for NetworkResult {
    fn summary(&self) -> Document {
        self.verdict.summary(self.badge(), self.choice_of_k.iter().flat_map(comparison).collect())
    }
}
