//! A certificate in words. Bounds are rounded so that what is printed is still true.

use std::fmt;

use levelset_report::{rounded_down, rounded_up};
use levelset_validate::analysis::{ChoiceOfK, Criterion, SUM_OF_SQUARES};
use levelset_validate::certificate::Bound;

use super::CertifyResult;
use super::scope::noise_sentence;
use crate::job::{write_files, write_headline, write_holders, write_wrapped};

/// With fewer rows in a cluster, even a wide gap may be chance.
const TELLING_ROWS: usize = 10;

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
            "Every {rivals} differs from it in at most a share ε = {} of the graph's volume.",
            rounded_up(epsilon)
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

/// For a headline. The clustering that is shown has `k` clusters.
pub(super) fn choice_sentence(choice: &ChoiceOfK, k: usize) -> String {
    let tried = |wanted: usize| choice.tried.iter().find(|one| one.k == wanted);
    let larger = choice.tried.iter().rfind(|one| one.k > k && one.distinct == Some(true));
    match (choice.suggested, larger) {
        (Some(_), Some(one)) => format!(
            "Suggested: K = {k}. K = {} has distinct clusters too, but is not shown to be stable.",
            one.k
        ),
        (Some(_), None) if tried(k + 1).is_none() => {
            format!("Suggested: K = {k}, the largest that was tried.")
        }
        (Some(_), None) => format!("Suggested: K = {k}."),
        (None, _) if tried(k).is_some_and(|one| one.distinct == Some(true)) => {
            format!(
                "No K is suggested: K = {k} has distinct clusters, but is not shown to be stable."
            )
        }
        (None, _) => format!(
            "No K is suggested, since none that was tried has distinct clusters. This is K = {k}."
        ),
    }
}

pub(super) fn write_choice(f: &mut fmt::Formatter<'_>, choice: &ChoiceOfK) -> fmt::Result {
    let slack = if choice.slack_share > 0.0 {
        format!("{}% of the loss", 100.0 * choice.slack_share)
    } else {
        choice.slack.to_string()
    };
    let rows = if choice.kept_rows_only { ", for the kept rows alone" } else { "" };
    writeln!(f, "  K         loss          ε   smallest cluster   (at a slack of {slack}{rows})")?;
    for one in &choice.tried {
        let epsilon = one.epsilon.map_or("none".to_owned(), rounded_up);
        let remarks = [
            (one.stable, "   stable"),
            (one.distinct == Some(true), "   distinct"),
            (one.stopped_early && !one.stable, "   cut short"),
        ];
        let remark: String = remarks.iter().filter(|own| own.0).map(|own| own.1).collect();
        writeln!(
            f,
            "{:>3} {:>12} {epsilon:>10} {:>18.3}{remark}",
            one.k,
            rounded_up(one.loss),
            one.p_min
        )?;
    }
    writeln!(f, "Each ε is proved, but the choice among them is a heuristic.\n")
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
            small_cluster_sentence(self.claims.bound.epsilon, &self.cluster_names, &self.shares),
            noise_sentence(self.rows, self.noise_rows.len(), self.is_of_graph()),
            self.dominant_column.as_ref().map(|column| column.sentence()),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// What else a reader should know, in sentences.
    pub(super) fn remarks(&self) -> Vec<String> {
        let (claims, mut remarks) = (&self.claims, Vec::new());
        if let Some(kept) = &claims.kept {
            let terms = Terms::of_kmeans(self.inputs.reading.standardize);
            let of_kept = statement(kept, &terms, self.rows - self.removed, self.k, self.slack);
            remarks.push(format!(
                "That is for all the {}rows. With {} removed, and for the rest alone: {of_kept}",
                if self.dropped_rows.is_empty() { "" } else { "complete " },
                self.removed
            ));
        }
        if let Some(better) = &self.better {
            remarks.push(format!(
                "These labels are beaten: moving {} lowers the loss from {} to {}.",
                better.moved,
                shown(claims.loss),
                shown(better.loss)
            ));
        }
        if let Some(rival) = &self.rival {
            remarks.push(format!(
                "A clustering as good was found that moves {}, so no true ε is below {}.",
                rival.moved,
                rounded_down(rival.distance)
            ));
        } else if claims.bound.epsilon.is_none() {
            remarks.push("No other clustering as good was found, which proves nothing.".to_owned());
        }
        if let Some(least) = claims.least_loss.filter(|&least| least > 0.0) {
            remarks.push(format!(
                "No clustering has a loss below {}, which is {}% of this one's.",
                rounded_down(least),
                rounded_down(100.0 * least / claims.loss)
            ));
        }
        if !claims.clusters.is_empty() {
            let each = claims.clusters.iter().map(|own| {
                format!(
                    "'{}' (at least {})",
                    self.cluster_names[own.cluster],
                    rounded_down(own.jaccard)
                )
            });
            remarks.push(format!(
                "{} of {} clusters survive in every clustering as good, with these Jaccard indices: {}.",
                claims.clusters.len(), self.k, each.collect::<Vec<_>>().join(", ")
            ));
        }
        if let Some(movable) = self.movable.filter(|&movable| movable > 0 && movable < self.rows) {
            remarks.push(format!("Only {movable} of the points can move at all."));
        }
        if self.stopped_early {
            remarks.push("The search was stopped early. What is claimed holds, and more time may prove more.".to_owned());
        }
        remarks
    }
}

impl fmt::Display for CertifyResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = &self.claims.bound;
        let guarantee = match bound.epsilon {
            _ if bound.optimal => "Proved optimal: ε = 0.".to_owned(),
            Some(epsilon) => format!("Guaranteed: ε = {}.", rounded_up(epsilon)),
            None => "No guarantee for the clustering as a whole.".to_owned(),
        };
        write_headline(f, &[self.doubts(), vec![guarantee], self.limits()].concat())?;
        for sentence in [self.statement.clone()].into_iter().chain(self.remarks()) {
            write_wrapped(f, "  ", &sentence)?;
        }
        let sizes: Vec<String> = self.sizes.iter().take(30).map(usize::to_string).collect();
        let more = if self.k > sizes.len() { ", ..." } else { "" };
        let gap = bound.gap.map(|gap| {
            format!(" The gap is at most {}; a guarantee needs it below 1.", rounded_up(gap))
        });
        let published = bound.published_epsilon.map(|epsilon| match self.shares.iter().all(|&share| epsilon < share) {
            true => format!(" The published rule gives ε = {}.", rounded_up(epsilon)),
            false => format!(" The published rule gives no guarantee: its {} is not below the smallest cluster's share.", rounded_up(epsilon)),
        });
        let loss = shown(self.claims.loss);
        writeln!(f)?;
        self.choice_of_k.iter().try_for_each(|choice| write_choice(f, choice))?;
        write_wrapped(
            f,
            "",
            &format!(
                "Loss {loss}, with clusters of {}{more}.{}{}",
                sizes.join(", "),
                gap.unwrap_or_default(),
                published.unwrap_or_default()
            ),
        )?;
        for note in &self.notes {
            write_wrapped(f, "", &format!("Note: {note}"))?;
        }
        write_holders(f, &self.files, if self.separation.is_some() { &["report"] } else { &[] })?;
        write_files(f, &self.files, "the labels, a certificate for `levelset verify`, and a report")
    }
}
