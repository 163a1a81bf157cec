//! Samples of the data for the scores and the report, taken before a fit consumes it.

use std::path::Path;

use levelset_core::batch::first_non_finite;
use levelset_core::{Context, Error, Matrix, PointCloud, Points, Result, Seed, View, find_name};
use levelset_graph::{Distance, unit_rows};
use levelset_io::TextColumn;
use levelset_manifold::Data;
use levelset_report::{ColourValues, Colouring};
use levelset_validate::{Preservation, Preserved};
use ndarray::Axis;

use super::input::{Labelling, Source};
use crate::job::{Rows, positions, side_options, text_name};

/// The most rows that a report draws, and the most of the data's columns that it offers as colours.
const SHOWN_ROWS: usize = 20_000;
const SHOWN_COLUMNS: usize = 40;

/// The rows on which neighbourhoods are scored.
pub(super) struct Scored {
    settings: Preservation,
    rows: Vec<usize>,
    /// Their points, or all their distances. A sparse matrix may lack some.
    values: Option<Matrix>,
    precomputed: bool,
}

/// The scores, with the rows that they are about.
pub(super) struct Scores {
    pub(super) preserved: Preserved,
    pub(super) rows: Vec<usize>,
}

impl Scored {
    pub(super) fn take(data: &Data, distance: Distance, settings: Preservation) -> Self {
        let columns = if let Data::Points(cloud) = data { cloud.view().ncols() } else { 1 };
        let rows = settings.sample(data.nrows(), columns);
        let values = match data {
            Data::Points(cloud) => {
                let mut sample: PointCloud = cloud.view().select(&rows);
                // The fit names a row that has no direction.
                let scaled = distance != Distance::Cosine || unit_rows(&mut sample).is_ok();
                scaled.then(|| sample.view().gather(&Vec::from_iter(0..rows.len())))
            }
            Data::Distances(matrix) if matrix.shape().0 == matrix.shape().1 => {
                let stored = |i: usize, j: usize| {
                    Some(matrix.row(i).1[matrix.row(i).0.binary_search(&(j as u32)).ok()?])
                };
                let either =
                    |i, j| stored(i, j).or_else(|| stored(j, i)).or((i == j).then_some(0.0));
                let pairs = rows.iter().flat_map(|&i| rows.iter().map(move |&j| either(i, j)));
                let all: Option<Vec<f64>> = pairs.collect();
                all.and_then(|all| Matrix::from_shape_vec((rows.len(), rows.len()), all).ok())
            }
            _ => None,
        };
        Self { settings, rows, values, precomputed: matches!(data, Data::Distances(_)) }
    }

    /// Scores the rows that have coordinates, if there are distances between them all.
    pub(super) fn score(self, coordinates: View, cx: &Context) -> Result<Option<Scores>> {
        let embedded = |&at: &usize| {
            first_non_finite(coordinates.select(Axis(0), &[self.rows[at]]).view()).is_none()
        };
        let kept: Vec<usize> = (0..self.rows.len()).filter(embedded).collect();
        let Some(values) = self.values.filter(|_| kept.len() >= 3) else { return Ok(None) };
        let rows: Vec<usize> = kept.iter().map(|&at| self.rows[at]).collect();
        let (x, y) = (values.select(Axis(0), &kept), coordinates.select(Axis(0), &rows));
        let preserved = if self.precomputed {
            self.settings.measure_distances(x.select(Axis(1), &kept).view(), y.view(), cx)?
        } else {
            self.settings.measure(x.view().into(), y.view(), cx)?
        };
        Ok(Some(Scores { preserved, rows }))
    }
}

/// The rows that a report draws, with the user's own values for them.
pub(super) struct Shown {
    pub(super) rows: Vec<usize>,
    /// Their numbers in the file.
    pub(super) in_file: Vec<usize>,
    /// Those that the user asked for.
    pub(super) asked: Vec<Colouring>,
    pub(super) columns: Vec<Colouring>,
    pub(super) notes: Vec<String>,
}

