//! In words: the functions behind the slow coordinates, and what can be said when the frames are too few.

use levelset_core::{Message, Setting, message};
use levelset_explain::{BondTorsion, Slow, Verdict};

use super::ExplainResult;
use super::summary::percent;
use crate::job::summary::{applicable, counted, listed, short};

/// A time scale is known if the rows last this many times as long.
const SAMPLED: f64 = 10.0;

impl ExplainResult {
    pub(super) fn regressed_headline(&self) -> String {
        let findings = &self.findings;
        let Some(Slow { lag, time_scales, .. }) = &findings.slow else {
            let subject = if self.inputs.embedding.is_some() {
                "the embedding"
            } else {
                "its largest changes of shape"
            };
            let rest = match findings.selected.len() {
                0 => format!(
                    "No function was found that predicts {subject} in frames that were held out."
                ),
                _ => format!("These functions predict the most of {subject}:"),
            };
            return format!(
                "{} are too few to find coordinates for a molecule with {} motions. {rest}",
                self.row_count(),
                findings.intrinsic_dim
            );
        };
        let (slow, functions) = (
            counted(time_scales.len(), "slow coordinate"),
            counted(findings.dictionary_size, "function"),
        );
        match findings.verdict {
            _ if time_scales.is_empty() => format!(
                "No motion was found that lasts as long as the lag, {}.",
                self.duration(*lag as f64)
            ),
            Verdict::Explained => format!(
                "{} of {functions} account for the {slow}, the slowest first:",
                findings.selected.len()
            ),
            Verdict::Partial => format!(
                "Only a partial explanation of the {slow}, by these of {functions}, the slowest first:"
            ),
            _ => format!("Nothing in the dictionary ({functions}) explains the {slow}."),
        }
    }

    /// So many rows, as a time.
    pub(super) fn duration(&self, rows: f64) -> String {
        format!(
            "{} {}",
            short(rows),
            if self.inputs.trajectory.is_some() { "frame(s)" } else { "row(s)" }
        )
    }

    pub(super) fn torsion_name(&self, torsion: &BondTorsion) -> String {
        torsion.name.clone().unwrap_or_else(|| self.bond(torsion))
    }

    /// Such as `C8-O10 in SER3`.
    pub(super) fn bond(&self, torsion: &BondTorsion) -> String {
        self.chain(&torsion.atoms[1..3])
            + &String::from_iter(torsion.residue.iter().map(|residue| format!(" in {residue}")))
    }

    pub(super) fn regressed_support(&self) -> Vec<String> {
        let findings = &self.findings;
        let fitted: f64 = findings.selected.iter().map(|function| function.contribution).sum();
        let subject = match &findings.slow {
            Some(_) => "the slow coordinates".to_owned(),
            None if self.inputs.embedding.is_some() => "the embedding".to_owned(),
            None => format!("the first {} principal components", self.coordinates.len()),
        };
        let mut lines = Vec::from_iter(findings.evidence.as_ref().filter(|_| !findings.selected.is_empty()).map(|evidence| {
            format!(
                "Added up, they fit {} of the variance of {subject}. With each fifth of the run held out in turn, a choice made \
                 without it predicts {}.{}",
                percent(fitted),
                percent(evidence.global_fit),
                if evidence.global_fit < 0.7 * fitted { " So some of what they fit happened too seldom to be confirmed." } else { "" }
            )
        }));
        let Some(Slow { lag, features, time_scales, .. }) = &findings.slow else {
            // In a peptide the freest bonds are those of methyl groups, which have no name.
            let has_names = self.torsions.iter().any(|own| own.moves && own.name.is_some());
            let moving =
                || self.torsions.iter().filter(|own| own.moves && own.name.is_some() == has_names);
            let flips = listed(
                moving().filter(|own| own.second_well.is_some()).map(|own| self.torsion_name(own)),
            );
            lines.extend(self.memory());
            lines.push(format!(
                "These turn most freely: {}.",
                listed(moving().map(|own| self.torsion_name(own)))
            ));
            lines.extend(
                (!flips.is_empty())
                    .then(|| format!("These spread little, but visit a second well: {flips}.")),
            );
            return lines;
        };
        lines.extend(time_scales.first().map(|slowest| {
            format!(
                "The slow coordinates are sums of {}, found by TICA at a lag of {}. Their time scales are {}.{}",
                counted(*features, "feature"),
                self.duration(*lag as f64),
                listed(time_scales.iter().map(|&own| short(own))),
                if SAMPLED * slowest > self.rows as f64 { " The run is under ten times as long as the slowest, which is therefore rough." } else { "" }
            )
        }));
        lines
    }

    pub(super) fn regressed_advice(&self) -> Vec<Message> {
        let (slow, lag) = (self.findings.slow.as_ref(), Setting::new("lag"));
        let part = message![
            "For coordinates, choose a few residues, as with ",
            Setting::new("atoms").at("'resid 10-12'"),
            "."
        ];
        applicable([
            (
                slow.is_none(),
                message![part.offered(), " For the slow motions, give ", lag.clone(), "."],
            ),
            (
                slow.is_some_and(|own| own.time_scales.is_empty()),
                message![
                    "Try a shorter ",
                    lag.clone(),
                    ", and check that the rows are in order of time."
                ],
            ),
            (
                slow.is_some_and(|own| !own.time_scales.is_empty()),
                message![
                    "A time scale grows with the lag until it is right. Double ",
                    lag,
                    " to see whether these stay the same."
                ],
            ),
        ])
    }
}
