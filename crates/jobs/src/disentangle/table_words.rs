//! What became of the dependency table, in words.

use levelset_core::{Message, Setting, message};
use levelset_disentangle::{Decision, Findings, TableFindings};
use levelset_report::{Block, Paragraph};

use super::summary::factor_list;
use crate::job::summary::counted;

/// Cells that a sentence names, at most.
const MAX_NAMED: usize = 4;

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MAX_NAMED);
    let more = (more > 0).then(|| format!("and {more} more"));
    Vec::from_iter(items.take(MAX_NAMED).chain(more)).join("; ")
}

fn claim(Decision { output, factor, depends, .. }: &Decision) -> String {
    format!("{output} {} on {factor}", if *depends { "depends" } else { "does not depend" })
}

pub(super) fn claims(cells: &[Decision]) -> String {
    some_of(cells.iter().map(claim))
}

/// What a reader of the first line alone must know of the table. Each sentence starts with a space.
pub(super) fn in_brief(findings: &Findings) -> String {
    let TableFindings { learned, corrected, rivals, undecided, .. } = &findings.table;
    let sentences = [
        (!corrected.is_empty())
            .then(|| format!(" Your table was corrected: {}.", claims(corrected))),
        findings
            .repair
            .as_ref()
            .filter(|_| corrected.is_empty())
            .map(|repair| format!(" The outputs contradict your row for {}.", repair.output)),
        (findings.missing_factors > 0).then(|| {
            format!(
                " The outputs show {} that the table lacks.",
                counted(findings.missing_factors, "variable")
            )
        }),
        (*learned && rivals.is_empty())
            .then(|| " The table was learned from the outputs.".to_owned()),
        (!rivals.is_empty()).then(|| {
            format!(
                " The outputs fit at least {} equally well.",
                counted(rivals.len() + 1, "table")
            )
        }),
        (!learned && rivals.is_empty() && !undecided.is_empty()).then(|| {
            format!(" The outputs cannot decide {}.", counted(undecided.len(), "unknown cell"))
        }),
    ];
    sentences.into_iter().flatten().collect()
}

/// The rest, with what to do about it.
pub(super) fn in_full(findings: &Findings) -> Vec<Block> {
    let TableFindings { learned, filled, corrected, undecided, rivals, deciding_cell, .. } =
        &findings.table;
    let (mut plain, mut advice) = (Vec::<Message>::new(), Vec::<Message>::new());
    for factor in findings.table_factors.iter().filter(|_| *learned) {
        let outputs = findings.outputs.iter().filter(|output| output.depends_on.contains(factor));
        let outputs = Vec::from_iter(outputs.map(|output| output.name.clone()));
        plain.push(message!["{factor} moves ", levelset_models::list_names(&outputs), "."]);
    }
    if !filled.is_empty() {
        let ones = filled.iter().filter(|cell| cell.depends).count();
        let (all, zeros) = (counted(filled.len(), "unknown cell"), filled.len() - ones);
        plain.push(message!["The outputs decided {all}: {ones} as 1 and {zeros} as 0."]);
    }
    if !corrected.is_empty() {
        let hold = message![" To keep your cells, pass ", Setting::new("hold_table"), "."];
        advice.push(message![
            "The factors come from the corrected table. Check that you agree with it.",
            hold.offered()
        ]);
    } else if let Some(repair) = &findings.repair {
        let (output, factors) = (&repair.output, factor_list(&repair.depends_on));
        advice.push(message!["The table may have a wrong row: the cross check passes if {output} depends on {factors}. Correct that row and run again."]);
    }
    if findings.missing_factors > 0 {
        advice.push(message![
            "A factor may be missing, such as a nuisance that the models share. Add a column for it, with ? in the cells \
             that you do not know. Only models that ignore it can set it apart. Or a factor has more to it than one number: \
             declare it as an angle, as classes or as a block."
        ]);
    }
    for (rival, number) in rivals.iter().zip(1..) {
        plain.push(message!["Rival {number} has it that ", claims(&rival.cells), "."]);
    }
    if let Some(Decision { output, factor, .. }) = deciding_cell {
        advice.push(message![
            "To decide between the tables, fill in one cell: whether {output} depends on {factor}."
        ]);
    } else if !undecided.is_empty() {
        let cells =
            some_of(undecided.iter().map(|cell| format!("{} under {}", cell.output, cell.factor)));
        advice.push(message!["These cells cannot be decided, and count as 1s: {cells}. Fill in those that you know, or add models."]);
    }
    Paragraph::Plain.each(plain).chain(Paragraph::Advice.each(advice)).collect()
}
