//! An explanation in words, for the terminal and the page.

use levelset_core::{Message, Setting, message};
use levelset_explain::{DimensionSource, Evidence, FEWEST_STRETCHES, Reason, Selected, Verdict};
use levelset_report::{Block, Document, Paragraph, Table};

use super::{ExplainResult, Method};
use crate::job::features_sentence;
use crate::job::summary::{Summarized, counted, short};

const MOST_LISTED: usize = 6;

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<&str> = names.into_iter().map(String::as_str).collect();
    match names.len().saturating_sub(MOST_LISTED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..MOST_LISTED].join(", ")),
    }
}

/// Rounded down, so that 100% means all.
pub(super) fn percent(share: f64) -> String {
    format!("{:.0}%", (100.0 * share + 1e-9).floor().max(0.0))
}

impl ExplainResult {
    pub(super) fn method_name(&self) -> &'static str {
        if self.method == Method::Tslasso { "TSLasso" } else { "ManifoldLasso" }
    }

    pub(super) fn row_count(&self) -> String {
        counted(self.rows, if self.inputs.trajectory.is_some() { "frame" } else { "row" })
    }

    fn subject(&self) -> &'static str {
        match (&self.inputs.embedding, &self.inputs.trajectory) {
            (Some(_), _) => "the embedding",
            (None, Some(_)) => "the molecule's motion",
            (None, None) => "the data",
        }
    }

    /// Such as `C0-O2`.
    pub(super) fn chain(&self, atoms: &[usize]) -> String {
        let label = |&atom: &usize| {
            let found = self.elements.binary_search_by_key(&atom, |element| element.0);
            format!("{}{atom}", found.map_or("", |place| &self.elements[place].1))
        };
        atoms.iter().map(label).collect::<Vec<_>>().join("-")
    }

    /// What a function is, and for a given embedding, which coordinates it mostly accounts for.
    pub(super) fn meaning(&self, function: &Selected) -> String {
        let shape = function.atoms.as_deref().map(|atoms| match atoms {
            [_, b, c, _] => {
                let is_axis = |own: &[usize]| own == [*b, *c] || own == [*c, *b];
                match self.torsions.iter().find(|torsion| is_axis(&torsion.atoms[1..3])) {
                    Some(torsion) => format!(
                        "about {} (spread {:.2} rad{})",
                        self.bond(torsion),
                        torsion.spread,
                        String::from_iter(torsion.second_well.map(|share| format!(
                            "; a second well in {}% of the frames",
                            short(100.0 * share)
                        )))
                    ),
                    None => format!("of {}", self.chain(atoms)),
                }
            }
            _ => format!("of {}", self.chain(atoms)),
        });
        let led =
            self.coordinates.iter().zip(&function.loadings).filter(|(_, share)| **share > 0.25);
        let led = listed(led.map(|(name, _)| name));
        let led =
            (self.inputs.embedding.is_some() && !led.is_empty()).then(|| format!("for {led}"));
        let time = function.time_scale.map(|rows| format!("time scale {}", self.duration(rows)));
        time.into_iter().chain(shape).chain(led).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn draws_of(&self, frequency: f64) -> String {
        format!("{:.0} of {}", frequency * self.findings.draws as f64, self.findings.draws)
    }

    pub(super) fn headline(&self) -> String {
        let (findings, subject) = (&self.findings, self.subject());
        let functions = counted(findings.dictionary_size, "function");
        match findings.verdict {
            _ if findings.is_by_regression() => self.regressed_headline(),
            Verdict::Explained => format!(
                "{} explains {subject} by {} of {functions}:",
                self.method_name(),
                findings.selected.len()
            ),
            Verdict::Partial => format!(
                "Only a partial explanation of {subject}. {} found no better among {functions} than:",
                self.method_name()
            ),
            Verdict::NoRotor => match self.torsions.first() {
                Some(freest) => format!(
                    "The molecule has no rotor: no bond turns and no ring puckers, so there is nothing \
                     for a torsion to explain. The freest bond, {}, has a spread of {:.2} rad.",
                    self.chain(&freest.atoms[1..3]),
                    freest.spread
                ),
                None => {
                    "The molecule has no rotor: no four of these atoms are bonded in a row.".into()
                }
            },
            _ => format!("Nothing in the dictionary ({functions}) explains {subject}."),
        }
    }

    fn stability(&self) -> Option<String> {
        let findings = &self.findings;
        let (best, candidates) = (findings.answers.first()?, findings.candidates.len());
        let own = format!("{} of {} draws", best.lasso_draws, findings.draws);
        if candidates <= findings.n_functions {
            return Some(match findings.offered > candidates {
                true => format!(
                    "The screen for near-constant functions leaves only this answer. Offered {} \
                     functions without that screen, the lasso chose the same in {own}.",
                    findings.offered
                ),
                false => "There was no other candidate, so the lasso had no choice.".into(),
            });
        }
        let mut text = format!("This answer came up in {} of {} draws", best.draws, findings.draws);
        if best.lasso_draws != best.draws {
            text += &format!(", and before refinement in {}", best.lasso_draws);
        }
        Some(match findings.answers.get(1).filter(|next| next.draws > 0) {
            Some(next) => {
                format!("{text}. The next, in {}, was {}.", next.draws, listed(&next.functions))
            }
            None => text + ".",
        })
    }

    fn fit(&self, evidence: &Evidence) -> String {
        let count = self.findings.selected.len();
        let global = format!(
            "{} of the variance, where noise and the sample's size allow about {}",
            percent(evidence.global_fit),
            percent(evidence.attainable_fit)
        );
        if count == 0 {
            return format!("The best answer predicts {global}.");
        }
        let rank = match (count, evidence.rank == count) {
            (1, _) => String::new(),
            (_, true) => format!(
                " The functions are independent at {} of the points.",
                percent(evidence.full_rank_share)
            ),
            (_, false) => format!(
                " The gradients have rank {}: the functions depend on each other, or the rows \
                 are too few to show otherwise.",
                evidence.rank
            ),
        };
        format!("It predicts {global}. The local fit is {:.2}.{rank}", evidence.local_fit)
    }

    /// What the order of the rows in time means for the evidence.
    pub(super) fn memory(&self) -> Option<String> {
        let memory = self.findings.memory?;
        let stretches = self.rows / memory;
        let reading = match stretches < FEWEST_STRETCHES {
            true => format!(
                "The run holds only about {stretches} such stretch(es), too few to confirm any answer."
            ),
            _ if self.findings.is_by_regression() => return None,
            false => "The fit was judged on stretches that lie farther apart.".into(),
        };
        Some(format!(
            "Rows resemble each other for about {}. {reading}",
            self.duration(memory as f64)
        ))
    }

    fn uniqueness(&self, evidence: &Evidence) -> Option<String> {
        if self.findings.unique? {
            let rivals = counted(evidence.rivals_tried, "other candidate");
            return (evidence.rivals_tried > 0).then(|| {
                format!(
                    "It is unique among those tried: of {rivals}, none can take a function's place."
                )
            });
        }
        let swaps = self.findings.selected.iter().filter_map(|function| {
            let others = listed(function.copies.iter().chain(&function.alternatives));
            (!others.is_empty()).then(|| format!("{} can give way to {others}", function.name))
        });
        Some(format!("It is not unique: {}.", swaps.collect::<Vec<_>>().join("; ")))
    }

    fn recovery(&self, evidence: &Evidence) -> Option<String> {
        let found = evidence.incoherence.as_ref().filter(|_| !self.findings.selected.is_empty())?;
        let size =
            |value: f64| if value < 1e3 { format!("{value:.2}") } else { format!("{value:.0e}") };
        let formula = if self.method == Method::Tslasso { "μνs" } else { "μν√s" };
        let (verb, rest) = match found.holds {
            true => ("holds", " at the points drawn"),
            false => ("fails", ". It is sufficient but not necessary, and seldom holds"),
        };
        Some(format!(
            "The recovery condition {formula} < 1 {verb} (μ = {:.2}, ν = {}){rest}.",
            found.mu,
            size(found.nu)
        ))
    }

    fn advice(&self) -> Option<Message> {
        let findings = &self.findings;
        let addition =
            findings.evidence.as_ref().and_then(|evidence| evidence.best_addition.as_ref());
        let dictionary = Setting::new("dictionary");
        Some(match (findings.verdict, addition) {
            (Verdict::Explained, _) => return None,
            (Verdict::NoRotor, _) => {
                let (functions, dim) =
                    (dictionary.at("angles,lengths"), Setting::new("intrinsic_dim").at("D"));
                message!["To study its vibrations, try ", functions, " ", dim, "."].offered()
            }
            (_, Some((name, fit))) => {
                let cure =
                    message![": try ", Setting::new("n_functions").at(findings.n_functions + 1)];
                message![
                    "With {name} as well, the fit would be ",
                    percent(*fit),
                    cure.offered(),
                    "."
                ]
            }
            (_, None) => {
                let how = message![" with ", dictionary].offered();
                message!["Add candidates", how, ", check the dimension, or give more rows."]
            }
        })
    }

    /// How far to trust the answer, and what to do next.
    pub(super) fn support(&self) -> Vec<Block> {
        if self.findings.is_by_regression() {
            return Paragraph::Plain
                .each(self.regressed_support())
                .chain(Paragraph::Advice.each(self.regressed_advice()))
                .collect();
        }
        let evidence = self.findings.evidence.as_ref();
        let lines = [
            self.stability().filter(|_| !self.findings.selected.is_empty()),
            evidence.map(|evidence| self.fit(evidence)),
            self.memory(),
            evidence.and_then(|evidence| self.uniqueness(evidence)),
            evidence.and_then(|evidence| self.recovery(evidence)),
        ];
        Paragraph::Plain
            .each(lines.into_iter().flatten())
            .chain(Paragraph::Advice.each(self.advice()))
            .collect()
    }

    pub(super) fn dimension_source(&self) -> Message {
        Message::from(match self.findings.dimension_source {
            DimensionSource::Motions => "the count of rotors and ring puckers",
            DimensionSource::Gap => "a clear drop in the local variances",
            DimensionSource::WeakGap => "a weak drop in the local variances, which may mislead",
            DimensionSource::Columns => "the number of columns, as the local variances do not drop",
            _ => return Setting::new("intrinsic_dim").into(),
        })
    }

    fn remarks(&self) -> Vec<Message> {
        let findings = &self.findings;
        let reasons = [
            (Reason::NearConstant, "Left out as near-constant"),
            (Reason::Unrelated, "Left out as unrelated to the data"),
            (Reason::NearCopy, "Merged as near-copies of others"),
        ];
        let omissions = reasons.into_iter().filter_map(|(reason, words)| {
            let omitted = findings.omitted.iter().filter(|omission| omission.reason == reason);
            let names = listed(omitted.map(|omission| &omission.name));
            (!names.is_empty()).then(|| format!("{words}: {names}."))
        });
        let unfinished = "A lasso stopped short of its tolerance, so its draw may be off.";
        let unfinished = (!findings.converged).then(|| unfinished.to_owned());
        omissions.chain(unfinished).map(Message::from).chain(self.notes.clone()).collect()
    }
}

