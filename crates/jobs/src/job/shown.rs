//! The columns of the user's own that a report holds. Reports get passed on, so they are only those asked for.

use std::collections::{BTreeSet, HashMap, HashSet};

use derive_setters::Setters;
use levelset_core::{Context, Error, Matrix, Message, Result, Setting, Within, find_name, message};
use levelset_io::{Dataset, Input, ReadOptions, TextColumn, read_dataset, text_name};
use levelset_report::{Cloud, ColourValues, Colouring};
use ndarray::Axis;

use super::drawn::{Drawn, SHOWN_COLUMNS};
use super::{Rows, column_names, side_options};

/// Past this, a report has too few colours and shapes for a group each.
const LARGEST_LABEL: f64 = 38.0;

/// What a report shows of the user's own columns.
#[derive(Debug, Clone, Default, Setters)]
#[setters(
    prefix = "with_",
    generate_delegates(ty = "crate::certify::CertifyJob", field = "shown"),
    generate_delegates(ty = "crate::certify::NetworkJob", field = "shown"),
    generate_delegates(ty = "crate::certify::PopulationJob", field = "shown"),
    generate_delegates(ty = "crate::disentangle::DisentangleJob", field = "shown"),
    generate_delegates(ty = "crate::embed::DistortionJob", field = "shown"),
    generate_delegates(ty = "crate::embed::EmbedJob", field = "shown"),
    generate_delegates(ty = "crate::explain::ExplainJob", field = "shown"),
    generate_delegates(ty = "crate::flow::FlowJob", field = "shown"),
    generate_delegates(ty = "crate::flow::GraphFlowJob", field = "shown"),
    generate_delegates(ty = "crate::mixture::MixtureJob", field = "shown")
)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct ShownOptions {
    /// Colours the report by these columns of the data, or by those of a table with its rows.
    #[setters(rename = "with_colors")]
    #[cfg_attr(feature = "cli", arg(long = "color", alias = "colour", value_name = "NAME|FILE"))]
    colours: Vec<Input>,
    /// Names rows by these columns of the data, or by those of a table with its rows, in the report's tooltips and
    /// selections.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME|FILE"))]
    hover: Vec<Input>,
}

