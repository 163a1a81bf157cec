//! A certificate in words. Bounds are rounded so that what is printed is still true.

use levelset_report::{Block, Document, Paragraph, Table, rounded_down, rounded_up};
use levelset_validate::analysis::{ChoiceOfK, Criterion, SUM_OF_SQUARES};
use levelset_validate::certificate::Bound;

use super::CertifyResult;
use super::scope::noise_sentence;
use crate::guarantee::upper_bound;
use crate::job::summary::{Summarized, applicable};

/// With fewer rows in a cluster, even a wide gap may be chance.
const TELLING_ROWS: usize = 10;
const LISTED_SIZES: usize = 30;

/// How a statement names the items and the loss.
pub(super) struct Terms {
    items: &'static str,
    standardized: bool,
    loss: String,
}

impl Terms {
    pub(super) fn of(criterion: &dyn Criterion, standardized: bool) -> Self {
        let items = if criterion.items().points().is_some() { "points" } else { "nodes" };
        Self { items, standardized, loss: criterion.name() }
    }

    /// For claims that only K-means has: those on the kept rows, and on rows that are held in parts.
    pub(super) fn of_kmeans(standardized: bool) -> Self {
        Self { items: "points", standardized, loss: SUM_OF_SQUARES.into() }
    }
}

/// What is proved about `rows` rows in `k` clusters, as one sentence.
pub(super) fn statement(bound: &Bound, terms: &Terms, rows: usize, k: usize, slack: f64) -> String {
    let Terms { items, loss, .. } = terms;
    let scaled = if terms.standardized { "standardised " } else { "" };
    let as_good = if slack > 0.0 {
        format!("at most {} above this one's", rounded_down(slack))
    } else {
        "no larger than this one's".to_owned()
    };
    let rivals = format!(
        "clustering of these {rows} {scaled}{items} into {k} clusters with a {loss} {as_good}"
    );
    match (bound.epsilon, bound.moved) {
        _ if bound.optimal => {
            format!("This clustering is the unique global optimum: there is no other {rivals}.")
        }
        (Some(epsilon), Some(moved)) => format!(
            "Every {rivals} differs from it in at most {moved} {items} (ε = {}).",
            rounded_up(epsilon)
        ),
        (Some(epsilon), None) => format!(
            "Every {rivals} differs from it in at most a share ε = {} of {}.",
            rounded_up(epsilon),
            if *items == "points" { "the weight" } else { "the graph's volume" }
        ),
        (None, _) => {
            format!("A {rivals} may be far from it: no bound was proved.")
        }
    }
}

/// To seven digits.
pub(super) fn shown(loss: f64) -> String {
    let short = format!("{loss:.6e}");
    short
        .parse::<f64>()
        .ok()
        .filter(|loss| *loss == 0.0 || (1e-4..1e9).contains(loss))
        .map_or(short, |loss| loss.to_string())
}

pub(super) fn sizes(sizes: &[usize]) -> String {
    let first = Vec::from_iter(sizes.iter().take(LISTED_SIZES).map(usize::to_string));
    first.join(", ") + if sizes.len() > LISTED_SIZES { ", ..." } else { "" }
}

/// For a headline. The clustering that is shown has `k` clusters.
pub(super) fn choice_sentence(choice: &ChoiceOfK, k: usize) -> String {
    let tried = |wanted: usize| choice.tried.iter().find(|one| one.k == wanted);
    let larger = choice.tried.iter().rfind(|one| one.k > k && one.distinct == Some(true));
    match (choice.suggested, larger) {
        (Some(_), Some(one)) => format!(
            "Suggested: K = {k}. K = {} has distinct clusters too, but is not proved stable.",
            one.k
        ),
        (Some(_), None) if tried(k + 1).is_none() => {
            format!("Suggested: K = {k}, the largest that was tried.")
        }
        (Some(_), None) => format!("Suggested: K = {k}."),
        (None, _) if tried(k).is_some_and(|one| one.distinct == Some(true)) => {
            format!(
                "No K is suggested: K = {k} has distinct clusters, but is not proved stable with a slack of {}.",
                slack_of(choice)
            )
        }
        (None, _) => format!(
            "No K is suggested, since none that was tried has distinct clusters. This is K = {k}."
        ),
    }
}

/// The slack at which the K were compared.
fn slack_of(choice: &ChoiceOfK) -> String {
    if choice.slack_share > 0.0 {
        format!("{}% of the loss", 100.0 * choice.slack_share)
    } else {
        choice.slack.to_string()
    }
}

/// Each K in a table, for a terminal.
pub(super) fn comparison(choice: &ChoiceOfK) -> [Block; 3] {
    let slack = slack_of(choice);
    let kept = if choice.kept_rows_only { ", for the kept rows alone" } else { "" };
    let rows = choice.tried.iter().map(|one| {
        let remarks = applicable([
            (one.stable, "stable"),
            (one.distinct == Some(true), "distinct"),
            (one.stopped_early && !one.stable, "cut short"),
        ]);
        let (loss, share) = (rounded_up(one.loss), format!("{:.3}", one.p_min));
        [one.k.to_string(), loss, upper_bound(one.epsilon), share, remarks.join("   ")]
    });
    let table = Table::new(
        ["K", "loss", "ε", "smallest cluster", &format!("(at a slack of {slack}{kept})")],
        rows,
    );
    let table =
        table.with_word_columns([4]).with_spacing([(0, 3), (1, 12), (1, 10), (1, 18), (3, 0)]);
    [
        table.into(),
        Paragraph::Plain.of("Each ε is proved, but the choice among them is a heuristic."),
        Block::Gap,
    ]
}

