//! The results in plain words, for the terminal and the report.

use levelset_core::{Message, Setting, Stop, message};
use levelset_manifold::{Kernel, PieceFindings, SearchRecord};
use levelset_report::Document;

use super::verdict::Evidence;
use super::{DistortionResult, EmbedResult};
use crate::job::features_sentence;
use crate::job::summary::{Summarized, answer, counted, listed, origin, short};

const LOW_RECALL: f64 = 0.9;

pub(super) fn rows(count: usize) -> String {
    counted(count, "row")
}

fn search_note(search: Option<SearchRecord>) -> Option<Message> {
    let percent = 100.0 * search?.recall?;
    let mut note = message![
        "The neighbour search was approximate, and found {percent:.1}% of the true neighbours in a sample."
    ];
    if search?.recall? < LOW_RECALL {
        let cure = message!["; ", Setting::new("search").at("scan"), " is exact, but slower"];
        note.push(message![" That is low", cure.offered(), "."]);
    }
    Some(note)
}

fn selection_notes(piece: &PieceFindings, dim: usize, m: usize) -> Vec<Message> {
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
    let thin = (!selection.independent && (2..=m).contains(&dim)).then(|| {
        let (count, cure) = (piece.eigenvalues.len(), message!["; ", Setting::new("n_eigenvectors"), " looks further"]);
        message!["No {m} of the {count} eigenvectors computed span {dim} directions. The data may be very thin", cure.offered(), "."]
    });
    notes.into_iter().map(Message::from).chain(thin).collect()
}

impl super::input::Inputs {
    /// A note describes the features of a trajectory.
    fn features_sentence(&self) -> Option<String> {
        let listed =
            self.features.as_deref().filter(|_| self.trajectory.is_none()).map(features_sentence);
        listed
            .into_iter()
            .chain(self.prepared.clone())
            .reduce(|first, second| format!("{first} {second}"))
    }
}

impl EmbedResult {
    /// The answer, and how far to trust it.
    fn verdict(&self) -> Vec<String> {
        let (found, m) = (&self.findings, self.settings.n_components);
        let embedded = rows(self.rows - found.left_out_rows.len());
        let mut done = format!(
            "Embedded {embedded} in {} by {}.",
            counted(m, "coordinate"),
            self.settings.method
        );
        done.extend(self.inputs.features_sentence().map(|features| format!(" {features}")));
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
        lines.push(done);
        lines
    }

    /// What was done that the user did not ask for.
    fn remarks(&self) -> Vec<Message> {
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
            notes.extend(
                (!which.is_empty())
                    .then(|| format!("{fate}: {} ({}).", rows(which.len()), listed(which))),
            );
        }
        if found.repeated_rows > 0 {
            notes.push(format!(
                "Repeats of an earlier row share its coordinates: {}.",
                rows(found.repeated_rows)
            ));
        }
        let mut notes = Vec::from_iter(notes.into_iter().map(Message::from));
        let (dim, steps) = (found.intrinsic_dim.unwrap_or(0), self.settings.relaxation);
        notes.extend(selection_notes(&found.pieces[0], dim, self.settings.n_components));
        if found.pieces.iter().any(|piece| piece.relaxation_stop == Some(Stop::IterationLimit)) {
            notes.push(message!["Relaxation had not converged after its {steps} steps; more may lower the distortion."]);
        }
        notes.extend(search_note(found.search));
        notes.extend(found.notes.iter().map(Message::from));
        notes
    }

    /// Each setting that shaped the result: its name, its value, and where that came from.
    fn choices(&self) -> Vec<[String; 3]> {
        let (found, settings, piece) = (&self.findings, &self.settings, &self.findings.pieces[0]);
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
        let count = |count: Option<usize>| count.map(|count| count.to_string());
        let neighbours = found.n_neighbors.map(|k| format!("{at_most}{k}"));
        let choices = [
            (
                "intrinsic dimension",
                count(found.intrinsic_dim),
                origin(settings.intrinsic_dim, "estimated"),
            ),
            ("neighbours", neighbours, origin(settings.n_neighbors, "default")),
            ("radius", found.radius.map(short), origin(settings.radius, "three bandwidths")),
            ("bandwidth", found.bandwidth.map(short), origin(settings.bandwidth, how) + &widened),
            ("landmarks", count(piece.landmarks), origin(settings.landmarks, "default")),
            ("epochs", count(piece.epochs), origin(settings.umap.n_epochs, "default")),
        ];
        choices
            .into_iter()
            .filter_map(|(name, value, origin)| Some([name.to_owned(), value?, origin]))
            .collect()
    }
}

impl Summarized for EmbedResult {
    fn summary(&self) -> Document {
        answer(self.verdict(), self.choices(), self.remarks())
    }
}

impl Summarized for DistortionResult {
    fn summary(&self) -> Document {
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
        let parted = (self.parted_rows > 0).then(|| {
            let count = rows(self.parted_rows);
            message!["The embedding puts {count} elsewhere than an equal, earlier row. Only the earliest copy's local distortion was measured."]
        });
        let notes = parted.into_iter().chain(search_note(self.search)).chain(self.notes.clone());
        let how = origin(self.settings.intrinsic_dim, "estimated");
        answer(
            lines,
            vec![["intrinsic dimension".into(), self.intrinsic_dim.to_string(), how]],
            notes.collect(),
        )
    }
}