/// The data that those columns belong to.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    /// A file, its rows, and what finds one of its features in memory by name.
    Rows(&'a Input, &'a Rows, &'a dyn Fn(&str) -> Option<Colouring>),
    /// The nodes of a graph.
    Nodes(&'a Rows),
}

/// Those columns, for the kept rows.
#[derive(Default)]
pub(crate) struct Shown {
    pub(crate) colours: Vec<Colouring>,
    hover: Vec<Colouring>,
    coordinates: Option<(Vec<String>, Matrix)>,
    /// How the kept rows are numbered in the file.
    numbering: Option<Rows>,
}

impl ShownOptions {
    pub(crate) fn is_empty(&self) -> bool {
        self.colours.is_empty() && self.hover.is_empty()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Input> {
        self.colours.iter().chain(&self.hover).filter(|input| input.is_stored())
    }

    /// `coordinates` is a table on which to draw the rows.
    pub(crate) fn read(
        &self,
        owner: Owner,
        coordinates: Option<&Input>,
        cx: &Context,
    ) -> Result<Shown> {
        let named = |option: &'static str, wanted: &[Input]| {
            let unknown = |wanted: &Input| {
                let expected = "a column of the data, or a table with the same rows";
                Error::parameter(Setting::new(option), wanted.display(), expected)
            };
            let each = wanted.iter().map(|own| owner.columns(own, cx)?.ok_or_else(|| unknown(own)));
            Ok::<_, Error>(each.collect::<Result<Vec<_>>>()?.concat())
        };
        Ok(Shown {
            colours: named("color", &self.colours)?,
            hover: named("hover", &self.hover)?,
            coordinates: coordinates.map(|input| owner.coordinates(input, cx)).transpose()?,
            numbering: Some(owner.rows().numbering()),
        })
    }
}

impl<'a> Owner<'a> {
    /// The `rows` of `data`, whose columns are read again when they are named.
    pub(crate) fn file(data: &'a Input, rows: &'a Rows) -> Self {
        Self::Rows(data, rows, &|_| None)
    }

    fn rows(self) -> &'a Rows {
        let (Self::Rows(_, rows, _) | Self::Nodes(rows)) = self;
        rows
    }

    /// The table in `input`, with a row for each of these, dropped or not.
    fn table(self, input: &Input, options: &ReadOptions, cx: &Context) -> Result<Dataset> {
        match self {
            Self::Rows(_, rows, _) => rows.read_beside(input, options, cx),
            Self::Nodes(nodes) => {
                by_node(read_dataset(input, options, cx)?, nodes).within(input.display())
            }
        }
    }

    fn coordinates(self, input: &Input, cx: &Context) -> Result<(Vec<String>, Matrix)> {
        let (mut table, rows) = (self.table(input, &side_options(&[]), cx)?, self.rows());
        table.retain_features(|name| rows.identifiers.iter().all(|column| column.name != name));
        if !table.values.iter().any(|value| value.is_finite()) {
            return Err(
                Error::input("it has no numbers to draw the rows at").within(input.display())
            );
        }
        let numbered = || (1..=table.values.ncols()).map(|k| format!("coordinate {k}")).collect();
        Ok((table.names.clone().unwrap_or_else(numbered), rows.keep(table.values)))
    }

    /// The column of the data, or the columns of the file, that `input` names.
    fn columns(self, input: &Input, cx: &Context) -> Result<Option<Vec<Colouring>>> {
        let (rows, name) = (self.rows(), input.path().and_then(|path| path.to_str()));
        let texts = Vec::from_iter(rows.identifiers.iter().map(|column| column.name.clone()));
        let held = name.and_then(|name| {
            let feature = if let Self::Rows(.., feature) = self { feature(name) } else { None };
            let at = find_name(&texts, name).or_else(|| find_name(&texts, &text_name(name)));
            feature.or_else(|| at.map(|at| text(rows, &rows.identifiers[at])))
        });
        Ok(match (held, name, self) {
            (Some(column), ..) => Some(vec![column]),
            _ if input.is_stored() => Some(self.of_file(input, cx)?),
            (_, Some(name), Self::Rows(data, ..)) => {
                let found = self.of_file(&data.clone().with_column(name), cx);
                cx.check_cancelled()?;
                found.ok().filter(|columns| !columns.is_empty())
            }
            _ => None,
        })
    }

    /// Each column of a table, but an index. A gap in one is only a dot without a colour.
    fn of_file(self, input: &Input, cx: &Context) -> Result<Vec<Colouring>> {
        let (table, rows) =
            (self.table(input, &side_options(&[]).with_text_sufficient(), cx)?, self.rows());
        let stem = input.name().file_prefix().unwrap_or_default().to_string_lossy();
        let names = match &table.names {
            Some(names) => column_names(Some(names), names.len()),
            None => (0..table.values.ncols()).map(|at| format!("{stem} {at}")).collect(),
        };
        let numeric = (names.into_iter().zip(table.values.columns()))
            .map(|(name, column)| numbers(name, rows.kept().map(|row| column[row]).collect()));
        // Names that no two rows share make poor colours, so they come last.
        let repeats = |column: &&TextColumn| {
            let mut seen = HashSet::new();
            !column.cells.iter().all(|cell| seen.insert(cell))
        };
        let is_asked = |name: &String| {
            if table.picked.is_empty() { !name.is_empty() } else { table.picked.contains(name) }
        };
        let named = table.identifiers.iter().filter(|column| is_asked(&column.name));
        let (groups, names): (Vec<_>, Vec<_>) = named.partition(repeats);
        let [groups, names] =
            [groups, names].map(|own| own.into_iter().map(|column| text(rows, column)));
        Ok(groups.chain(numeric).chain(names).take(SHOWN_COLUMNS).collect())
    }
}

/// A few whole numbers in a row from −1, 0 or 1 are taken for labels, which a ramp would not tell apart.
fn numbers(name: String, values: Vec<f64>) -> Colouring {
    let known = || values.iter().copied().filter(|value| !value.is_nan());
    let is_label = |value: f64| value.fract() == 0.0 && (-1.0..=LARGEST_LABEL).contains(&value);
    if known().all(is_label) {
        let labels = BTreeSet::from_iter(known().map(|value| value as i32));
        let ends = labels.first().zip(labels.last());
        if ends.is_some_and(|(&low, &high)| low <= 1 && labels.iter().copied().eq(low..=high)) {
            let cell = |value: &f64| {
                if value.is_nan() { String::new() } else { (*value as i32).to_string() }
            };
            return Colouring::new(name, ColourValues::Text(values.iter().map(cell).collect()));
        }
    }
    Colouring::numbers(name, values)
}

fn text(rows: &Rows, column: &TextColumn) -> Colouring {
    let name = if column.name.is_empty() { "index" } else { &column.name };
    Colouring::new(name, ColourValues::Text(rows.keep_cells(column.cells.clone())))
}

