//! The results in plain words, for the terminal and the report.

use std::fmt;

use levelset_manifold::{Kernel, PieceFindings, SearchRecord};
use levelset_report::printable;

use super::verdict::Evidence;
use super::{DistortionResult, EmbedResult};
use crate::job::{features_sentence, write_files, write_headline, write_holders, write_wrapped};

const LOW_RECALL: f64 = 0.9;

/// Three significant digits.
pub(crate) fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub(super) fn listed(items: impl ExactSizeIterator<Item = usize>) -> String {
    let more = if items.len() > 8 { ", …" } else { "" };
    items.take(8).map(|item| item.to_string()).collect::<Vec<_>>().join(", ") + more
}

pub(super) fn rows(count: usize) -> String {
    format!("{count} row{}", if count == 1 { "" } else { "s" })
}

fn search_note(search: Option<SearchRecord>) -> Option<String> {
    let recall = search?.recall?;
    let cure =
        if recall < LOW_RECALL { " That is low; --search scan is exact, but slower." } else { "" };
    Some(format!(
        "The neighbour search was approximate, and found {:.1}% of the true neighbours in a sample.{cure}",
        100.0 * recall
    ))
}

fn selection_notes(piece: &PieceFindings, dim: usize, m: usize) -> Vec<String> {
    let Some(selection) = &piece.selection else { return Vec::new() };
    let numbers = |places: &[usize]| listed(places.iter().map(|place| place + 1));
    let mut notes = Vec::new();
    if !selection.localized.is_empty() {
        notes.push(format!(
            "Eigenvectors {} were passed over, because each lives on under 1% of the rows.",
            numbers(&selection.localized)
        ));
    }
    if selection.blend.is_empty()
        && selection.chosen.last().is_some_and(|&last| last + 1 > m + selection.localized.len())
    {
        notes.push(format!("The coordinates are eigenvectors {}, because those between repeat the earlier ones' directions.", numbers(&selection.chosen)));
    }
    if !selection.blend.is_empty() {
        notes.push(format!(
            "The last coordinate is a sum of {} eigenvectors, because the first ones repeat one direction, and each of the others shows only a stretch of the data.",
            selection.blend.len()
        ));
    }
    if !selection.independent && (2..=m).contains(&dim) {
        notes.push(format!("No {m} of the {} eigenvectors computed span {dim} directions. The data may be very thin; --n-eigenvectors looks further.", piece.eigenvalues.len()));
    }
    notes
}

impl super::input::Inputs {
    /// A note describes the features of a trajectory.
    fn features_sentence(&self) -> Option<String> {
        self.features.as_deref().filter(|_| self.trajectory.is_none()).map(features_sentence)
    }
}

impl EmbedResult {
    /// The answer, and how far to trust it.
    pub(super) fn verdict(&self) -> Vec<String> {
        let (found, m) = (&self.findings, self.settings.n_components);
        let embedded = rows(self.rows - found.left_out_rows.len());
        let done = format!(
            "Embedded {embedded} in {m} coordinate{} by {}.",
            if m == 1 { "" } else { "s" },
            self.settings.method
        );
        let mut lines = match (&found.local_distortion, found.intrinsic_dim) {
            (Some(local), Some(dim)) => {
                let (placement, preserved) = (found.placement.as_ref(), self.preserved.as_ref());
                Evidence {
                    rows: self.rows,
                    m,
                    dim,
                    local,
                    placement,
                    preserved,
                    misplaced: &self.misplaced,
                }
                .lines()
            }
            _ => vec!["The picture was not checked.".into()],
        };
        lines[0]
            .extend(self.dominant_column.iter().map(|column| format!(" {}", column.sentence())));
        lines.push(
            self.inputs
                .features_sentence()
                .map_or(done.clone(), |features| format!("{done} {features}")),
        );
        lines
    }

    /// What was done that the user did not ask for.
    pub(super) fn remarks(&self) -> Vec<String> {
        let (found, mut notes) = (&self.findings, Vec::new());
        if found.pieces.len() > 1 {
            notes.push(format!(
                "The graph has {} components, of {} distinct rows. Each was embedded alone, so the gaps between them mean nothing.",
                found.pieces.len(),
                listed(found.pieces.iter().map(|piece| piece.rows))
            ));
        }
        for (which, fate) in [
            (
                &found.placed_rows,
                "Not fitted, for lying apart from the rest, but placed beside the nearest fitted rows",
            ),
            (&found.left_out_rows, "Left without coordinates, for lying in another component"),
        ] {
            notes.extend((!which.is_empty()).then(|| {
                format!("{fate}: {} ({}).", rows(which.len()), listed(which.iter().copied()))
            }));
        }
        if found.repeated_rows > 0 {
            notes.push(format!(
                "Repeats of an earlier row share its coordinates: {}.",
                rows(found.repeated_rows)
            ));
        }
        notes.extend(selection_notes(
            &found.pieces[0],
            found.intrinsic_dim.unwrap_or(0),
            self.settings.n_components,
        ));
        if found
            .pieces
            .iter()
            .any(|piece| piece.relaxation_stop == Some(levelset_core::Stop::IterationLimit))
        {
            notes.push(format!(
                "Relaxation had not converged after its {} steps; more may lower the distortion.",
                self.settings.relaxation
            ));
        }
        notes.extend(search_note(found.search));
        notes.extend(found.notes.iter().map(ToString::to_string));
        notes
    }

