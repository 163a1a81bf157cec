//! Running the models on the rows of the fit, and deciding how to read each output.

use std::collections::HashMap;

use levelset_core::batch::map_chunks;
use levelset_core::{Context, Error, Matrix, Result, TrainedModel, View};
use ndarray::Axis;

use super::classes::{contrasts, declared_classes, in_evident_order, leading_classes, lone_column};
use super::copies::discount_copies;
use super::readout::{Classes, Readout, Scale};
use super::scaling::{Scaling, missing_value_codes};
use super::{Signal, Signals, check_input, check_output};
use crate::audit::listed;
use crate::design::{Design, Measurement};
use crate::table::{Cells, FactorSet, MAX_OUTPUTS, Pattern};
use crate::{Model, OutputKind, Reading, Task};

/// The fewest complete rows that can be fitted.
const MIN_ROWS: usize = 30;

/// The signals, and their values on the complete rows of the fit.
pub(crate) struct Discovery {
    pub(crate) signals: Signals,
    pub(crate) design: Design,
    pub(crate) y: Matrix,
    /// Where the complete rows stand in `x`.
    pub(crate) complete: Vec<usize>,
    pub(crate) notes: Vec<String>,
}

/// One measurement, before scaling.
struct Unscaled {
    name: String,
    model: usize,
    cells: Cells,
    kind: OutputKind,
    readouts: Vec<Readout>,
}

/// An output column of a table row.
#[derive(Clone)]
struct Slot<'a> {
    task: &'a Task,
    column: usize,
    name: String,
}

