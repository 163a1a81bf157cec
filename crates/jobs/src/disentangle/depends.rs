//! The dependency table as a file: `model,<factor>,...`, then a row of 0s, 1s and ?s per model.

use levelset_core::Matrix;
use levelset_core::{Context, Error, Result, Within, find_name};
use levelset_disentangle::selector::names_embedding;
use levelset_disentangle::{DependencyTable, TableRow};
use levelset_io::{Input, OutputFile, TextColumn, TextRow, TextTable, read_text_table};

pub(super) struct DependsFile {
    pub(super) input: Input,
    pub(super) table: DependencyTable,
    /// The line of each row.
    lines: Vec<usize>,
}

/// Headings of columns that are for people, unless they hold a 0 or a 1.
const REMARKS: [&str; 7] =
    ["comment", "comments", "description", "note", "notes", "remark", "remarks"];

const UNKNOWN: &str = "?";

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

/// The factors that `row` marks with a 1, and those that it marks with a ?.
fn marked<'a>(row: &TextRow, factors: &'a [String]) -> Result<[Vec<&'a String>; 2]> {
    if row.cells[0].is_empty() {
        return Err(Error::input(format!(
            "line {} names no model; put one there, or remove the line",
            row.line
        )));
    }
    let (mut marked, mut unknown) = (Vec::new(), Vec::new());
    for (cell, factor) in row.cells[1..].iter().zip(factors) {
        if cell == UNKNOWN {
            unknown.push(factor);
            continue;
        }
        let depends = mark(cell).ok_or_else(|| {
            Error::input(format!(
                "line {} ({}) has '{cell}' under {factor}; write 1 if the model depends on that factor, 0 if it \
                 does not and ? if you do not know, or remove a row that is no model or a column that is no factor",
                row.line, row.cells[0]
            ))
        })?;
        marked.extend(depends.then_some(factor));
    }
    Ok([marked, unknown])
}

impl DependsFile {
    pub(super) fn read(input: &Input, cx: &Context) -> Result<Self> {
        let mut text = read_text_table(input, cx)?;
        tidy(&mut text);
        let parsed = || {
            let factors = text.header.get(1..).unwrap_or_default();
            let lists_models = factors.is_empty() && find_name(&text.header, "model").is_some();
            if !lists_models && factors.iter().all(|name| mark(name).is_some() || name == UNKNOWN) {
                return Err(Error::input(
                    "the header is missing; start with a line such as model,length,width, or with model alone \
                     to have the factors found",
                ));
            }
            let mut table = DependencyTable::new(factors);
            for row in &text.rows {
                let [marked, unknown] = marked(row, factors)?;
                table = table.with_row(&row.cells[0], marked).with_unknown(unknown);
            }
            table.rows.iter_mut().for_each(|row| row.is_embedding = names_embedding(&row.name));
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

    /// A table without factors that lists the `columns` of the predictions in `input`.
    pub(super) fn listing(input: &Input, columns: &[String]) -> Self {
        let add = |table: DependencyTable, name| table.with_row(name, [""; 0]);
        Self {
            input: input.clone(),
            table: columns.iter().fold(DependencyTable::new([""; 0]), add),
            lines: Vec::new(),
        }
    }

    /// Where a row stands, for a message.
    pub(super) fn place(&self, row: usize) -> String {
        let line = self.lines.get(row).map(|line| format!(", line {line}"));
        format!("{}{}", self.input.display(), line.unwrap_or_default())
    }
}

/// The `rows` of a table of these `factors`, as a file that can be given as one.
pub(super) fn table_file(factors: &[String], rows: &[TableRow]) -> OutputFile {
    let models = TextColumn::new("model", rows.iter().map(|row| row.name.clone()).collect());
    let column = |factor: &String| {
        TextColumn::new(factor, rows.iter().map(|row| row.mark(factor).into()).collect())
    };
    OutputFile::Table {
        identifiers: [models].into_iter().chain(factors.iter().map(column)).collect(),
        names: Vec::new(),
        values: Matrix::zeros((rows.len(), 0)),
    }
}
