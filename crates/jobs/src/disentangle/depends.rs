//! The dependency table as a file: `model,<factor>,...`, then a row of 0s and 1s per model.

use levelset_core::{Context, Error, Result, Within, find_name};
use levelset_disentangle::DependencyTable;
use levelset_io::{Input, TextRow, TextTable, read_text_table};

pub(super) struct DependsFile {
    pub(super) input: Input,
    pub(super) table: DependencyTable,
    /// The line of each row.
    lines: Vec<usize>,
}

/// Headings of columns that are for people, unless they hold a 0 or a 1.
const REMARKS: [&str; 7] =
    ["comment", "comments", "description", "note", "notes", "remark", "remarks"];

/// Puts the column headed `model` first, and drops remarks.
fn tidy(text: &mut TextTable) {
    let has_mark = |column: usize| text.rows.iter().any(|row| mark(&row.cells[column]).is_some());
    let model = find_name(&text.header, "model").filter(|&column| !has_mark(column)).unwrap_or(0);
    let is_remark = |column: usize| {
        REMARKS.contains(&text.header[column].to_lowercase().as_str()) && !has_mark(column)
    };
    let mut kept: Vec<usize> =
        (0..text.header.len()).filter(|&column| column == model || !is_remark(column)).collect();
    kept.sort_by_key(|&column| column != model);
    for cells in text.rows.iter_mut().map(|row| &mut row.cells).chain([&mut text.header]) {
        *cells = kept.iter().map(|&column| std::mem::take(&mut cells[column])).collect();
    }
}

fn mark(cell: &str) -> Option<bool> {
    let number =
        cell.replace(',', ".").parse::<f64>().ok().filter(|value| [0.0, 1.0].contains(value));
    number.map(|value| value == 1.0).or_else(|| cell.to_lowercase().parse().ok())
}

fn marked<'a>(row: &TextRow, factors: &'a [String]) -> Result<Vec<&'a String>> {
    if row.cells[0].is_empty() {
        return Err(Error::input(format!(
            "line {} names no model; put one there, or remove the line",
            row.line
        )));
    }
    let mut marked = Vec::new();
    for (cell, factor) in row.cells[1..].iter().zip(factors) {
        let depends = mark(cell).ok_or_else(|| {
            Error::input(format!(
                "line {} ({}) has '{cell}' under {factor}; write 1 if the model depends on that factor, and 0 if it \
                 does not, or remove a row that is no model or a column that is no factor",
                row.line, row.cells[0]
            ))
        })?;
        marked.extend(depends.then_some(factor));
    }
    Ok(marked)
}

impl DependsFile {
    pub(super) fn read(input: &Input, cx: &Context) -> Result<Self> {
        let mut text = read_text_table(input, cx)?;
        tidy(&mut text);
        let parsed = || {
            let factors = text.header.get(1..).unwrap_or_default();
            if factors.iter().all(|name| mark(name).is_some()) {
                return Err(Error::input(
                    "the header is missing; start with a line such as model,length,width",
                ));
            }
            let mut table = DependencyTable::new(factors);
            for row in &text.rows {
                table = table.with_row(&row.cells[0], marked(row, factors)?);
            }
            table.check()?;
            Ok(table)
        };
        let table = parsed().within(input.display())?;
        Ok(Self {
            input: input.clone(),
            table,
            lines: text.rows.iter().map(|row| row.line).collect(),
        })
    }

    /// Where a row stands, for a message.
    pub(super) fn place(&self, row: usize) -> String {
        format!("{}, line {}", self.input.display(), self.lines[row])
    }
}