/// `rows` are the user's numbers for the rows of `x`, and `table` has a row for each of the `tasks`.
pub(crate) fn discover(
    x: View,
    rows: &[usize],
    tasks: &[Task],
    table: &Pattern,
    cx: &Context,
) -> Result<Discovery> {
    let mut models: Vec<Model> = Vec::new();
    for task in tasks {
        if !models.iter().any(|model| model.is(&task.model)) {
            models.push(task.model.clone());
        }
    }
    check_input(&models, x, |row| rows[row])?;

    let (mut notes, mut measurements, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    let mut codes = Vec::new();
    for (index, model) in models.iter().enumerate() {
        let runs = runs(tasks.iter().zip(&table.rows).filter(|(task, _)| task.model.is(model)))?;
        let stage = format!("running {}", model.name());
        let mut y =
            map_chunks(x, 512, model.output_dim(), &stage, cx, |_, x| model.eval(x, &cx.silent()))?;
        codes.push(vec![Vec::new(); y.ncols()]);
        for (cells, slots) in runs {
            for slot in &slots {
                check_output(model, y.view(), &[slot.column], |row| rows[row])?;
                if model.is_predictions() {
                    codes[index][slot.column].extend(blank_codes(&mut y, slot, &mut notes));
                }
            }
            for (name, kind, readouts) in read_run(y.view(), &slots, &mut notes, cx)? {
                measurements.push(Unscaled { name, model: index, cells, kind, readouts });
            }
        }
        outputs.push(y);
    }

    let read: Vec<(&Unscaled, &Readout)> = measurements
        .iter()
        .flat_map(|m| m.readouts.iter().map(move |readout| (m, readout)))
        .collect();
    if read.len() > MAX_OUTPUTS {
        let expected = format!("at most {MAX_OUTPUTS}; choose among the models' outputs");
        return Err(Error::parameter("the number of outputs", read.len(), expected));
    }
    let raw = Matrix::from_shape_fn((x.nrows(), read.len()), |(row, i)| {
        read[i].1.value(outputs[read[i].0.model].row(row))
    });
    let complete: Vec<usize> =
        (0..x.nrows()).filter(|&row| raw.row(row).iter().all(|value| value.is_finite())).collect();
    if complete.len() < MIN_ROWS {
        let (gaps, cure) = match x.nrows() - complete.len() {
            0 => (String::new(), ""),
            gaps => (
                format!(" once {gaps} with a missing prediction are left out"),
                ", or leave out the models with gaps",
            ),
        };
        return Err(Error::input(format!(
            "there are only {} distinct rows{gaps}, and at least {MIN_ROWS} are needed (300 or more \
             for a good answer); add rows{cure}",
            complete.len()
        )));
    }
    let mut y = raw.select(Axis(0), &complete);
    let (mut signals, mut live) = (Vec::new(), Vec::new());
    for (&(measurement, readout), mut values) in read.iter().zip(y.columns_mut()) {
        let scaling = Scaling::of(values.view());
        live.push(scaling.is_some());
        let Some(scaling) = scaling else { continue };
        values.mapv_inplace(|value| scaling.at(value).0);
        let own_codes = readout.columns().iter().flat_map(|&c| &codes[measurement.model][c]);
        let mut missing_value_codes: Vec<f64> = own_codes.copied().collect();
        missing_value_codes.sort_unstable_by(f64::total_cmp);
        missing_value_codes.dedup();
        let (model, readout) = (measurement.model, readout.clone());
        signals.push(Signal { model, readout, scaling, missing_value_codes });
    }
    let columns: Vec<usize> = (0..live.len()).filter(|&column| live[column]).collect();
    let y = y.select(Axis(1), &columns).as_standard_layout().into_owned();
    notes.extend(drop_constant(&mut measurements, &live, &table.factors)?);
    let mut design = design(&table.factors, measurements);
    notes.extend(discount_copies(&mut design, raw.view(), &complete, &columns));
    let signals = Signals { input_dim: x.ncols(), models, signals };
    Ok(Discovery { signals, design, y, complete, notes })
}

/// Leaves out the readouts that are not `live`, such as dead units, and says so.
///
/// # Errors
/// If that leaves a factor with no output.
fn drop_constant(
    measurements: &mut Vec<Unscaled>,
    live: &[bool],
    factors: &[String],
) -> Result<Option<String>> {
    let mut live = live.iter();
    for measurement in measurements.iter_mut() {
        measurement.readouts.retain(|_| live.next() == Some(&true));
    }
    let dead: Vec<Unscaled> = measurements.extract_if(.., |m| m.readouts.is_empty()).collect();
    let measured =
        measurements.iter().fold(FactorSet::default(), |set, m| set | m.cells.possible());
    let cure = "check that the data is in the units and column order that";
    for measurement in &dead {
        if let Some(j) = (measurement.cells.possible() - measured).iter().next() {
            return Err(Error::input(format!(
                "{} gives the same value for every row, and no output of {} does better; {cure} it \
                 was trained on, or remove that factor from the table",
                measurement.name, factors[j]
            )));
        }
    }
    let names: Vec<String> = dead.into_iter().map(|measurement| measurement.name).collect();
    Ok((!names.is_empty()).then(|| {
        format!(
            "These outputs give the same value for every row, and were left out: {}. If they are \
             not dead units, {cure} the models were trained on.",
            listed(&names, "and")
        )
    }))
}

/// A model's columns, grouped so that those which might be one classifier stand together: a table
/// may give each class a row of its own.
fn runs<'a>(
    tasks: impl Iterator<Item = (&'a Task, &'a Cells)>,
) -> Result<Vec<(Cells, Vec<Slot<'a>>)>> {
    let mut runs: Vec<(Cells, Vec<Slot>)> = Vec::new();
    let mut claimed: HashMap<usize, (&Task, Cells)> = HashMap::new();
    for (task, &cells) in tasks {
        let columns = task.checked_columns()?;
        for &column in &columns {
            let (other, other_cells) = *claimed.entry(column).or_insert((task, cells));
            if other_cells != cells {
                return Err(Error::input(format!(
                    "{} and {} name the same output, but give it different factors; keep one row for it",
                    other.name, task.name
                )));
            }
        }
        // A row called net[3-5] has the outputs net[3], net[4] and net[5].
        let chosen = task
            .name
            .strip_prefix(task.model.name())
            .is_some_and(|rest| rest.trim_start().starts_with('['));
        let stem = if chosen { task.model.name() } else { &task.name };
        let slots = columns.iter().map(|&column| {
            let name =
                if columns.len() == 1 { task.name.clone() } else { format!("{stem}[{column}]") };
            Slot { task, column, name }
        });
        let open = |run: &&mut (Cells, Vec<Slot>)| {
            run.0 == cells
                && run.1[0].task.reading == Reading::Auto
                && task.reading == Reading::Auto
        };
        match runs.iter_mut().find(open) {
            Some(run) => run.1.extend(slots),
            None => runs.push((cells, slots.collect())),
        }
    }
    Ok(runs)
}