/// For a headline, if the smallest of the clusters with these `names` and `shares` is within `epsilon`.
pub(super) fn small_cluster_sentence(
    epsilon: Option<f64>,
    names: &[String],
    shares: &[f64],
) -> Option<String> {
    let (name, &share) = names.iter().zip(shares).min_by(|a, b| a.1.total_cmp(b.1))?;
    (share <= epsilon?)
        .then(|| format!("Cluster '{name}' is no larger than ε, so it may not last."))
}

impl CertifyResult {
    pub(super) fn is_of_graph(&self) -> bool {
        self.separation.is_none()
    }

    /// The files that hold rows of the data. The picture of a graph shows none.
    pub(crate) fn holders(&self) -> &'static [&'static str] {
        if self.is_of_graph() { &[] } else { &["report"] }
    }

    /// The ε of the published rule, and whether it is small enough to be a guarantee.
    pub(super) fn published_rule(&self) -> Option<(String, bool)> {
        let epsilon = self.claims.bound.published_epsilon?;
        Some((rounded_up(epsilon), self.shares.iter().all(|&share| epsilon < share)))
    }

    /// What a reader must know before the guarantee.
    pub(super) fn doubts(&self) -> Vec<String> {
        let choice = self.choice_of_k.as_ref().map(|choice| choice_sentence(choice, self.k));
        let indistinct = self.indistinct.as_ref().filter(|_| !self.is_of_graph()).map(|[a, b]| {
            let mut pair = self.cluster_names.iter().zip(&self.sizes).filter(|own| own.0 == a || own.0 == b);
            match pair.any(|own| *own.1 < TELLING_ROWS) {
                true => format!("Clusters '{a}' and '{b}' have too few rows to stand out from a single cluster."),
                false => format!(
                    "Clusters '{a}' and '{b}' do not stand out from a single cluster: data without clusters{} would do as well.",
                    if self.k > 2 { " there" } else { "" }
                ),
            }
        });
        choice.into_iter().chain(indistinct).collect()
    }

    /// What the guarantee is limited to.
    pub(super) fn limits(&self) -> Vec<String> {
        let weak_cut = self.indistinct.as_ref().filter(|_| self.is_of_graph()).map(|[a, b]| {
            format!("The cut between clusters '{a}' and '{b}' is no clearer than one within them, so there may be more clusters, or none.")
        });
        let sentences = [
            weak_cut,
            small_cluster_sentence(
                self.claims.bound.epsilon.filter(|_| !self.is_weak()),
                &self.cluster_names,
                &self.shares,
            ),
            noise_sentence(self.rows, self.noise_rows.len(), self.is_of_graph()),
            self.dominant_column.as_ref().map(|column| column.sentence()),
        ];
        sentences.into_iter().flatten().collect()
    }
}

impl CertifyResult {
    /// The guarantee, with all that a reader of the first line alone must know.
    pub(super) fn headline(&self) -> String {
        let bound = &self.claims.bound;
        let guarantee = match bound.epsilon {
            _ if bound.optimal => "Proved optimal: ε = 0.".to_owned(),
            Some(epsilon) if self.is_weak() => {
                format!(
                    "Only a weak guarantee: ε = {}, which is more than any one cluster.",
                    rounded_up(epsilon)
                )
            }
            Some(epsilon) => format!("Guaranteed: ε = {}.", rounded_up(epsilon)),
            None => "No guarantee for the clustering as a whole.".to_owned(),
        };
        [self.doubts(), self.what_holds(), vec![guarantee], self.limits()].concat().join(" ")
    }
}

impl Summarized for CertifyResult {
    fn summary(&self) -> Document {
        let bound = &self.claims.bound;
        let mut figures =
            format!("Loss {}, with clusters of {}.", shown(self.claims.loss), sizes(&self.sizes));
        // Beside a proof of optimality, the looser steps towards it would read as a contradiction.
        figures.extend(bound.gap.filter(|_| !bound.optimal).map(|gap| {
            format!(" The gap is at most {}; it bounds ε only below 1.", rounded_up(gap))
        }));
        figures.extend(self.published_rule().filter(|_| !bound.optimal).map(|(epsilon, holds)| match holds {
            true => format!(" The published rule gives ε = {epsilon}."),
            false => format!(" The published rule gives no guarantee: its {epsilon} is not below the smallest cluster's share."),
        }));
        let mut verdict = vec![Paragraph::Headline.of(self.headline())];
        verdict.extend(self.findings().chain([Block::Gap]));
        verdict.extend(self.choice_of_k.iter().flat_map(comparison));
        verdict.push(Paragraph::Plain.of(figures));
        Document { verdict, notes: self.notes.clone(), ..Document::default() }
    }
}
