//! Running the models on the rows of the fit, and making signals of their outputs.

use levelset_core::batch::map_chunks;
use levelset_core::{Context, Error, Matrix, Result, TrainedModel, View};
use ndarray::{Axis, concatenate};

use super::copies::discount_copies;
use super::embedding::Directions;
use super::reading::{Group, Slot, read_run, runs};
use super::readout::Readout;
use super::scaling::{LEAST_CODE, Scaling, missing_value_codes};
use super::{Signal, Signals, check_input, check_output};
use crate::audit::listed;
use crate::design::{Design, Measurement};
use crate::table::{Cells, FactorSet, MAX_OUTPUTS, Pattern};
use crate::{Model, OutputKind, Task};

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
    group: Group,
    model: usize,
    cells: Cells,
    /// Rows × readouts.
    values: Matrix,
    /// The principal components of an embedding, until it is condensed.
    components: Option<Directions>,
    missing_value_codes: Vec<f64>,
}

/// The measurements of the model with this `index`. Its outputs are not kept, since they may be very wide.
fn measure(
    (index, model): (usize, &Model),
    runs: Vec<(Cells, Vec<Slot>)>,
    (x, rows): (View, &[usize]),
    has_table: bool,
    notes: &mut Vec<String>,
    cx: &Context,
) -> Result<Vec<Unscaled>> {
    let stage = format!("running {}", model.name());
    let mut y =
        map_chunks(x, 512, model.output_dim(), &stage, cx, |_, x| model.eval(x, &cx.silent()))?;
    let (mut measurements, mut codes) = (Vec::new(), vec![Vec::new(); y.ncols()]);
    for (cells, slots) in runs {
        cx.check_cancelled()?;
        for slot in &slots {
            check_output(model, y.view(), &[slot.column], |row| rows[row])?;
            if model.is_predictions() {
                codes[slot.column].extend(blank_codes(&mut y, slot, notes));
            }
        }
        for group in read_run(y.view(), &slots, has_table.then_some(cells), notes, cx)? {
            let columns = Vec::from_iter(group.readouts.iter().flat_map(Readout::columns).copied());
            let mut missing_value_codes =
                Vec::from_iter(columns.iter().flat_map(|&c| &codes[c]).copied());
            missing_value_codes.sort_unstable_by(f64::total_cmp);
            missing_value_codes.dedup();
            let (values, components) = if group.kind == OutputKind::Embedding {
                let (components, dead) = Directions::principal(y.view(), columns, cx)?;
                let dead =
                    if dead > 0 { format!(", {dead} of them constant") } else { String::new() };
                let count = group.readouts.len();
                notes.push(format!(
                    "{} was read as one embedding of {count} columns{dead}.",
                    group.name
                ));
                (components.leading().to_owned(), Some(components))
            } else {
                let value = |(row, i): (usize, usize)| group.readouts[i].value(y.row(row));
                (Matrix::from_shape_fn((y.nrows(), group.readouts.len()), value), None)
            };
            measurements.push(Unscaled {
                group,
                model: index,
                cells,
                values,
                components,
                missing_value_codes,
            });
        }
    }
    Ok(measurements)
}

fn side_by_side<'a>(measurements: impl Iterator<Item = &'a Unscaled>, rows: &[usize]) -> Matrix {
    let parts = Vec::from_iter(measurements.map(|measurement| measurement.values.view()));
    match concatenate(Axis(1), &parts) {
        Ok(all) => all.select(Axis(0), rows).as_standard_layout().into_owned(),
        Err(_) => Matrix::zeros((rows.len(), 0)),
    }
}

/// The rows, of `count`, in which every measurement has a value.
fn complete_rows(measurements: &[Unscaled], count: usize) -> Result<Vec<usize>> {
    let is_complete = |&row: &usize| {
        measurements
            .iter()
            .all(|measurement| measurement.values.row(row).iter().all(|v| v.is_finite()))
    };
    let complete: Vec<usize> = (0..count).filter(is_complete).collect();
    if complete.len() >= MIN_ROWS {
        return Ok(complete);
    }
    let (gaps, cure) = match count - complete.len() {
        0 => (String::new(), ""),
        gaps => (
            format!(" once {gaps} with a missing prediction are left out"),
            ", or leave out the models with gaps",
        ),
    };
    Err(Error::input(format!(
        "there are only {} distinct rows{gaps}, and at least {MIN_ROWS} are needed (300 or more \
         for a good answer); add rows{cure}",
        complete.len()
    )))
}

/// Replaces the components of each embedding by the directions that are kept.
fn condense(measurements: &mut [Unscaled], complete: &[usize], cx: &Context) -> Result<()> {
    let mut condensed = Vec::new();
    for (index, measurement) in measurements.iter().enumerate() {
        let Some(components) = &measurement.components else { continue };
        if components.values.ncols() > 0 {
            let others = measurements.iter().enumerate().filter(|(other, _)| *other != index);
            let others = side_by_side(others.map(|(_, other)| other), complete);
            condensed.push((index, Some(components.condensed(complete, others.view(), cx)?)));
        } else {
            condensed.push((index, None));
        }
    }
    for (index, directions) in condensed {
        let measurement = &mut measurements[index];
        let projections = directions.iter().flat_map(Directions::projections);
        measurement.group.readouts = projections.map(Readout::Projection).collect();
        if let Some(directions) = directions {
            measurement.values = directions.values;
        }
    }
    Ok(())
}