    /// Each setting that shaped the result: its name, its value, and where that came from.
    pub(super) fn choices(&self) -> Vec<[String; 3]> {
        let (found, settings, piece) = (&self.findings, &self.settings, &self.findings.pieces[0]);
        let origin = |given: bool, otherwise: &str| {
            if given { "given".to_owned() } else { otherwise.to_owned() }
        };
        let how = if found.bandwidth_curve.is_empty() {
            "from the graph"
        } else if found.bandwidth_curve.iter().any(|at| Some(at.bandwidth) == found.bandwidth) {
            "by geometric consistency"
        } else {
            "the least that gives half of the rows enough neighbours"
        };
        let at_most = if found.kernel == Some(Kernel::Gaussian) { "up to " } else { "" };
        let widened = if found.widened_rows > 0 {
            format!("; wider for {} in sparser regions", rows(found.widened_rows))
        } else {
            String::new()
        };
        [
            (
                "intrinsic dimension",
                found.intrinsic_dim.map(|dim| dim.to_string()),
                origin(settings.intrinsic_dim.is_some(), "estimated"),
            ),
            (
                "neighbours",
                found.n_neighbors.map(|k| format!("{at_most}{k}")),
                origin(settings.n_neighbors.is_some(), "default"),
            ),
            (
                "radius",
                found.radius.map(short),
                origin(settings.radius.is_some(), "three bandwidths"),
            ),
            (
                "bandwidth",
                found.bandwidth.map(short),
                origin(settings.bandwidth.is_some(), how) + &widened,
            ),
            (
                "landmarks",
                piece.landmarks.map(|count| count.to_string()),
                origin(settings.landmarks.is_some(), "default"),
            ),
            (
                "epochs",
                piece.epochs.map(|count| count.to_string()),
                origin(settings.umap.n_epochs.is_some(), "default"),
            ),
        ]
        .into_iter()
        .filter_map(|(name, value, origin)| Some([name.to_owned(), value?, origin]))
        .collect()
    }
}

impl DistortionResult {
    pub(super) fn verdict(&self) -> Vec<String> {
        let evidence = Evidence {
            rows: self.rows,
            m: self.n_components,
            dim: self.intrinsic_dim,
            local: &self.local_distortion,
            placement: self.placement.as_ref(),
            preserved: self.preserved.as_ref(),
            misplaced: &self.misplaced,
        };
        let mut lines = evidence.lines();
        lines[0]
            .extend(self.dominant_column.iter().map(|column| format!(" {}", column.sentence())));
        lines.extend(self.inputs.features_sentence());
        lines
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let parted = (self.parted_rows > 0).then(|| {
            format!("The embedding puts {} elsewhere than an equal, earlier row. Only the earliest copy's local distortion was measured.", rows(self.parted_rows))
        });
        parted
            .into_iter()
            .chain(search_note(self.search))
            .chain(self.notes.iter().map(ToString::to_string))
            .collect()
    }

    pub(super) fn choices(&self) -> Vec<[String; 3]> {
        let origin = if self.settings.intrinsic_dim.is_some() { "given" } else { "estimated" };
        vec![["intrinsic dimension".into(), self.intrinsic_dim.to_string(), origin.into()]]
    }
}

pub(crate) fn write_summary(
    f: &mut fmt::Formatter<'_>,
    verdict: &[String],
    choices: &[[String; 3]],
    remarks: &[String],
) -> fmt::Result {
    write_headline(f, &verdict[..1])?;
    verdict[1..].iter().try_for_each(|line| write_wrapped(f, "", line))?;
    writeln!(f)?;
    for [name, value, origin] in choices {
        writeln!(f, "{}", printable(&format!("  {name:<21}{value} ({origin})")))?;
    }
    writeln!(f)?;
    remarks.iter().try_for_each(|note| write_wrapped(f, "", &format!("Note: {note}")))
}

impl fmt::Display for EmbedResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_summary(f, &self.verdict(), &self.choices(), &self.remarks())?;
        write_holders(f, &self.files, &["model", "report"])?;
        write_files(f, &self.files, "the coordinates, a model for new rows and a report")
    }
}

impl fmt::Display for DistortionResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_summary(f, &self.verdict(), &self.choices(), &self.remarks())?;
        write_holders(f, &self.files, &["report"])?;
        write_files(f, &self.files, "each row's distortion and a report")
    }
}
