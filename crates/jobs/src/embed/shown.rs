//! What a report holds of the user's data: the features, and the columns that were asked for. Reports get passed on.

use levelset_core::{Context, Error, Message, Result, Seed, Setting, find_name, message};
use levelset_io::{Dataset, Input, TextColumn, text_name};
use levelset_manifold::Data;
use levelset_report::{ColourValues, Colouring};

use super::input::{EmbeddedData, Labelling};
use crate::job::{Rows, side_options};

/// The most rows that a report draws, and the most columns of one table that it offers as colours.
const SHOWN_ROWS: usize = 20_000;
const SHOWN_COLUMNS: usize = 40;

/// The rows that a report draws, with the user's own values for them.
#[derive(Default)]
pub(super) struct Shown {
    pub(super) rows: Vec<usize>,
    /// Their numbers in the file.
    pub(super) in_file: Vec<usize>,
    /// The colours that the user asked for.
    pub(super) asked: Vec<Colouring>,
    pub(super) hover: Vec<Colouring>,
    pub(super) features: Vec<Colouring>,
    pub(super) notes: Vec<Message>,
}

impl Shown {
    /// It is taken before a fit consumes the `data`.
    pub(super) fn take(
        source: &EmbeddedData,
        data: &Data,
        labelling: &Labelling,
        for_report: bool,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let mut rows = seed.random().distinct(data.nrows(), SHOWN_ROWS);
        rows.sort_unstable();
        let in_file: Vec<usize> = rows.iter().map(|&row| labelling.rows.in_file(row)).collect();
        let names = &labelling.prepared_names();
        let feature = |column: usize| {
            let Data::Points(cloud) = data else { unreachable!("only points have features") };
            let values = levelset_core::with_points!(cloud.view(), x => rows.iter().map(|&row| Into::into(x[[row, column]])).collect());
            Colouring { name: names[column].clone(), values: ColourValues::Numbers(values) }
        };
        let named = |option: &'static str, wanted: &[Input]| {
            let each = wanted.iter().map(|wanted| {
                let is_as_read = labelling.recipe.fitted.is_none();
                match column_name(wanted)
                    .and_then(|name| find_name(names, name))
                    .filter(|_| is_as_read || source.preparation.pca.is_some())
                {
                    Some(column) => Ok(vec![feature(column)]),
                    None => other_column(source, &labelling.rows, wanted, &in_file, cx)?
                        .ok_or_else(|| {
                            Error::parameter(
                                Setting::new(option),
                                wanted.display(),
                                "a column of the data, or a table with the same rows",
                            )
                        }),
                }
            });
            Ok::<_, Error>(each.collect::<Result<Vec<_>>>()?.concat())
        };
        let (asked, hover) = (named("color", &source.colours)?, named("hover", &source.hover)?);
        let offered = if for_report { names.len().min(SHOWN_COLUMNS) } else { 0 };
        let mut features: Vec<Colouring> = (0..offered).map(feature).collect();
        features.retain(|own| asked.iter().all(|asked| asked.name != own.name));
        let notes = Vec::from_iter((names.len() > SHOWN_COLUMNS).then(|| {
            let cure = message!["; ", Setting::new("color").at("NAME"), " adds any other column"]
                .offered();
            message![
                "The colour menu has the first {SHOWN_COLUMNS} of ",
                names.len(),
                " features",
                cure,
                "."
            ]
        }));
        Ok(Self { rows, in_file, asked, hover, features, notes })
    }
}

/// The column that `input` may stand for. Data in memory stands for none.
fn column_name(input: &Input) -> Option<&str> {
    input.path()?.to_str()
}

/// The column of the data that is no feature, or the columns of the file, that `input` names.
fn other_column(
    source: &EmbeddedData,
    data: &Rows,
    input: &Input,
    rows: &[usize],
    cx: &Context,
) -> Result<Option<Vec<Colouring>>> {
    let file = || input.is_stored().then(|| from_file(input, data, rows, cx)).transpose();
    let Some(wanted) = column_name(input) else { return file() };
    let texts: Vec<String> = data.identifiers.iter().map(|column| column.name.clone()).collect();
    if let Some(at) = find_name(&texts, wanted).or_else(|| find_name(&texts, &text_name(wanted))) {
        return Ok(Some(vec![text(rows, &data.identifiers[at])]));
    }
    let unchosen = (!source.reading.columns.is_empty() || !source.preparation.is_default())
        .then(|| data.read_beside(&source.input, &side_options(&[wanted.into()]), cx));
    if let Some(Ok(Dataset { values, names, .. })) = unchosen {
        let name = names.map_or_else(|| wanted.to_owned(), |names| names[0].clone());
        let values = ColourValues::Numbers(rows.iter().map(|&row| values[[row, 0]]).collect());
        return Ok(Some(vec![Colouring { name, values }]));
    }
    if source.preparation.categorical.iter().any(|own| own.eq_ignore_ascii_case(wanted)) {
        return from_file(&source.input.clone().with_column(wanted), data, rows, cx).map(Some);
    }
    file()
}

fn text(rows: &[usize], column: &TextColumn) -> Colouring {
    Colouring {
        name: if column.name.is_empty() { "index".into() } else { column.name.clone() },
        values: ColourValues::Text(rows.iter().map(|&row| column.cells[row].clone()).collect()),
    }
}

/// Each column of a table that has the data's rows, but an index. A gap in one is only a dot without
/// a colour.
fn from_file(input: &Input, data: &Rows, rows: &[usize], cx: &Context) -> Result<Vec<Colouring>> {
    let table = data.read_beside(input, &side_options(&[]).with_text_sufficient(), cx)?;
    let stem = input.name().file_prefix().unwrap_or_default().to_string_lossy();
    let numbers = table.values.columns().into_iter().enumerate().map(|(at, column)| Colouring {
        name: table
            .names
            .as_ref()
            .map_or_else(|| format!("{stem} {at}"), |names| names[at].clone()),
        values: ColourValues::Numbers(rows.iter().map(|&row| column[row]).collect()),
    });
    // Names that no two rows share make poor colours, so they come last.
    let repeats = |column: &&TextColumn| {
        let mut seen = std::collections::HashSet::new();
        !rows.iter().all(|&row| seen.insert(&column.cells[row]))
    };
    let is_asked = |name: &String| {
        if table.picked.is_empty() { !name.is_empty() } else { table.picked.contains(name) }
    };
    let named = table.identifiers.iter().filter(|column| is_asked(&column.name));
    let (groups, names): (Vec<_>, Vec<_>) = named.partition(repeats);
    let [groups, names] =
        [groups, names].map(|own| own.into_iter().map(|column| text(rows, column)));
    Ok(groups.chain(numbers).chain(names).take(SHOWN_COLUMNS).collect())
}