fn check_count(measurements: &[Unscaled], count: impl Fn(&Unscaled) -> usize) -> Result<()> {
    match measurements.iter().map(count).sum::<usize>() {
        ..=MAX_OUTPUTS => Ok(()),
        count => {
            let expected = format!(
                "at most {MAX_OUTPUTS}; choose among the models' outputs, or name all the columns of \
                 an embedding in one row"
            );
            Err(Error::parameter("the number of outputs", count, expected))
        }
    }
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

    let (mut notes, mut measurements, has_table) =
        (Vec::new(), Vec::new(), !table.factors.is_empty());
    for (index, model) in models.iter().enumerate() {
        let own = tasks.iter().zip(&table.rows).enumerate();
        let runs = runs(own.filter(|(_, (task, _))| task.model.is(model)))?;
        measurements.extend(measure((index, model), runs, (x, rows), has_table, &mut notes, cx)?);
    }
    check_count(
        &measurements,
        |own| if own.components.is_some() { 1 } else { own.values.ncols() },
    )?;
    let complete = complete_rows(&measurements, x.nrows())?;
    condense(&mut measurements, &complete, cx)?;
    check_count(&measurements, |own| own.values.ncols())?;

    let raw = side_by_side(measurements.iter(), &complete);
    let mut y = raw.clone();
    let read =
        measurements.iter().flat_map(|m| m.group.readouts.iter().map(move |readout| (m, readout)));
    let (mut signals, mut live) = (Vec::new(), Vec::new());
    for ((measurement, readout), mut values) in read.zip(y.columns_mut()) {
        let is_embedding = measurement.group.kind == OutputKind::Embedding;
        let scaling = if is_embedding { Some(Scaling::NONE) } else { Scaling::of(values.view()) };
        live.push(scaling.is_some());
        let Some(scaling) = scaling else { continue };
        values.mapv_inplace(|value| scaling.at(value).0);
        let (model, readout) = (measurement.model, readout.clone());
        let missing_value_codes = measurement.missing_value_codes.clone();
        signals.push(Signal { model, readout, scaling, missing_value_codes });
    }
    let columns: Vec<usize> = (0..live.len()).filter(|&column| live[column]).collect();
    let y = y.select(Axis(1), &columns).as_standard_layout().into_owned();
    notes.extend(drop_constant(&mut measurements, &live, &table.factors)?);
    let mut design = design(&table.factors, measurements);
    notes.extend(discount_copies(&mut design, raw.view(), &columns));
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
        measurement.group.readouts.retain(|_| live.next() == Some(&true));
    }
    let dead: Vec<Unscaled> =
        measurements.extract_if(.., |m| m.group.readouts.is_empty()).collect();
    let measured =
        measurements.iter().fold(FactorSet::default(), |set, m| set | m.cells.possible());
    let cure = "check that the data is in the units and column order that";
    for measurement in &dead {
        if let Some(j) = (measurement.cells.possible() - measured).iter().next() {
            return Err(Error::input(format!(
                "{} gives the same value for every row, and no output of {} does better; {cure} it \
                 was trained on, or remove that factor from the table",
                measurement.group.name, factors[j]
            )));
        }
    }
    if measurements.is_empty() {
        return Err(Error::input(format!(
            "no output varies between the rows; name some models, and {cure} they were trained on"
        )));
    }
    let names: Vec<String> = dead.into_iter().map(|measurement| measurement.group.name).collect();
    Ok((!names.is_empty()).then(|| {
        format!(
            "These outputs give the same value for every row, and were left out: {}. If they are \
             not dead units, {cure} the models were trained on.",
            listed(&names, "and")
        )
    }))
}

fn blank_codes(y: &mut Matrix, slot: &Slot, notes: &mut Vec<String>) -> Vec<f64> {
    let codes = missing_value_codes(y.column(slot.column));
    let has_large = y.column(slot.column).iter().any(|value| value.abs() >= LEAST_CODE);
    for code in codes.iter().filter(|_| has_large) {
        if !y.column(slot.column).iter().any(|value| value == code) {
            continue;
        }
        notes.push(format!("{code} in {} was read as a missing prediction.", slot.name));
        y.column_mut(slot.column)
            .mapv_inplace(|value| if value == *code { f64::NAN } else { value });
    }
    codes
}

/// Lays the measurements out over the signals.
fn design(factors: &[String], unscaled: Vec<Unscaled>) -> Design {
    let mut measurements: Vec<Measurement> = Vec::new();
    for Unscaled { group: Group { name, tasks, kind, readouts }, cells, .. } in unscaled {
        let start = measurements.last().map_or(0, |measurement| measurement.signals.end);
        let signals = start..start + readouts.len();
        measurements.push(Measurement {
            name,
            tasks,
            cells,
            kind,
            signals,
            counts: true,
            copy_of: None,
            is_noise: false,
        });
    }
    Design {
        factors: factors.to_vec(),
        dimensions: vec![1; factors.len()],
        is_learned: false,
        measurements,
    }
}
