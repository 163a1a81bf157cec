//! What stands beside a certificate's statement: the other clusterings found, the lesser claims, and the stability.

use levelset_report::{Block, Paragraph, fixed, rounded_down, rounded_up};
use levelset_validate::Reclustering;
use levelset_validate::certificate::Settled;

use super::CertifyResult;
use super::summary::{Terms, shown, statement};
use crate::job::summary::counted;

/// From this mean Jaccard index a cluster counts as stable.
pub(super) const STABLE: f64 = 0.75;
const LISTED_CLUSTERS: usize = 12;

/// A cluster's mean Jaccard index under resampling, in a word.
pub(super) fn reading(jaccard: f64) -> &'static str {
    match jaccard {
        STABLE.. => "stable",
        ..=0.5 => "dissolved",
        _ => "doubtful",
    }
}

/// Rounded down, so that an index below [`STABLE`] is not shown as that.
pub(super) fn index(jaccard: f64) -> String {
    fixed((100.0 * jaccard).floor() / 100.0, 2)
}

/// What is proved about `settled` rivals, as sentences.
pub(super) fn settled_statement(settled: &Settled) -> String {
    let rivals = "Among the settled ones, in which every point is nearest to its own mean,";
    match settled.moved {
        0 => format!("{rivals} no other is as good."),
        moved => format!(
            "{rivals} only {} can move, and at most {moved} at once.",
            counted(settled.rows.len(), "point")
        ),
    }
}

impl CertifyResult {
    /// Whether ε is so large that no cluster is sure to last.
    pub(super) fn is_weak(&self) -> bool {
        self.claims
            .bound
            .epsilon
            .is_some_and(|epsilon| self.shares.iter().all(|&share| share <= epsilon))
    }

    /// For the headline, where the guarantee says little or the labels were not made for this loss.
    pub(super) fn what_holds(&self) -> Vec<String> {
        if self.claims.bound.epsilon.is_some() && !self.is_weak() && self.better.is_none() {
            return Vec::new();
        }
        let (k, proved) = (self.k, self.claims.clusters.len());
        let stable = self.stability.iter().filter(|own| own.jaccard >= STABLE).count();
        let sentences = [
            (proved > 0).then(|| format!("Proved to survive: {proved} of {k} clusters.")),
            self.resamples.map(|_| {
                format!("Stable under resampling, which is no proof: {stable} of {k} clusters.")
            }),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// How the stability was measured.
    pub(super) fn resampling_method(&self) -> Option<String> {
        let resamples = self.resamples?;
        let method = match resamples.reclustering {
            Reclustering::Modularity { resolution } if self.is_of_graph() => {
                format!("modularity at resolution {resolution}")
            }
            Reclustering::Modularity { resolution } => {
                format!("modularity at resolution {resolution} on their nearest neighbours")
            }
            _ => "K-means".to_owned(),
        };
        Some(format!(
            "{} resamples of {} {}, clustered by {method}",
            resamples.count,
            resamples.rows,
            self.items()
        ))
    }

    pub(super) fn items(&self) -> &'static str {
        if self.is_of_graph() { "nodes" } else { "points" }
    }

    fn some_items(&self, count: usize) -> String {
        counted(count, if self.is_of_graph() { "node" } else { "point" })
    }

    fn stability_remark(&self) -> Option<String> {
        let mut scores = Vec::from_iter(&self.stability);
        scores.sort_by(|a, b| a.jaccard.total_cmp(&b.jaccard));
        let (method, least) = (self.resampling_method()?, scores.first()?.jaccard);
        scores.retain(|own| own.jaccard < STABLE);
        let each = scores
            .iter()
            .take(LISTED_CLUSTERS)
            .map(|own| format!("'{}' ({})", own.name, index(own.jaccard)));
        let more = if scores.len() > LISTED_CLUSTERS { ", ..." } else { "" };
        Some(match scores.len() {
            0 => format!(
                "Not proved: in {method}, every cluster comes back with a mean Jaccard index of {}{}.",
                index(least),
                if least < 1.0 { " or more" } else { "" }
            ),
            _ => format!(
                "Not proved: in {method}, these come back with a mean Jaccard index below {STABLE}: {}{more}.",
                each.collect::<Vec<_>>().join(", ")
            ),
        })
    }

    /// From the farthest rival that was found to the bound.
    fn interval_remark(&self) -> Option<String> {
        let bound = &self.claims.bound;
        Some(match (&self.rival, bound.epsilon) {
            _ if bound.optimal => return None,
            (Some(rival), Some(epsilon)) => format!(
                "The farthest clustering as good is between {} and {} away: one was found that moves {}.",
                rounded_down(rival.distance),
                rounded_up(epsilon),
                self.some_items(rival.moved)
            ),
            (Some(rival), None) => format!(
                "A clustering as good was found that moves {}, so no true ε is below {}.",
                self.some_items(rival.moved),
                rounded_down(rival.distance)
            ),
            (None, Some(epsilon)) => format!(
                "The farthest clustering as good is between 0 and {} away: no other was found.",
                rounded_up(epsilon)
            ),
            (None, None) => {
                "No other clustering as good was found, which proves nothing.".to_owned()
            }
        })
    }

    /// The clusterings that were found to be better, or far away.
    fn other_remarks(&self) -> impl Iterator<Item = String> {
        let loss = self.claims.loss;
        let better = self.better.map(|better| {
            let origin = match self.inputs.labels {
                Some(_) => {
                    "Labels that were made for another loss are seldom the best under this one: "
                }
                None => "These labels are not the best: ",
            };
            format!(
                "{origin}moving {} lowers the loss from {} to {}.",
                self.some_items(better.moved),
                shown(loss),
                shown(better.loss)
            )
        });
        let distant = self.distant.filter(|distant| loss > 0.0 && distant.loss >= loss).map(|distant| {
            format!(
                "The best very different clustering found is {}% away, and its loss is {}% higher.",
                fixed(100.0 * distant.distance, 0),
                rounded_up(100.0 * (distant.loss / loss - 1.0))
            )
        });
        better.into_iter().chain(distant)
    }

    /// What is proved beside ε.
    fn lesser_claims(&self) -> Vec<String> {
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
        if let Some(movable) = self.movable.filter(|&movable| movable > 0 && movable < self.rows) {
            remarks.push(format!("Only {movable} of the points can move at all."));
        }
        remarks.extend(claims.settled.as_ref().map(settled_statement));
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
        if let Some(least) = claims.least_loss.filter(|&least| least > 0.0) {
            remarks.push(format!(
                "No clustering has a loss below {}, which is {}% of this one's.",
                rounded_down(least),
                rounded_down(100.0 * least / claims.loss)
            ));
        }
        remarks
    }

    /// The statement, and what else a reader should know.
    pub(super) fn findings(&self) -> impl Iterator<Item = Block> {
        let mut remarks = self.lesser_claims();
        remarks.extend(
            self.stability_remark()
                .into_iter()
                .chain(self.interval_remark())
                .chain(self.other_remarks()),
        );
        if self.stopped_early {
            remarks.push("The search was stopped early. What is claimed holds, and more time may prove more.".to_owned());
        }
        [Paragraph::Statement.of(&self.statement)]
            .into_iter()
            .chain(Paragraph::Remark.each(remarks))
    }
}