/// `table` in the order of the `nodes`, which a list of edges does not show. They are named by a column of text, by
/// the first column of numbers or, failing those, by the rows' numbers.
fn by_node(mut table: Dataset, nodes: &Rows) -> Result<Dataset> {
    let places = |keys: Vec<String>| {
        let index: HashMap<String, usize> = keys.into_iter().zip(0..).collect();
        let places =
            Vec::from_iter(nodes.identifiers[0].cells.iter().map(|node| index.get(node).copied()));
        nodes.kept().all(|node| places[node].is_some()).then_some(places)
    };
    let by_text = table.identifiers.iter().find_map(|column| places(column.cells.clone()));
    let first = table.values.columns().into_iter().next().filter(|_| by_text.is_none());
    let by_number = first.and_then(|column| places(column.iter().map(f64::to_string).collect()));
    let columns = Vec::from_iter(usize::from(by_number.is_some())..table.values.ncols());
    let by_row = || places((0..table.values.nrows()).map(|row| row.to_string()).collect());
    let places = by_text.or(by_number).or_else(by_row).ok_or_else(|| {
        Error::input(
            "no column of it names every node of the graph; put the nodes in its first column",
        )
    })?;
    let value = |(node, k): (usize, usize)| {
        places[node].map_or(f64::NAN, |row| table.values[[row, columns[k]]])
    };
    table.values = Matrix::from_shape_fn((places.len(), columns.len()), value);
    table.names = table.names.map(|names| columns.iter().map(|&k| names[k].clone()).collect());
    for column in &mut table.identifiers {
        let cell =
            |place: &Option<usize>| place.map_or_else(String::new, |row| column.cells[row].clone());
        column.cells = places.iter().map(cell).collect();
    }
    Ok(table)
}

impl Shown {
    /// The number in the file of a kept row.
    pub(crate) fn in_file(&self, row: usize) -> usize {
        self.numbering.as_ref().map_or(row, |rows| rows.in_file(row))
    }

    /// The explorer of a result's `own` cloud of the `drawn` rows, with the user's columns in front.
    pub(crate) fn explorer(&self, drawn: &Drawn, mut own: Cloud) -> Cloud {
        let of_drawn = |columns: &[Colouring]| {
            Vec::from_iter(columns.iter().map(|own| own.select(&drawn.rows)))
        };
        own.colours.splice(0..0, of_drawn(&self.colours));
        if let Some((axes, places)) = &self.coordinates {
            (own.axes, own.coordinates) = (axes.clone(), places.select(Axis(0), &drawn.rows));
            (own.caption, own.is_stretched) =
                ("Drawn on your coordinates, which took no part in the result.".into(), false);
        }
        let rows = drawn.rows.iter().map(|&row| self.in_file(row)).collect();
        Cloud { rows, hover: of_drawn(&self.hover), total_rows: drawn.total, ..own }
    }

    /// How to see more of one's own in the explorer. Some commands `take_coordinates`.
    pub(crate) fn advice(&self, take_coordinates: bool) -> Message {
        let names = message![
            "To see which rows these are, name a column of yours with ",
            Setting::new("hover").at("NAME"),
            " or ",
            Setting::new("color").at("NAME"),
            ". "
        ];
        let places = message![
            "To draw them on a UMAP or a map of your own, pass ",
            Setting::new("coordinates").at("FILE"),
            "."
        ];
        // A page that no job made has no options.
        let is_of_job = self.numbering.is_some();
        let offers = super::summary::applicable([
            (is_of_job && self.hover.is_empty() && self.colours.is_empty(), names),
            (is_of_job && take_coordinates && self.coordinates.is_none(), places),
        ]);
        Message::join(offers, "")
    }
}

#[cfg(test)]
mod tests {
    use super::{ColourValues, numbers};

    #[test]
    fn only_whole_numbers_in_a_row_are_groups() {
        let are_groups = |values: &[f64]| {
            matches!(numbers(String::new(), values.to_vec()).values, ColourValues::Text(_))
        };
        assert!(are_groups(&[2.0, 0.0, f64::NAN, 1.0, 0.0]) && are_groups(&[-1.0, 0.0, 1.0]));
        for values in [[0.0, 1.0, 5.0], [0.0, 0.5, 1.0], [7.0, 8.0, 9.0], [f64::NAN; 3]] {
            assert!(!are_groups(&values), "{values:?}");
        }
    }
}