impl Summarized for ExplainResult {
    fn summary(&self) -> Document {
        let (selected, dim) = (&self.findings.selected, self.findings.intrinsic_dim);
        let longest = selected.iter().map(|function| function.name.chars().count()).max();
        let rows = selected.iter().map(|function| {
            [
                function.name.clone(),
                self.draws_of(function.frequency)
                    + if self.findings.is_by_regression() { " folds" } else { " draws" },
                self.meaning(function),
            ]
        });
        let spacing = [(2, longest.unwrap_or(0).min(60)), (2, 14), (2, 0)];
        let table = Table::new([""; 0], rows).with_word_columns([0, 2]).with_spacing(spacing);
        let mut verdict = vec![Paragraph::Answer.of(self.headline()), table.into(), Block::Gap];
        verdict.extend(self.support());
        let dimension = message![
            "The ",
            self.row_count(),
            " were taken to have dimension {dim}, from ",
            self.dimension_source(),
            "."
        ];
        verdict.extend(
            (dim > 0 && !self.findings.is_by_regression()).then(|| Paragraph::Plain.of(dimension)),
        );
        let features = &self.inputs.features;
        verdict.extend(
            (!features.is_empty()).then(|| Paragraph::Plain.of(features_sentence(features))),
        );
        Document { verdict, notes: self.remarks(), ..Document::default() }
    }
}
