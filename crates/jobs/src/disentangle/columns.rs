//! The data of a dependency table's models, and the columns of it that each reads.

use std::collections::{BTreeSet, HashMap};

use levelset_core::{Context, Error, Result, TrainedModel, Within};
use levelset_disentangle::Model;
use levelset_disentangle::selector::Group;
use levelset_io::{Dataset, Input, ReadOptions, read_dataset};
use levelset_models::feeding::{columns_for, may_pick_columns, order_note, random_note};
use levelset_models::{Formula, NamedInput, OnnxModel, Selection, list_names};

use crate::job::{layout, narrowed};

/// A model that the table names, before it is given its columns.
pub(super) struct Reader {
    pub(super) name: String,
    /// Where the table first names it, for a message.
    pub(super) place: String,
    pub(super) kind: ReaderKind,
}

pub(super) enum ReaderKind {
    Onnx(Box<OnnxModel>),
    /// It is given every column, and may find its own among them `by_name`.
    Code {
        model: Model,
        by_name: bool,
    },
}

impl Reader {
    fn inputs(&self) -> &[NamedInput] {
        match &self.kind {
            ReaderKind::Onnx(model) => model.inputs(),
            ReaderKind::Code { .. } => &[],
        }
    }

    /// Takes any open sizes from the `data`, which gets a note on outputs that are left out. Returns the outputs.
    pub(super) fn settle(&mut self, data: &mut Dataset) -> Result<Vec<Group>> {
        match &mut self.kind {
            ReaderKind::Code { model, .. } => Ok(vec![Group {
                name: "output".into(),
                columns: 0..model.output_dim(),
                classes: None,
            }]),
            ReaderKind::Onnx(model) => {
                model.settle_sizes(layout(data)).within(&self.name).within(&self.place)?;
                data.notes.extend(random_note(&self.name, model));
                // A flat file does not say that its rows are images, but their model does.
                let mut shapes = model.row_shapes();
                if let (Some(shape), None) = (shapes.next(), shapes.next())
                    && data.arrays.iter().all(|(_, own)| own.len() < 2)
                    && shape.iter().product::<usize>() == data.values.ncols()
                {
                    data.arrays = vec![(String::new(), shape.to_vec())];
                }
                Ok(model.outputs().iter().map(Group::from).collect())
            }
        }
    }

    fn columns(&self, names: &[String], listed: bool) -> Result<Option<Vec<usize>>> {
        columns_for(self.inputs(), names, listed).within(&self.name).within(&self.place)
    }
}

/// The columns that some model or formula reads, if each finds its own by name. A fault is
/// reported later, when the models are connected.
fn columns_read(readers: &[Reader], formulas: &[&str], header: &[String]) -> Option<Vec<usize>> {
    let mut read = BTreeSet::new();
    for reader in readers {
        read.extend(reader.columns(header, false).ok()??);
    }
    for text in formulas {
        read.extend(Formula::parse(text, header).ok()?.columns());
    }
    Some(read.into_iter().collect())
}

/// Reads the `listed` columns, or else those that the models name, or else all.
pub(super) fn read_data(
    input: &Input,
    mut options: ReadOptions,
    listed: &[String],
    readers: &[Reader],
    formulas: &[&str],
    cx: &Context,
) -> Result<Dataset> {
    options = options.with_arrays(
        readers.iter().flat_map(Reader::inputs).map(|input| input.name.clone()).collect(),
    );
    let all_may_pick = readers.iter().all(|reader| may_pick_columns(reader.inputs()));
    if listed.is_empty() && !readers.is_empty() && all_may_pick {
        options = narrowed(options, input, cx, |header| columns_read(readers, formulas, header))?;
    }
    read_dataset(input, &options, cx)
}

/// Fails if two models that are fed in order would take an input of one name from different columns.
fn check_orders_agree(readers: &[&Reader]) -> Result<()> {
    let is_by_column = |inputs: &[NamedInput]| inputs.iter().all(|input| input.width == 1);
    let mut first_seen = HashMap::new();
    for reader in readers.iter().filter(|reader| is_by_column(reader.inputs())) {
        for (place, input) in reader.inputs().iter().enumerate() {
            let (other_place, other) =
                *first_seen.entry(&input.name).or_insert((place, &reader.name));
            if other_place != place {
                let fault = format!(
                    "'{}' is input {place} of {} but input {other_place} of {other} (counting from \
                     0), so no one order of the columns suits both; give the data a header with the \
                     inputs' names",
                    input.name, reader.name
                );
                return Err(Error::input(fault).within(&reader.place));
            }
        }
    }
    Ok(())
}

/// The `readers` as models of the rows of `data`, which gets a note on those that are fed in order.
pub(super) fn connect(
    readers: Vec<Reader>,
    data: &mut Dataset,
    listed: &[String],
) -> Result<Vec<Model>> {
    let names = data.names.as_deref();
    let columns = readers
        .iter()
        .map(|reader| names.map_or(Ok(None), |names| reader.columns(names, !listed.is_empty())));
    let columns: Vec<Option<Vec<usize>>> = columns.collect::<Result<_>>()?;
    let is_in_order = |(reader, columns): &(&Reader, &Option<Vec<usize>>)| {
        columns.is_none() && !matches!(reader.kind, ReaderKind::Code { by_name: true, .. })
    };
    let in_order: Vec<&Reader> =
        readers.iter().zip(&columns).filter(is_in_order).map(|own| own.0).collect();
    check_orders_agree(&in_order)?;
    if let Some(first) = in_order.first() {
        let models = match in_order.len() {
            count if count > 1 && count == readers.len() => "the models".to_owned(),
            _ => list_names(in_order.iter().map(|reader| &reader.name)),
        };
        let is_shared = in_order.iter().all(|reader| reader.inputs() == first.inputs());
        let inputs = if is_shared { first.inputs() } else { &[] };
        data.notes.push(order_note(&models, inputs, names, listed));
    }
    let width = data.values.ncols();
    let models = readers.into_iter().zip(columns).map(|(reader, columns)| match reader.kind {
        ReaderKind::Code { model, .. } => Ok(model),
        ReaderKind::Onnx(model) => {
            let selection = columns.map(|columns| Selection { columns, width });
            let model = selection.into_iter().try_fold(*model, OnnxModel::with_selection)?;
            Ok(Model::onnx(reader.name, model))
        }
    });
    models.collect()
}
