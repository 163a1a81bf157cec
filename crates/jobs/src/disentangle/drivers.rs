//! What each factor is in terms of the data: the result's ranking of columns, their table, and the report's part.

use levelset_core::stats::column_variances;
use levelset_core::{
    Context, Differentiable, Matrix, Representation, Result, Seed, Setting, TrainedModel, Vector,
    View, message,
};
use levelset_disentangle::DisentanglerFit;
use levelset_edit::{Drivers, KnownFactors};
use levelset_io::{OutputFile, TextColumn};
use levelset_report::{Block, Cell, Figure, Picture, Table, fixed};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::images::Image;
use crate::job::Rows;
use crate::job::summary::aside;

/// The columns that a result lists for each factor, and those that a table of rows shows.
const LISTED: usize = 10;
const SHOWN: usize = 6;
/// A weaker column is not listed.
const FAINT: f64 = 0.005;

const GUIDE: &str = "Read by the models: how far the factor moves with one column while the others stay. Moves with it: how far \
    the column moves with the factor while the other factors stay. Both are in standard deviations. A column can move with a factor and go \
    unread, and neither shows a cause.";

/// The columns of the data that matter most to one column of the factors.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FactorDrivers {
    /// The factor's column.
    pub factor: String,
    /// Those that the models read it from, the strongest first. It is not known of predictions, or of many columns without gradients.
    pub read: Option<Vec<Driver>>,
    /// Those that move with it, the strongest first.
    pub moving: Option<Vec<Driver>>,
}

/// One column of the data.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Driver {
    /// Its name.
    pub column: String,
    /// The root mean square slope between it and the factor, in standard deviations.
    pub strength: f64,
}

/// The rows that the factors are described by.
pub(super) struct Described<'a> {
    pub(super) x: View<'a>,
    pub(super) names: Vec<String>,
    pub(super) image: Option<Image>,
    /// The fit's models read these rows.
    pub(super) is_read: bool,
}

/// The drivers of each column of a fit's factors.
pub(super) struct Ranking<'a> {
    data: Described<'a>,
    fit: &'a DisentanglerFit,
    drivers: Vec<Drivers>,
}

fn strongest(strengths: &Vector, count: usize) -> Vec<usize> {
    let mut order =
        Vec::from_iter((0..strengths.len()).filter(|&column| strengths[column] >= FAINT));
    order.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
    order.truncate(count);
    order
}

/// Four digits, however large the value.
fn short(value: f64) -> String {
    format!("{value:.3e}").parse::<f64>().map_or(String::new(), |value| {
        if value.is_nan() { String::new() } else { value.to_string() }
    })
}

impl<'a> Ranking<'a> {
    pub(super) fn new(
        data: Described<'a>,
        fit: &'a DisentanglerFit,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let model = &fit.model;
        let mut known = model
            .class_factors()
            .into_iter()
            .fold(KnownFactors::new(model.names(), fit.values.clone()), KnownFactors::with_classes);
        for (name, period) in model.names().iter().zip(model.periods()) {
            known =
                period.into_iter().fold(known, |known, period| known.with_periodic(name, period));
        }
        let readers = (
            data.is_read.then_some(model as &dyn TrainedModel),
            data.is_read.then_some(model as &dyn Differentiable),
        );
        Ok(Self { drivers: Drivers::of(data.x, &known, readers, seed, cx)?, data, fit })
    }

    fn each(&self) -> impl Iterator<Item = (&String, &Drivers)> {
        self.fit.model.names().iter().zip(&self.drivers)
    }

    pub(super) fn listed(&self) -> Vec<FactorDrivers> {
        let list = |strengths: &Vector| {
            let driver = |column: usize| Driver {
                column: self.data.names[column].clone(),
                strength: strengths[column],
            };
            strongest(strengths, LISTED).into_iter().map(driver).collect()
        };
        self.each()
            .map(|(name, own)| FactorDrivers {
                factor: name.clone(),
                read: own.read.as_ref().map(list),
                moving: own.moving.as_ref().map(list),
            })
            .collect()
    }

    /// A row for each column of the data, unless nothing is known.
    pub(super) fn table(&self) -> Option<OutputFile> {
        let both = self.each().flat_map(|(name, own)| {
            [(format!("{name}_read"), &own.read), (format!("{name}_moving"), &own.moving)]
        });
        let (names, columns): (Vec<_>, Vec<_>) =
            both.filter_map(|(name, own)| Some((name, own.as_ref()?))).unzip();
        let values =
            Matrix::from_shape_fn((self.data.names.len(), names.len()), |(row, column)| {
                columns[column][row]
            });
        (!names.is_empty()).then(|| OutputFile::Table {
            identifiers: vec![TextColumn::new("column", self.data.names.clone())].into(),
            names,
            values,
        })
    }

