//! The report of a certified clustering.

use levelset_core::{Context, Message, Result, Setting, Stop, message};
use levelset_report::{
    Block, Cell, Document, Figure, Histogram, Look, Paragraph, Table, Words, fixed, rounded_down,
    rounded_up,
};
use levelset_validate::analysis::{ClusterFindings, Criterion, OneK};
use levelset_validate::certificate::{Tier, TierResult};

use super::CertifyResult;
use super::picture::{CLUSTER, Features, Picture};
use super::remarks::{STABLE, index, reading};
use super::summary::Terms;
use crate::guarantee::{numbers, upper_bound};
use crate::job::clusters::{SET_APART, listed};
use crate::job::summary::{Summarized, applicable, aside, counted, only_if, stored_name};
use crate::job::{Page, Shown, terms};

const RATIOS: [&str; 2] = [
    "distance to own centre, over the least distance between centres",
    "distance to the next centre, over that to its own",
];

/// The page of `levelset certify`, for what a [`ClusterAnalysis`](levelset_validate::analysis::ClusterAnalysis) found
/// under any `criterion`. `name` is that of the data. `docs/extending.md` has an example.
///
/// # Errors
/// If the `findings` are about another kind or number of items than the criterion's.
pub fn report(
    name: &str,
    criterion: &dyn Criterion,
    findings: &ClusterFindings,
    cx: &Context,
) -> Result<Document> {
    let names = numbers(findings.labelled.partition.n_clusters());
    let result = CertifyResult::new(findings, &Terms::of(criterion, false), names, cx);
    let shown = Shown::default();
    let picture =
        Picture::new(&result, criterion.items(), findings, Features::default(), &shown, cx)?;
    // The command knows only its own losses, and this certificate is in no file.
    Ok(result.page(name, picture, &shown, "Certificate::verify"))
}

/// ε on a track from 0 to 0.5, with a line at `share`.
fn bar(epsilon: Option<f64>, share: Option<f64>) -> Cell {
    Cell::bar(epsilon.map(|epsilon| 2.0 * epsilon), share.map(|share| 2.0 * share))
}

impl CertifyResult {
    fn page_verdict(&self, verifier: &str) -> Vec<Block> {
        let scope = "A certificate is about these features and this loss: other features can have another unique \
                     optimum. Anyone with the data can repeat the proof with ";
        let scope = Words::from(scope).and(Look::Code.of(verifier)).and(".");
        [Paragraph::Headline.of(self.headline())]
            .into_iter()
            .chain(self.findings())
            .chain([aside(scope)])
            .collect()
    }

    fn next_steps(&self) -> Vec<Message> {
        let holds = self.claims.bound.epsilon.is_some() && !self.is_weak();
        let is_given = self.inputs.labels.is_some();
        let has_rings = self.movable.is_some_and(|count| count > 0 && count < self.rows);
        let compare = || {
            only_if(
                !is_given,
                message![
                    " To compare numbers of clusters, give ",
                    Setting::new("n_clusters"),
                    " a range."
                ]
                .offered(),
            )
        };
        applicable([
            (
                self.indistinct.is_some(),
                message!["Do not report the two clusters that are named above as separate groups without other evidence.", compare()],
            ),
            (holds && self.indistinct.is_none(), "Quote the sentence above with your clusters.".into()),
            (has_rings, "Treat the ringed rows as undecided. Every other row keeps its cluster.".into()),
            (
                holds && self.slack == 0.0,
                message!["To learn whether slightly worse clusterings agree too, run again with ", Setting::new("slack").at("1%"), "."].offered(),
            ),
            (
                !holds,
                message!["Rely only on the clusters that the table below calls stable, or for which it has a proved figure.", only_if(self.indistinct.is_none(), compare())],
            ),
            (
                self.better.is_some() && !is_given,
                "A clustering with a lower loss was found. Prefer it: it is in better-labels.csv.".into(),
            ),
            (
                self.rival.is_some() || self.better.is_some(),
                "Select the crossed rows to see where another clustering, at least as good by this loss, disagrees.".into(),
            ),
        ])
    }

    fn clusters(&self, set_apart: &[Words]) -> Block {
        let (has_claims, resamples) = (!self.claims.clusters.is_empty(), self.resampling_method());
        let headings = applicable([
            (true, "Cluster"),
            (true, "Size"),
            (true, "Share"),
            (has_claims, "Jaccard, proved"),
            (resamples.is_some(), "Stability"),
            (resamples.is_some(), "0 to 1"),
            (!set_apart.is_empty(), "Set apart by"),
        ]);
        let (order, selections) = listed(CLUSTER, &self.cluster_names);
        let rows = order.into_iter().map(|k| {
            let mut cells: Vec<Cell> = vec![
                Words::of_group(k, &self.cluster_names[k]).into(),
                self.sizes[k].to_string().into(),
                fixed(self.shares[k], 3).into(),
            ];
            let claim = self.claims.clusters.iter().find(|claim| claim.cluster == k);
            let proved = claim.map_or("not proved".to_owned(), |claim| {
                format!("≥ {}", rounded_down(claim.jaccard))
            });
            cells.extend(has_claims.then(|| proved.into()));
            if let Some(own) = self.stability.get(k) {
                let look = if own.jaccard < STABLE { Look::Failing } else { Look::Plain };
                cells.push(
                    look.of(format!("{} {}", index(own.jaccard), reading(own.jaccard))).into(),
                );
                cells.push(Cell::bar(Some(own.jaccard), Some(STABLE)));
            }
            cells.extend(set_apart.get(k).cloned().map(Cell::from));
            cells
        });
        let words = [0].into_iter().chain(3 + usize::from(has_claims)..headings.len());
        let table = Table::new(headings, rows).with_word_columns(words).selecting(selections);
        let method = resamples.map(|method| {
            format!("Stability is no proof. It is the mean Jaccard index in {method}.")
        });
        let guides = method.into_iter().chain((!set_apart.is_empty()).then(|| SET_APART.into()));
        Block::section("The clusters", [table.into()].into_iter().chain(guides.map(aside)))
    }

