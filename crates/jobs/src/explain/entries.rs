//! From the words of `--dictionary` to a dictionary.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use levelset_core::{
    Context, Error, Message, Result, Setting, TrainedModel, Within, find_name, message,
};
use levelset_explain::{Family, Functions};
use levelset_io::{read_dataset, read_list, read_text_table};
use levelset_models::Formula;
use ndarray::Axis;

use super::input::Input;
use super::models::{Opened, Source, gaps, is_model, open_model, open_table};
use crate::job::{column_names, has_extension, incomplete, messages, missing, side_options};

const FAMILIES: [(&str, Family); 6] = [
    ("bonds", Family::Bonds),
    ("torsions", Family::Torsions),
    ("quadruples", Family::Quadruples),
    ("angles", Family::Angles),
    ("lengths", Family::Lengths),
    ("distances", Family::Distances),
];
/// A word that ends in one of these is taken for a file, even if there is none.
const EXTENSIONS: [&str; 8] = ["onnx", "json", "csv", "tsv", "txt", "npy", "npz", "parquet"];

/// Splits at the commas outside brackets and backticks.
fn split(text: &str) -> Vec<&str> {
    if Path::new(text).is_file() {
        return vec![text];
    }
    let (mut depth, mut quoted) = (0, false);
    let parts = text.split(|letter| {
        quoted ^= letter == '`';
        depth += i32::from(!quoted && letter == '(') - i32::from(!quoted && letter == ')');
        letter == ',' && depth == 0 && !quoted
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// A family's name, or a function's as results print it: `torsion_2_0_1_5`.
fn family(word: &str) -> Option<Family> {
    let named = FAMILIES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    let kind = word.split('_').next().unwrap_or_default().to_lowercase();
    let standard =
        ["phi", "psi", "omega", "chi1", "chi2", "chi3", "chi4", "chi5"].contains(&&*kind);
    named.map(|(_, family)| family).or(standard.then(|| Family::Standard(word.into()))).or_else(
        || {
            let (kind, atoms) = word.split_once('_')?;
            let atoms: Vec<usize> =
                atoms.split('_').map(|atom| atom.parse().ok()).collect::<Option<_>>()?;
            let expected = ["distance", "angle", "torsion"].get(atoms.len().checked_sub(2)?)?;
            kind.eq_ignore_ascii_case(expected).then_some(Family::Atoms(atoms))
        },
    )
}

struct Builder<'a> {
    input: &'a Input<'a>,
    functions: Functions<'a>,
    families: Vec<Family>,
    notes: Vec<Message>,
    files: Vec<PathBuf>,
    /// The rows at which a function lacks a value.
    gaps: Vec<usize>,
    cx: &'a Context,
}

impl<'a> Builder<'a> {
    fn extend(&mut self, add: impl FnOnce(Functions<'a>) -> Result<Functions<'a>>) -> Result<()> {
        self.functions = add(std::mem::take(&mut self.functions))?;
        Ok(())
    }

    fn add(&mut self, word: &str) -> Result<()> {
        let (input, path) = (self.input, Path::new(word));
        if let Some(family) = family(word).filter(|_| input.molecule().is_some()) {
            self.families.push(family);
        } else if let Some(column) = input.names.iter().position(|name| name == word) {
            self.extend(|functions| Ok(functions.with_column(word, column)))?;
        } else if self.other_columns().any(|(name, _)| name == word) {
            self.add_formula(word, &format!("`{}`", word.replace('`', "``")))?;
        } else if word.eq_ignore_ascii_case("columns") {
            self.add_columns()?;
        } else if path.is_file() || EXTENSIONS.iter().any(|own| has_extension(path, own)) {
            self.add_file(&path.into())?;
        } else {
            let subject = match input.molecule() {
                Some(_) => message![
                    Setting::new("dictionary"),
                    " takes bonds, torsions, quadruples, angles, lengths, distances, names such as \
                     phi, psi_ALA2 or torsion_2_0_1_5, files and formulas"
                ],
                None if family(word).is_some() => message!["the data is a table, not a trajectory"],
                None => Setting::new("dictionary").into(),
            };
            self.add_line(word).map_err(|error| match error {
                Error::Cancelled => error,
                _ => Error::input(message![subject, ": ", error.message()]),
            })?;
        }
        Ok(())
    }

    /// The numeric columns that are not features, with their places in the file.
    fn other_columns(&self) -> impl Iterator<Item = (String, usize)> + use<'a> {
        let input = self.input;
        let names = input.whole().map_or_else(Vec::new, |whole| {
            column_names(whole.names.as_deref(), whole.values.ncols())
        });
        names.into_iter().zip(0..).filter(|(name, _)| !input.names.contains(name))
    }

    fn add_columns(&mut self) -> Result<()> {
        let input = self.input;
        for (column, name) in input
            .names
            .iter()
            .enumerate()
            .filter(|own| !input.is_prepared && !input.is_on_circle(own.1))
        {
            self.extend(|functions| Ok(functions.with_column(name, column)))?;
        }
        let Some(whole) = input.whole() else { return Ok(()) };
        let (names, columns): (Vec<String>, Vec<usize>) = self.other_columns().unzip();
        let source = Source::Values(whole.values.select(Axis(1), &columns));
        self.add_opened(Opened { names, source, notes: Vec::new(), files_beside: Vec::new() })
    }

    /// A formula, or `name = formula`.
    fn add_line(&mut self, line: &str) -> Result<()> {
        match line
            .split_once('=')
            .filter(|(name, _)| !name.contains('`') && !name.trim().is_empty())
        {
            Some((name, text)) => self.add_formula(name.trim(), text.trim()),
            None => self.add_formula(line, line),
        }
    }

    /// One that reads a column beyond the features has no gradient, and goes by its values.
    fn add_formula(&mut self, name: &str, text: &str) -> Result<()> {
        match (Formula::parse(text, &self.input.names), self.input.whole()) {
            (Err(_), Some(whole)) => {
                let names = column_names(whole.names.as_deref(), whole.values.ncols());
                let formula = Formula::parse(text, &names)?;
                let values = formula.eval(whole.values.view(), &self.cx.silent())?;
                // A value outside the formula's domain is another fault, which the fit names.
                for row in incomplete(values.view().into()) {
                    let lacks = |&column: &usize| whole.values[[row, column]].is_nan();
                    let mut columns = (0..names.len()).filter(lacks);
                    match columns.find(|&column| text.contains(&names[column])) {
                        Some(_) if self.input.rows.drops => self.gaps.push(row),
                        Some(column) => {
                            return Err(missing(self.input.data.name(), row, &names[column], ""));
                        }
                        None => {}
                    }
                }
                self.extend(|functions| functions.with_values(&[name], values))
            }
            (formula, _) => {
                self.extend(|functions| functions.with_model(&[name], Arc::new(formula?)))
            }
        }
    }

    fn add_file(&mut self, file: &levelset_io::Input) -> Result<()> {
        self.files.extend(file.path().map(Path::to_owned));
        if is_model(file) {
            return self.add_opened(open_model(file, &[], self.input, self.cx)?);
        }
        let fault = match open_table(file, &[], self.input, self.cx) {
            Ok(opened) => return self.add_opened(opened),
            Err(fault) => fault,
        };
        let at = |line: usize| format!("{}, line {line}", file.display());
        if let Ok(table) = read_text_table(file, self.cx)
            && let Some(formula) = find_name(&table.header, "formula")
        {
            return table.rows.iter().try_for_each(|row| {
                let name =
                    find_name(&table.header, "name").filter(|&name| !row.cells[name].is_empty());
                self.add_formula(&row.cells[name.unwrap_or(formula)], &row.cells[formula])
                    .within(at(row.line))
            });
        }
        if !has_extension(file.name(), "txt") {
            let table = read_dataset(file, &side_options(&[]).with_text_sufficient(), self.cx);
            if table.is_ok_and(|table| table.values.is_empty()) {
                let fault =
                    "it has no numbers; if it lists formulas, give it the header name,formula";
                return Err(Error::input(fault).within(file.display()));
            }
            return Err(fault);
        }
        let lines = read_list(file, self.cx)?;
        let is_number = |word: &str| word.is_empty() || word.parse::<f64>().is_ok();
        if lines.last().is_none_or(|(_, last)| last.split([' ', '\t', ',', ';']).all(is_number)) {
            return Err(fault);
        }
        lines.iter().try_for_each(|(number, line)| match family(line) {
            Some(_) => self.add(line).within(at(*number)),
            None => self.add_line(line).within(at(*number)),
        })
    }

    /// Columns with gaps are left out, since tables hold much that nobody meant as a candidate.
    fn add_opened(&mut self, opened: Opened) -> Result<()> {
        let Opened { names, source, notes, files_beside } = opened;
        self.notes.extend(messages(notes));
        self.files.extend(files_beside);
        let values = match source {
            Source::Exact(model) => return self.extend(|all| all.with_model(&names, model)),
            Source::Values(values) => values,
        };
        self.gaps.extend(gaps(values.view()));
        let mut kept = Vec::new();
        for (column, name) in names.iter().enumerate() {
            match values.column(column).iter().position(|value| !value.is_finite()) {
                Some(row) => {
                    let row = self.input.rows.in_file(row);
                    let cure = message![
                        "; ",
                        Setting::new("drop_incomplete"),
                        " goes on without such rows instead"
                    ];
                    self.notes.push(message!["'{name}' is not in the dictionary, since it has no value at row {row} (counting from 0)", cure.offered(), "."]);
                }
                None => kept.push(column),
            }
        }
        let names: Vec<&String> = kept.iter().map(|&column| &names[column]).collect();
        self.extend(|functions| functions.with_values(&names, values.select(Axis(1), &kept)))
    }
}

fn build<'a>(
    entries: &[levelset_io::Input],
    input: &'a Input<'a>,
    cx: &'a Context,
) -> Result<Builder<'a>> {
    let (functions, families, notes, files, gaps) = Default::default();
    let mut builder = Builder { input, functions, families, notes, files, gaps, cx };
    let mut seen = std::collections::HashSet::new();
    for entry in entries {
        match entry.path().and_then(Path::to_str).filter(|_| entry.member().is_none()) {
            Some(text) => {
                let mut words =
                    split(text).into_iter().filter(|&word| seen.insert((word.into(), None)));
                words.try_for_each(|word| builder.add(word))?;
            }
            None if seen.insert((entry.name().to_string_lossy(), entry.member())) => {
                builder.add_file(entry)?
            }
            None => {}
        }
    }
    match input.molecule() {
        Some(_) if seen.is_empty() => builder.families.push(Family::Bonds),
        None if seen.is_empty() => builder.add_columns()?,
        _ => {}
    }
    Ok(builder)
}

