//! A table of named columns with types: which of them are features, and which identify the rows.

use std::ops::Range;

use levelset_core::{Error, PointCloud, Result, message, with_points};

use crate::names::{
    is_identifier, is_unnamed, list, or_leave_out, quote, refuse_twins, select, set_aside,
};
use crate::precision::{Precision, first_refused};
use crate::{PointTable, ReadOptions, TextColumn, limits};

/// A format's columns. It decodes only those that are asked for.
pub trait Columns {
    /// At least one.
    fn rows(&self) -> usize;

    fn headings(&self) -> &[Heading];

    /// The rows' names, if the file has them apart from its columns.
    fn row_names(&self) -> Result<Option<TextColumn>>;

    /// The column at this `position`, which holds no lists, as text. A missing value is empty.
    fn text(&self, position: usize) -> Result<TextColumn>;

    /// The `features` side by side, in standard layout. A missing value is NaN.
    fn numbers(&self, features: &[Feature], in_single: bool) -> Result<PointCloud>;
}

/// What is known of a column before it is decoded.
#[derive(Clone, PartialEq)]
pub struct Heading {
    pub name: String,
    pub holds: Holds,
    /// The length of each cell's list, if the cells are lists.
    pub list_length: Option<usize>,
    /// The file marks it as naming the rows.
    pub is_index: bool,
    /// Its numbers stand for something that no distance should be taken of, such as categories.
    pub is_coded: bool,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "parquet"), allow(dead_code))]
pub enum Holds {
    Numbers {
        fit_single: bool,
    },
    Text,
    /// Binary data, lists of text, nested lists, or only nulls.
    Other,
}

/// A column of numbers, or some places in its lists.
#[derive(Clone)]
pub struct Feature {
    /// Among the headings.
    pub position: usize,
    /// `0..1` unless it holds lists.
    pub places: Range<usize>,
}

impl Heading {
    fn is_numeric(&self) -> bool {
        matches!(self.holds, Holds::Numbers { .. })
    }

    fn whole(&self, position: usize) -> Feature {
        Feature { position, places: 0..self.list_length.unwrap_or(1) }
    }

    fn name_at(&self, place: usize) -> String {
        match self.list_length {
            Some(_) => format!("{}_{place}", self.name),
            None => self.name.clone(),
        }
    }
}

pub fn check_text_cells(rows: usize, columns: usize) -> Result<()> {
    if rows.saturating_mul(columns) > limits::TEXT_CELLS {
        return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
    }
    Ok(())
}

pub fn features(
    table: &dyn Columns,
    options: &ReadOptions,
    precision: Precision,
) -> Result<PointTable> {
    let headings = table.headings();
    let header: Vec<String> = headings.iter().map(|heading| heading.name.clone()).collect();
    let chosen = choose(headings, &header, &options.columns)?;
    let Unchosen { numeric, mut identifiers, skipped } = Unchosen::of(table, &chosen, options)?;
    let features = if chosen.is_empty() { numeric } else { chosen };
    refuse_twins(&header, features.iter().map(|feature| &*header[feature.position]).collect())?;

    let mut names = Vec::new();
    for Feature { position, places } in &features {
        names.extend(places.clone().map(|place| headings[*position].name_at(place)));
        if names.len() > limits::COLUMNS {
            return Err(limits::exceeded(limits::COLUMNS, "columns"));
        }
    }
    let fits_single =
        |feature: &Feature| headings[feature.position].holds == Holds::Numbers { fit_single: true };
    let in_single = precision == Precision::Stored && features.iter().all(fits_single);
    let points = table.numbers(&features, in_single)?;
    check_values(&points, &names, options)?;

    if let Some(row_names) = table.row_names()? {
        check_text_cells(table.rows(), identifiers.len() + 1)?;
        identifiers.insert(0, row_names);
    }
    let mut notes = Vec::from_iter(set_aside(&identifiers, names.len(), options)?);
    if !skipped.is_empty() {
        notes.push(format!("skipped as empty, binary or nested: {}", list(&skipped)));
    }
    Ok(PointTable::new(points, Some(names), identifiers, notes))
}

/// The columns that were not chosen by name.
#[derive(Default)]
struct Unchosen {
    numeric: Vec<Feature>,
    identifiers: Vec<TextColumn>,
    skipped: Vec<String>,
}

impl Unchosen {
    fn of(table: &dyn Columns, chosen: &[Feature], options: &ReadOptions) -> Result<Self> {
        let mut sorted = Self::default();
        for (position, heading) in table.headings().iter().enumerate() {
            if chosen.iter().any(|feature| feature.position == position) {
                continue;
            }
            if heading.holds == Holds::Other {
                sorted.skipped.push(heading.name.clone());
                continue;
            }
            let names_rows = !heading.is_numeric()
                || heading.is_index
                || options.is_categorical(&heading.name)
                || is_unnamed(&heading.name)
                || (options.measurements_only && heading.is_coded);
            if heading.list_length.is_none() && (names_rows || is_identifier(&heading.name)) {
                check_text_cells(table.rows(), sorted.identifiers.len() + 1)?;
                let column = table.text(position)?;
                // Fractions under a name such as `index` are measurements after all.
                if names_rows || !column.cells.iter().any(|cell| cell.contains('.')) {
                    sorted.identifiers.push(column);
                    continue;
                }
            }
            sorted.numeric.push(heading.whole(position));
        }
        Ok(sorted)
    }
}

/// The features that `wanted` names: whole columns, or places such as `embedding_3`.
fn choose(headings: &[Heading], header: &[String], wanted: &[String]) -> Result<Vec<Feature>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut names = header.to_vec();
    let mut candidates =
        Vec::from_iter(headings.iter().zip(0..).map(|(heading, at)| heading.whole(at)));
    for (position, heading) in headings.iter().enumerate() {
        for place in 0..heading.list_length.unwrap_or(0) {
            names.push(heading.name_at(place));
            candidates.push(Feature { position, places: place..place + 1 });
        }
    }
    let numeric = |found: usize| {
        let Feature { position, places } = &candidates[found];
        if headings[*position].is_numeric() {
            return Ok(Feature { position: *position, places: places.clone() });
        }
        Err(Error::input(message![
            "column ",
            quote(&header[*position]),
            " does not hold numbers or lists of numbers; convert it",
            or_leave_out()
        ]))
    };
    select(Some(&names), names.len(), wanted)?.into_iter().map(numeric).collect()
}

fn check_values(points: &PointCloud, names: &[String], options: &ReadOptions) -> Result<()> {
    let refused = with_points!(points.view(), x => {
        first_refused(x.as_slice().expect("the layout is standard"), options.missing_allowed)
    });
    let Some((at, value)) = refused else { return Ok(()) };
    let (row, column) = (at / names.len(), quote(&names[at % names.len()]));
    let fault = if value.is_nan() { "missing" } else { "infinite" };
    Err(Error::input(message![
        "row {row} (counting from 0), column {column}: the value is {fault}; ",
        options.cure_for(value)
    ]))
}
