//! The report of a certified clustering.

use levelset_core::{Context, Result, Setting, Stop, message};
use levelset_report::{
    Block, Cell, Document, Dot, Figure, Groups, Histogram, Look, Paragraph, Table, Words, fixed,
    rounded_down, rounded_up,
};
use levelset_validate::analysis::{ClusterFindings, Criterion, OneK};
use levelset_validate::certificate::{Tier, TierResult};

use super::CertifyResult;
use super::picture::Picture;
use super::remarks::STABLE;
use super::summary::Terms;
use crate::guarantee::{TABLE_ROWS, numbers, upper_bound};
use crate::job::Rows;
use crate::job::summary::{Summarized, applicable, aside, counted, only_if, page, stored_name};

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
    let picture = Picture::new(criterion.items(), findings, cx)?;
    let names = numbers(findings.labelled.partition.n_clusters());
    let result = CertifyResult::new(findings, &Terms::of(criterion, false), names, cx);
    // The command knows only its own losses, and this certificate is in no file.
    Ok(result.document(name, &picture, &|row| row, "Certificate::verify"))
}

/// ε on a track from 0 to 0.5, with a line at `share`.
fn bar(epsilon: Option<f64>, share: Option<f64>) -> Cell {
    Cell::bar(epsilon.map(|epsilon| 2.0 * epsilon), share.map(|share| 2.0 * share))
}

impl CertifyResult {
    fn page_verdict(&self, verifier: &str) -> Vec<Block> {
        let doubts = [self.doubts(), self.what_holds(), self.limits()].concat();
        // A guarantee is no good news if two clusters do not stand out from a single one.
        let look = if self.is_weak() || (self.indistinct.is_some() && !self.is_of_graph()) {
            Look::Bad
        } else {
            Look::Good
        };
        let badge = match self.claims.bound.epsilon {
            _ if self.claims.bound.optimal => look.of("proved optimal"),
            Some(epsilon) => look.of(format!("ε = {}", rounded_up(epsilon))),
            None => Look::Bad.of("no guarantee"),
        };
        let scope = "A certificate is about these features and this loss: other features can have another unique \
                     optimum. Anyone with the data can repeat the proof with ";
        let scope = Words::from(scope).and(Look::Code.of(verifier)).and(".");
        let first =
            Paragraph::Plain.each(doubts.iter().map(|doubt| Look::Strong.of(doubt)).chain([badge]));
        first.chain(self.findings()).chain([aside(scope)]).collect()
    }

    fn clusters(&self, picture: &Picture, row_number: &dyn Fn(usize) -> usize) -> Block {
        let Picture { dots, axes, projected, ratios } = picture;
        let has_rings = dots.iter().any(|dot| dot.is_ringed);
        let sample = format!("A sample of {} of the {} rows.", dots.len(), self.rows);
        let caption = applicable([
            (
                *projected,
                "A projection: clusters that overlap here may be apart in other directions.",
            ),
            (dots.len() < self.rows, &sample),
            (has_rings, "Only ringed points can move."),
            (!has_rings && self.claims.bound.optimal, "No point can move."),
            (!has_rings && !self.claims.bound.optimal, "No point is shown to be fixed."),
            (dots.iter().any(|dot| dot.group.is_none()), "Grey points were removed."),
        ]);
        let plot = Groups {
            title: "The clusters".into(),
            axes: axes.map(String::from),
            caption: caption.join(" "),
            dots: dots.iter().map(|dot| Dot { row: row_number(dot.row), ..*dot }).collect(),
            has_x_ticks: ratios.is_some(),
        };
        let columns = if self.claims.clusters.is_empty() { 3 } else { 4 };
        let rows = self.cluster_names.iter().enumerate().take(TABLE_ROWS).map(|(k, name)| {
            let claim = self.claims.clusters.iter().find(|claim| claim.cluster == k);
            let jaccard =
                claim.map_or("not proved".to_owned(), |claim| rounded_down(claim.jaccard));
            let figures = [self.sizes[k].to_string(), fixed(self.shares[k], 3), jaccard];
            [Look::Colour(k).of("● ").and(name)]
                .into_iter()
                .chain(figures.map(Words::from))
                .take(columns)
        });
        let table = Table::new(
            ["Cluster", "Size", "Share", "Jaccard at least"].into_iter().take(columns),
            rows,
        );
        Block::section(
            "The clusters",
            [Block::Beside([vec![Figure::Groups(plot).into()], vec![table.into()]])],
        )
    }

    fn stability_table(&self) -> Vec<Block> {
        let Some(method) = self.resampling_method() else { return Vec::new() };
        let rows = self.stability.iter().enumerate().take(TABLE_ROWS).map(|(k, own)| {
            let reading = match own.jaccard {
                STABLE.. => "stable",
                ..=0.5 => "dissolved",
                _ => "doubtful",
            };
            let (name, bar) = (
                Look::Colour(k).of("● ").and(&own.name),
                Cell::bar(Some(own.jaccard), Some(STABLE)),
            );
            [name.into(), fixed(own.jaccard, 2).into(), bar, reading.into()]
        });
        let table = Table::new(["Cluster", "Mean Jaccard", "0 to 1", "Reading"], rows);
        let guide = format!(
            "From {method}. A cluster's Jaccard index in one of them is what it shares with its best match there, over \
             what lies in either."
        );
        vec![table.with_word_columns([0, 2, 3]).into(), aside(guide)]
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
            "Slack is how much larger a rival's loss may be, and ε bounds the share in which the rival then differs. \
             These come from one proof{kept}.",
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
        let mut guide =
            "Each tier is tighter and dearer than the one before. The gap bounds ε only below 1."
                .to_owned();
        guide.extend(self.published_rule().map(|(epsilon, holds)| {
            let reading = match holds {
                true => "is its ε",
                false => "is not below the smallest share, so that rule alone would give no guarantee",
            };
            format!(" The published rule, the gap times the largest cluster's share, comes to {epsilon}, which {reading}.")
        }));
        [table.with_word_columns([0, 4]).into(), aside(guide)]
    }

    /// `name` is that of the data, and `rows` are those of it that were clustered.
    pub(super) fn page(&self, name: &str, picture: &Picture, rows: &Rows) -> Result<Document> {
        Ok(self.document(name, picture, &|row| rows.in_file(row), "levelset verify"))
    }

    /// `row_number` gives a clustered row's number in the data, and `verifier` is what repeats the proof.
    fn document(
        &self,
        name: &str,
        picture: &Picture,
        row_number: &dyn Fn(usize) -> usize,
        verifier: &str,
    ) -> Document {
        let histograms = picture.ratios.iter().flatten().zip(RATIOS);
        let histograms = histograms
            .map(|(values, title)| Histogram { title: title.into(), values: values.clone() });
        let mut body = vec![self.clusters(picture, row_number)];
        body.extend(self.choice_of_k.as_ref().map(|choice| self.against_k(&choice.tried)));
        body.extend([
            Block::section("Stability under resampling, which is no proof", self.stability_table()),
            Block::section("ε against slack", self.against_slack()),
            Block::section("Separation", [Figure::Histograms(histograms.collect())]),
            Block::section("How it was proved", self.proof()),
        ]);
        let things = self.items();
        let titles = [
            format!("Certificate for {name}"),
            format!("{} {things} in {} clusters.", self.rows, self.k),
        ];
        page(titles, Document { verdict: self.page_verdict(verifier), ..self.summary() }, body)
    }
}