    fn bars(&self, heading: &str, strengths: &Option<Vector>) -> Vec<Block> {
        let table = |strengths: &Vector| {
            let order = strongest(strengths, SHOWN);
            let row = |&column: &usize| -> [Cell; 3] {
                let strength = strengths[column];
                [
                    self.data.names[column].as_str().into(),
                    fixed(strength, 2).into(),
                    Cell::bar(Some(strength / strengths[order[0]]), None),
                ]
            };
            Table::new([heading, "Strength", ""], order.iter().map(row)).into()
        };
        strengths.iter().map(table).collect()
    }

    /// The strengths as images. A pixel's move is in its own units, or else those that hardly vary would glare.
    fn maps(&self, image: Image, drivers: &Drivers, deviations: &Vector) -> Block {
        let both = [
            ("read by the models", drivers.read.clone()),
            ("moves with it", drivers.moving.as_ref().map(|own| own * deviations)),
        ];
        let picture = |(caption, strengths): (&str, Option<Vector>)| {
            let strengths = strengths?;
            Some(Picture {
                caption: caption.into(),
                pixels: image.pixels(
                    strengths.view(),
                    [0.0, strengths.fold(0.0, |most, &own| own.max(most))],
                ),
            })
        };
        Figure::Pictures(both.into_iter().filter_map(picture).collect()).into()
    }

    fn real_rows(&self, factor: usize, rows: &Rows) -> Block {
        let (Drivers { rows_along: along, moving, .. }, x) = (&self.drivers[factor], self.data.x);
        let value = |row: usize| short(self.fit.values[[row, factor]]);
        if let Some(image) = self.data.image {
            let range = x
                .select(Axis(0), along)
                .fold([f64::MAX, f64::MIN], |[least, most], &own| [own.min(least), own.max(most)]);
            let picture = |&row: &usize| Picture {
                caption: format!("{}\nrow {}", value(row), rows.in_file(row)),
                pixels: image.pixels(x.row(row), range),
            };
            return Figure::Pictures(along.iter().map(picture).collect()).into();
        }
        let (columns, texts) =
            (moving.as_ref().map_or(Vec::new(), |own| strongest(own, SHOWN)), &rows.identifiers);
        let names = texts
            .iter()
            .map(|text| &text.name)
            .chain([&self.fit.model.names()[factor]])
            .chain(columns.iter().map(|&column| &self.data.names[column]));
        let cells = along.iter().map(|&row| {
            let own =
                texts.iter().map(|text| text.cells[rows.in_file(row)].clone()).chain([value(row)]);
            Vec::from_iter(
                [rows.in_file(row).to_string()]
                    .into_iter()
                    .chain(own)
                    .chain(columns.iter().map(|&column| short(x[[row, column]]))),
            )
        });
        Table::new(["Row".to_owned()].into_iter().chain(names.cloned()), cells)
            .with_word_columns(1..=texts.len())
            .into()
    }

    /// The report's part. It holds some of the `rows` only if `shows_rows`.
    pub(super) fn section(&self, rows: &Rows, shows_rows: bool) -> Block {
        let deviations = column_variances(self.data.x.into()).sqrt();
        let of_factor = |(factor, (name, own)): (usize, (&String, &Drivers))| {
            let ranking = match self.data.image {
                Some(image) => self.maps(image, own, &deviations),
                None => Block::Beside([
                    self.bars("Read by the models", &own.read),
                    self.bars("Moves with it", &own.moving),
                ]),
            };
            Block::section(
                name,
                [ranking].into_iter().chain(shows_rows.then(|| self.real_rows(factor, rows))),
            )
        };
        let on_rows = match shows_rows {
            true => message![
                "Below each are real rows from its low values to its high ones, in which the other factors are nearly the same."
            ],
            false => message![
                message!["For real rows along each factor, pass ", Setting::new("show_rows"), "."]
                    .offered()
            ],
        };
        let known = self.each().enumerate().filter(|(_, (_, own))| own.moving.is_some());
        let parts = Vec::from_iter(known.map(of_factor));
        let guide = (!parts.is_empty()).then(|| aside(message![GUIDE, " ", on_rows]));
        Block::section("What each factor is", guide.into_iter().chain(parts))
    }
}