/// The kept rows of the input at which a function of the dictionary lacks a value.
pub(super) fn dictionary_gaps(
    entries: &[levelset_io::Input],
    input: &Input,
    cx: &Context,
) -> Result<Vec<usize>> {
    Ok(build(entries, input, cx)?.gaps)
}

/// The dictionary, notes on it, and the files read. Without entries it has a
/// molecule's bonds or a table's columns.
pub(super) fn dictionary<'a>(
    entries: &[levelset_io::Input],
    input: &'a Input<'a>,
    cx: &'a Context,
) -> Result<(Functions<'a>, Vec<Message>, Vec<PathBuf>)> {
    let Builder { mut functions, families, notes, files, .. } = build(entries, input, cx)?;
    for (name, period) in &input.periods {
        if levelset_explain::Dictionary::functions(&functions).iter().any(|own| own.name == *name) {
            functions = functions.with_period(name, *period)?;
        }
    }
    // Even without a family, the molecule counts its rotors.
    if let Some(molecule) = input.molecule() {
        functions =
            functions.with_dictionary(molecule.dictionary(&families).within(input.data.display())?);
    } else if levelset_explain::Dictionary::functions(&functions).is_empty() {
        return Err(Error::input(
            "the dictionary has no function with a value at every row; add one",
        ));
    }
    Ok((functions, notes, files))
}