impl Shown {
    pub(super) fn take(
        source: &Source,
        data: &Data,
        labelling: &Labelling,
        seed: Seed,
    ) -> Result<Self> {
        let mut rows = seed.random().distinct(data.nrows(), SHOWN_ROWS);
        rows.sort_unstable();
        let in_file: Vec<usize> = rows.iter().map(|&row| labelling.rows.in_file(row)).collect();
        let (asked, columns, notes) = Default::default();
        let mut shown = Self { rows, in_file: in_file.clone(), asked, columns, notes };
        // Columns that are not features can still be colours.
        let whole = (!source.columns.is_empty())
            .then(|| labelling.rows.read_beside(&source.path, &side_options(&[])).ok())
            .flatten();
        let (points, places, names) = match (&whole, data) {
            (Some(whole), _) => (Some(whole.values.view().into()), in_file.clone(), &whole.names),
            (None, Data::Points(cloud)) => {
                (Some(cloud.view()), shown.rows.clone(), &labelling.names)
            }
            _ => (None, Vec::new(), &None),
        };
        let texts = whole.as_ref().map_or(&labelling.rows.identifiers, |whole| &whole.identifiers);
        let width = points.map_or(0, |points: Points| points.ncols());
        let names = names
            .clone()
            .unwrap_or_else(|| positions(texts, width).map(|at| at.to_string()).collect());
        let numbers = |rows: &[usize], column: usize| {
            let value = |&row: &usize| {
                points.map_or(
                    f64::NAN,
                    |points| levelset_core::with_points!(points, x => Into::into(x[[row, column]])),
                )
            };
            Colouring {
                name: names[column].clone(),
                values: ColourValues::Numbers(rows.iter().map(value).collect()),
            }
        };
        let text_names: Vec<String> = texts.iter().map(|column| column.name.clone()).collect();
        for wanted in &source.colours {
            match (
                find_name(&names, wanted),
                find_name(&text_names, wanted)
                    .or_else(|| find_name(&text_names, &text_name(wanted))),
            ) {
                (Some(column), _) => shown.asked.push(numbers(&places, column)),
                (_, Some(column)) => shown.asked.push(text(&in_file, &texts[column])),
                _ if Path::new(wanted).is_file() => {
                    shown.asked.extend(from_file(Path::new(wanted), &labelling.rows, &in_file)?)
                }
                _ => {
                    return Err(Error::parameter(
                        "--color",
                        wanted,
                        "a column of the data, or a table with the same rows",
                    ));
                }
            }
        }
        shown
            .columns
            .extend(texts.iter().take(SHOWN_COLUMNS / 4).map(|column| text(&in_file, column)));
        shown.columns.extend((0..width.min(SHOWN_COLUMNS)).map(|column| numbers(&places, column)));
        shown.columns.retain(|own| shown.asked.iter().all(|asked| asked.name != own.name));
        if width > SHOWN_COLUMNS {
            shown.notes.push(format!("The colour menu has the first {SHOWN_COLUMNS} of {width} columns; --color NAME adds any other."));
        }
        Ok(shown)
    }
}

fn text(rows: &[usize], column: &TextColumn) -> Colouring {
    Colouring {
        name: if column.name.is_empty() { "index".into() } else { column.name.clone() },
        values: ColourValues::Text(rows.iter().map(|&row| column.cells[row].clone()).collect()),
    }
}

/// Each column of a table that has the data's rows, but an index. A gap in one is only a dot without
/// a colour.
fn from_file(path: &Path, data: &Rows, rows: &[usize]) -> Result<Vec<Colouring>> {
    let table = data.read_beside(path, &side_options(&[]).with_text_sufficient())?;
    let stem = path.file_prefix().unwrap_or_default().to_string_lossy();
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
    let named = table.identifiers.iter().filter(|column| !column.name.is_empty());
    let (groups, names): (Vec<_>, Vec<_>) = named.partition(repeats);
    let [groups, names] =
        [groups, names].map(|own| own.into_iter().map(|column| text(rows, column)));
    Ok(groups.chain(numbers).chain(names).take(SHOWN_COLUMNS).collect())
}