fn blank_codes(y: &mut Matrix, slot: &Slot, notes: &mut Vec<String>) -> Vec<f64> {
    let codes = missing_value_codes(y.column(slot.column));
    for code in &codes {
        if !y.column(slot.column).iter().any(|value| value == code) {
            continue;
        }
        notes.push(format!("{code} in {} was read as a missing prediction.", slot.name));
        y.column_mut(slot.column)
            .mapv_inplace(|value| if value == *code { f64::NAN } else { value });
    }
    codes
}

/// Splits a run of columns into classifiers and values.
fn read_run(
    y: View,
    mut slots: &[Slot],
    notes: &mut Vec<String>,
    cx: &Context,
) -> Result<Vec<(String, OutputKind, Vec<Readout>)>> {
    let mut found = Vec::new();
    while let Some(first) = slots.first() {
        let columns: Vec<usize> = slots.iter().map(|slot| slot.column).collect();
        let reading = first.task.reading;
        let classes = match reading {
            Reading::Auto => leading_classes(y, &columns),
            Reading::Values => None,
            Reading::Classes | Reading::OrderedClasses => Some(declared_classes(y, &columns)),
        };
        let (taken, rest) = slots.split_at(classes.as_ref().map_or(1, |c| c.columns.len()));
        found.push(match classes {
            Some(classes) => read_classes(y, classes, taken, notes, cx)?,
            None => match lone_column(y.column(first.column), first.column) {
                logit @ Readout::Logit { .. } if reading == Reading::Auto => {
                    (first.name.clone(), OutputKind::TwoClasses, vec![logit])
                }
                _ => (first.name.clone(), OutputKind::Value, vec![Readout::Value(first.column)]),
            },
        });
        slots = rest;
    }
    Ok(found)
}

fn read_classes(
    y: View,
    classes: Classes,
    slots: &[Slot],
    notes: &mut Vec<String>,
    cx: &Context,
) -> Result<(String, OutputKind, Vec<Readout>)> {
    let task = slots[0].task;
    let whole_task = slots.iter().all(|slot| std::ptr::eq(slot.task, task))
        && task.checked_columns()?.len() == slots.len();
    let names: Vec<&str> = slots.iter().map(|slot| slot.name.as_str()).collect();
    let name = if whole_task { task.name.clone() } else { names.join("|") };
    if !whole_task {
        notes.push(format!(
            "{} are one classifier's probabilities, and count as one output.",
            names.join(", ")
        ));
    }
    if classes.count() == 2 {
        return Ok((name, OutputKind::TwoClasses, vec![Readout::Ordered(classes)]));
    }
    if task.reading == Reading::OrderedClasses {
        if classes.scale == Scale::AllButLast {
            notes.push(format!(
                "The probabilities of {name} sum to less than 1, so the rest was taken as a highest \
                 class. If that is wrong, name every class."
            ));
        }
        return Ok((name, OutputKind::OrderedClasses, vec![Readout::Ordered(classes)]));
    }
    Ok(match in_evident_order(y, &classes, cx)? {
        Some(ordered) => {
            let place = |column: &usize| classes.columns.iter().position(|c| c == column);
            let order: Vec<String> =
                ordered.columns.iter().filter_map(place).map(|p| p.to_string()).collect();
            notes.push(format!(
                "The classes of {name} were found to lie in the order {} (by position, from 0).",
                order.join(" < ")
            ));
            (name, OutputKind::OrderedClasses, vec![Readout::Ordered(ordered)])
        }
        None => (name, OutputKind::UnorderedClasses, contrasts(&classes)),
    })
}

/// Lays the measurements out over the signals.
fn design(factors: &[String], unscaled: Vec<Unscaled>) -> Design {
    let mut measurements: Vec<Measurement> = Vec::new();
    for Unscaled { name, cells, kind, readouts, .. } in unscaled {
        let start = measurements.last().map_or(0, |measurement| measurement.signals.end);
        let signals = start..start + readouts.len();
        measurements.push(Measurement {
            name,
            cells,
            kind,
            signals,
            counts: true,
            is_noise: false,
        });
    }
    Design { factors: factors.to_vec(), measurements }
}