    fn against_k(&self, tried: &[OneK]) -> Block {
        let rows = tried.iter().map(|one| {
            let badge = |holds: bool, name| Look::Good.of(if holds { name } else { "" });
            let badges = badge(one.stable, "stable")
                .and(" ")
                .and(badge(one.distinct == Some(true), "distinct"));
            let [k, gap, epsilon, share] = [
                one.k.to_string(),
                upper_bound(one.gap),
                upper_bound(one.epsilon),
                fixed(one.p_min, 3),
            ]
            .map(Cell::from);
            [k, gap, epsilon, bar(one.epsilon, Some(one.p_min)), share, badges.into()]
        });
        let table = Table::new(["K", "Gap", "ε", "0 to 0.5", "Smallest cluster", ""], rows);
        let kept =
            only_if(self.claims.kept.is_some(), " These figures are for the kept rows alone.");
        let guide = format!(
            "K is stable when ε is below the smallest cluster's share, which the line marks, and distinct when each \
             pair of neighbouring clusters stands out from a single cluster. The largest K that is both is suggested. \
             The comparison allows rivals some slack: 5% of the loss, unless one was given.{kept} Each ε is proved, \
             but the choice among them is a heuristic."
        );
        Block::section(
            "ε against the number of clusters",
            [table.with_word_columns([3, 5]).into(), aside(guide)],
        )
    }

    fn against_slack(&self) -> Vec<Block> {
        if self.by_slack.iter().all(|point| point.epsilon.is_none()) {
            return vec![aside("This proof gives no guarantee at any slack.")];
        }
        let rows = self.by_slack.iter().map(|point| {
            let slack = fixed(100.0 * point.share, 1) + "%";
            [slack.into(), upper_bound(point.epsilon).into(), bar(point.epsilon, None)]
        });
        let kept = if self.claims.kept.is_some() { ", for the rows that were kept" } else { "" };
        let guide = message![
            "These come from one proof{kept}.",
            message![" A run with ", Setting::new("slack"), " at that value may prove more."]
                .offered()
        ];
        vec![
            Table::new(["Slack", "ε", "0 to 0.5"], rows).with_word_columns([2]).into(),
            aside(guide),
        ]
    }

    fn proof(&self) -> [Block; 2] {
        let row = |tier: &TierResult| {
            let name =
                if tier.tier == Tier::Sdp { "SDP".to_owned() } else { stored_name(tier.tier) };
            let iteration = tier.stop.zip(tier.iterations).map(|(stop, steps)| {
                let ending = if stop == Stop::Converged { "converged in" } else { "stopped after" };
                format!("{ending} {}", counted(steps, "step"))
            });
            [
                name,
                rounded_up(tier.gap),
                upper_bound(tier.epsilon),
                upper_bound(tier.refined_epsilon),
                iteration.unwrap_or_default(),
            ]
        };
        let table = Table::new(
            ["Tier", "Gap", "ε from the gap", "ε refined", "Iteration"],
            self.tiers.iter().map(row),
        );
        let guide = String::from_iter(self.published_rule().map(|(epsilon, holds)| {
            let reading = match holds {
                true => "is its ε",
                false => "is not below the smallest share, so that rule alone would give no guarantee",
            };
            format!("The published rule, the gap times the largest cluster's share, comes to {epsilon}, which {reading}.")
        }));
        [table.with_word_columns([0, 4]).into(), aside(guide)]
    }

    /// `name` is that of the data, and `verifier` is what repeats the proof.
    pub(super) fn page(
        &self,
        name: &str,
        picture: Picture,
        shown: &Shown,
        verifier: &str,
    ) -> Document {
        let Picture { cloud, set_apart, ratios } = picture;
        let histograms = ratios.into_iter().flatten().zip(RATIOS);
        let histograms =
            histograms.map(|(values, title)| Histogram { title: title.into(), values });
        let mut body =
            Vec::from_iter(self.choice_of_k.as_ref().map(|choice| self.against_k(&choice.tried)));
        body.extend([
            Block::section("ε against slack", self.against_slack()),
            Block::section("Separation", [Figure::Histograms(histograms.collect())]),
            Block::section("How it was proved", self.proof()),
        ]);
        let page = Page {
            title: format!("Certificate for {name}"),
            subtitle: format!("{} {} in {} clusters.", self.rows, self.items(), self.k),
            picture: vec![cloud.into()],
            next: [self.next_steps(), vec![shown.advice(true)]].concat(),
            key: Some(self.clusters(&set_apart)),
            body,
            terms: terms::CLUSTERINGS.into(),
        };
        page.around(Document { verdict: self.page_verdict(verifier), ..self.summary() })
    }
}
