//! Whether a picture is better than chance, and what it gets wrong, in words.

use levelset_manifold::{DistortionSummary, Placement};
use levelset_validate::Preserved;

use super::misplaced::{Misplaced, MisplacedGroup};
use super::summary::rows;
use crate::job::summary::{applicable, listed};

/// Below this mean distortion lengths are nearly kept, and below the next roughly.
const NEARLY: f64 = 0.1;
const ROUGHLY: f64 = 0.5;
/// Neighbourhood scores below this are worth a warning.
const KEPT: f64 = 0.99;

/// What an embedding of `rows` rows with `m` coordinates does to data of dimension `dim`.
pub(super) struct Evidence<'a> {
    pub(super) rows: usize,
    pub(super) m: usize,
    pub(super) dim: usize,
    pub(super) local: &'a DistortionSummary,
    pub(super) placement: Option<&'a Placement>,
    pub(super) preserved: Option<&'a Preserved>,
    pub(super) misplaced: &'a Misplaced,
}

fn times(count: usize) -> String {
    if count == 1 { "once".to_owned() } else { format!("{count} times") }
}

impl Evidence<'_> {
    /// The headline, and then its grounds.
    pub(super) fn lines(&self) -> Vec<String> {
        if let Some(placement) = self.placement.filter(|own| !own.better_than_chance) {
            return vec![
                "The picture is no better than chance: read nothing from it.".into(),
                format!(
                    "Neighbours in the data lie no nearer, as far as a test can tell, than they would with the rows shuffled. The mean \
                     misplacement is {:.2}, where 0 is best and a shuffle has 1. If the picture comes from elsewhere, \
                     check that its rows are in the data's order.",
                    placement.misplacement
                ),
            ];
        }
        let faults = self.faults();
        let verdict = if self.placement.is_some() {
            "The picture is better than chance"
        } else {
            "The picture was measured"
        };
        let headline = match faults.split_last() {
            None => format!("{verdict}, and no check found a fault."),
            Some((last, [])) => format!("{verdict}, but it {last}."),
            Some((last, others)) => format!("{verdict}, but it {} and {last}.", others.join(", ")),
        };
        let lines = [
            Some(headline),
            self.placement_line(),
            self.groups_line(),
            Some(self.neighbours_line()),
            Some(self.lengths_line()),
        ];
        lines.into_iter().flatten().collect()
    }

    fn faults(&self) -> Vec<String> {
        let misplaced = self.placement.map_or(0, |own| own.misplaced_rows);
        let turns = self.preserved.and_then(|own| own.orientation_changes).unwrap_or(0);
        let faults = [
            (misplaced > 0, format!("misplaces {}", rows(misplaced))),
            (turns > 0, format!("twists or folds the data {}", times(turns))),
            (
                self.preserved.is_some_and(|own| own.trustworthiness < KEPT),
                "shows false neighbours".into(),
            ),
            (
                self.preserved.is_some_and(|own| own.continuity < KEPT),
                "tears neighbours apart".into(),
            ),
            (self.dim > self.m, format!("shows {} of about {} dimensions", self.m, self.dim)),
            (self.dim <= self.m && self.local.mean >= ROUGHLY, "distorts lengths".into()),
        ];
        applicable(faults)
    }

    fn placement_line(&self) -> Option<String> {
        let placement = self.placement?;
        let mean = format!(
            "The mean misplacement is {:.3}, where 0 is best and a shuffle has 1.",
            placement.misplacement
        );
        Some(match &self.misplaced.most_misplaced[..] {
            [] => mean,
            worst => format!(
                "{mean} A row is misplaced if a fifth of all rows lie nearer to it than its neighbours in the data do. \
                 The worst, counting from 0: {}.",
                listed(worst)
            ),
        })
    }

    fn groups_line(&self) -> Option<String> {
        let groups = &self.misplaced.misplacement_by_group;
        let of_column = |groups: &[MisplacedGroup]| {
            let each = groups.iter().map(
                |MisplacedGroup { group, misplacement, misplaced_rows, rows, .. }| {
                    format!("'{group}' {misplacement:.3} ({misplaced_rows} of {rows} misplaced)")
                },
            );
            format!("Misplacement by {}: {}.", groups[0].column, listed(each))
        };
        let sentences: Vec<String> =
            groups.chunk_by(|a, b| a.column == b.column).map(of_column).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn neighbours_line(&self) -> String {
        let Some(scores) = self.preserved else {
            return "Folds and twists were not checked, because that needs the distances between all rows.".into();
        };
        let sampled = if scores.scored_rows < self.rows {
            format!(", among {} of the rows", scores.scored_rows)
        } else {
            String::new()
        };
        let orientation = match scores.orientation_changes {
            Some(0) => " No twist was found.".to_owned(),
            Some(turns) => {
                format!(" The orientation changes {}, so that left and right swap.", times(turns))
            }
            None if self.dim == self.m && self.m > 1 => " Twists could not be checked.".to_owned(),
            None => String::new(),
        };
        format!(
            "Trustworthiness is {:.3} and continuity {:.3} ({} neighbours{sampled}; 1 is best). The first falls with false \
             neighbours, and the second with tears.{orientation}",
            scores.trustworthiness, scores.continuity, scores.scored_neighbors
        )
    }

    fn lengths_line(&self) -> String {
        let reading = match self.local.mean {
            _ if self.dim > self.m => {
                "it covers only the directions that are shown, so do not read lengths off this picture"
            }
            mean if mean < NEARLY => "short lengths are nearly kept, up to one scale",
            mean if mean < ROUGHLY => "short lengths are roughly kept, up to one scale",
            _ => "do not read lengths, areas or densities off this picture",
        };
        let collapsed = match self.local.collapsed_rows {
            0 => String::new(),
            count => format!(
                " A direction is collapsed at {}, where lengths cannot be corrected.",
                rows(count)
            ),
        };
        format!(
            "Local distortion is {:.3} on average (median {:.3}; 0 is an isometry): {reading}.{collapsed}",
            self.local.mean, self.local.median
        )
    }
}
