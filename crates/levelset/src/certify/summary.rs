//! A certificate in words. Bounds are rounded so that what is printed is still true.

use std::fmt;

use levelset_report::{rounded_down, rounded_up};
use levelset_validate::certificate::Bound;

use super::subject::{Criterion, Reading};
use super::{CertifyResult, ChoiceOfK};
use crate::job::{write_files, write_wrapped};

/// What is proved about `rows` rows in `k` clusters, as one sentence.
pub(super) fn statement(
    bound: &Bound,
    reading: &Reading,
    rows: usize,
    k: usize,
    slack: f64,
) -> String {
    let threshold = reading.threshold.map_or("the mean weight".to_owned(), |own| own.to_string());
    let disagreements = format!("weight of disagreements (the threshold being {threshold})");
    let (things, loss) = match reading.criterion {
        Criterion::Kmeans if reading.standardize => {
            ("standardised points", "within-cluster sum of squares")
        }
        Criterion::Kmeans => ("points", "within-cluster sum of squares"),
        Criterion::Ncut => ("nodes", "Normalized Cut"),
        Criterion::Correlation => ("nodes", disagreements.as_str()),
    };
    let as_good = if slack > 0.0 {
        format!("at most {} above this one's", rounded_down(slack))
    } else {
        "no larger than this one's".to_owned()
    };
    let rivals =
        format!("clustering of these {rows} {things} into {k} clusters with a {loss} {as_good}");
    match (bound.epsilon, bound.moved) {
        _ if bound.optimal => {
            format!("This clustering is the unique global optimum: there is no other {rivals}.")
        }
        (Some(epsilon), Some(moved)) => format!(
            "Every {rivals} differs from it in at most {moved} {} (ε = {}).",
            if reading.criterion == Criterion::Kmeans { "points" } else { "nodes" },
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

pub(super) fn write_choice(
    f: &mut fmt::Formatter<'_>,
    choice: &ChoiceOfK,
    k: usize,
) -> fmt::Result {
    let slack = if choice.slack_share > 0.0 {
        format!("{}% of the loss", 100.0 * choice.slack_share)
    } else {
        choice.slack.to_string()
    };
    let rows = if choice.kept_rows_only { ", for the kept rows alone" } else { "" };
    writeln!(f, "  K         loss          ε   smallest cluster   (at a slack of {slack}{rows})")?;
    for one in &choice.tried {
        let epsilon = one.epsilon.map_or("none".to_owned(), rounded_up);
        let remark = if one.stable {
            "   stable"
        } else if one.stopped_early {
            "   cut short"
        } else {
            ""
        };
        writeln!(
            f,
            "{:>3} {:>12} {epsilon:>10} {:>18.3}{remark}",
            one.k,
            rounded_up(one.loss),
            one.p_min
        )?;
    }
    match choice.suggested {
        Some(k) => writeln!(
            f,
            "Suggested: K = {k}. Each ε is proved, but the choice among them is a heuristic.\n"
        ),
        None => {
            writeln!(f, "No K is shown to be stable. K = {k} came closest, and is the one below.\n")
        }
    }
}

impl CertifyResult {
    /// What else a reader should know, in sentences.
    pub(super) fn remarks(&self) -> Vec<String> {
        let (claims, mut remarks) = (&self.claims, Vec::new());
        if let Some(kept) = &claims.kept {
            let own =
                statement(kept, &self.inputs.reading, self.rows - self.removed, self.k, self.slack);
            remarks.push(format!(
                "That is for all the {}rows. With {} removed, and for the rest alone: {own}",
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
        if let Some(choice) = &self.choice_of_k {
            write_choice(f, choice, self.k)?;
        }
        let bound = &self.claims.bound;
        match bound.epsilon {
            _ if bound.optimal => writeln!(f, "Proved optimal: ε = 0.")?,
            Some(epsilon) => writeln!(f, "Guaranteed: ε = {}.", rounded_up(epsilon))?,
            None => writeln!(f, "No guarantee for the clustering as a whole.")?,
        }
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
        if bound.epsilon.is_some() {
            writeln!(
                f,
                "A certificate is about these features and this loss. Stable does not mean well separated."
            )?;
        }
        write_files(f, &self.files, "the labels, a certificate for `levelset verify`, and a report")
    }
}
