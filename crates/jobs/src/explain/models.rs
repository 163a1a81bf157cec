//! A file of functions of the input's rows: a table of their values, or a model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use levelset_core::batch::check_width;
use levelset_core::{
    Context, Differentiable, Error, Matrix, Representation, Result, Setting, TrainedModel, View,
    Within, find_name,
};
use levelset_models::ColumnMatch;
use levelset_models::RowLayout;
use levelset_models::feeding::order_note;
use ndarray::{Array3, Axis, s};

use super::input::Input;
use crate::StoredModel;
use crate::job::{Rows, has_extension, incomplete, side_options, with_gap_named};
use crate::stored::{code, code_goes_by_name};
use crate::transform::{frames_for, table_for};

pub(super) enum Source {
    Exact(Arc<dyn Differentiable>),
    Values(Matrix),
}

pub(super) struct Opened {
    pub(super) names: Vec<String>,
    pub(super) source: Source,
    pub(super) notes: Vec<String>,
    /// What a model read besides its own file.
    pub(super) files_beside: Vec<PathBuf>,
}

/// The rows in which `values` has a gap. A column with no value at all is left out instead.
pub(super) fn gaps(values: View) -> Vec<usize> {
    let is_used = |&column: &usize| values.column(column).iter().any(|value| !value.is_nan());
    let used: Vec<usize> = (0..values.ncols()).filter(is_used).collect();
    incomplete(values.select(Axis(1), &used).view().into())
}

/// Some outputs of a model that reads some of `width` columns.
struct Wired {
    model: StoredModel,
    columns: Vec<usize>,
    width: usize,
    outputs: Vec<usize>,
}

impl TrainedModel for Wired {
    fn input_dim(&self) -> usize {
        self.width
    }

    fn output_dim(&self) -> usize {
        self.outputs.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(self
            .model
            .eval(x.select(Axis(1), &self.columns).view(), cx)?
            .select(Axis(1), &self.outputs))
    }
}

impl Differentiable for Wired {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        let (values, own) = self.model.jacobian(x.select(Axis(1), &self.columns).view(), cx)?;
        let mut jacobian = Array3::zeros((x.nrows(), self.output_dim(), self.width));
        for (slopes, &column) in
            own.select(Axis(1), &self.outputs).axis_iter(Axis(2)).zip(&self.columns)
        {
            jacobian.index_axis_mut(Axis(2), column).assign(&slopes);
        }
        Ok((values.select(Axis(1), &self.outputs), jacobian))
    }
}

pub(super) fn is_model(file: &levelset_io::Input) -> bool {
    has_extension(file.name(), "onnx") || has_extension(file.name(), "json") || code(file).is_some()
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Reads `columns` of a table, or all its numeric ones.
pub(super) fn open_table(
    file: &levelset_io::Input,
    columns: &[String],
    input: &Input,
    cx: &Context,
) -> Result<Opened> {
    let table = input.rows.read_beside(file, &side_options(columns), cx)?;
    let numbered =
        (0..table.values.ncols()).map(|column| format!("{}_{column}", stem(file.name())));
    let names = table.names.unwrap_or_else(|| numbered.collect());
    Ok(Opened {
        files_beside: Vec::new(),
        names,
        source: Source::Values(input.rows.keep(table.values)),
        notes: table.notes,
    })
}

/// The features that the model in `file` reads, with a note if it takes them in order. `None` if it
/// needs something else: other columns of the file, or features of its own.
fn features_read(
    model: &StoredModel,
    file: &levelset_io::Input,
    input: &Input,
) -> Result<(Option<Vec<usize>>, Option<String>)> {
    // Its columns may have the same names, and yet be aligned to another mean shape.
    if (model.featurizer().is_some() && input.molecule().is_some()) || input.is_prepared {
        return Ok((None, None));
    }
    let (inputs, names) = (model.inputs(), input.has_header().then_some(&input.names[..]));
    if let Some(names) = names {
        let matched = ColumnMatch::new(&inputs, names)?;
        let places = matched.places();
        if let Ok(Some(places)) = places {
            return Ok((Some(places), None));
        }
        let whole = input.whole().and_then(|whole| whole.names.as_deref());
        let is_in_file = whole.is_some_and(|all| matches!(model.find_columns(all), Ok(Some(_))));
        // Features that the user has listed may stand in for inputs of other names.
        let stand_in = places.is_ok() || (whole.is_some() && matched.agrees_with_order());
        if is_in_file || !stand_in || model.columns().is_some() {
            return Ok((None, None));
        }
    }
    if model.input_dim() != input.names.len() {
        return Ok((None, None));
    }
    let note = (!code_goes_by_name(file))
        .then(|| order_note(&file.display().to_string(), &inputs, Some(&input.names), &[]));
    Ok((Some((0..input.names.len()).collect()), note))
}

/// The `wanted` outputs, or all. Exact gradients are used if the model has any, and reads only features.
pub(super) fn open_model(
    file: &levelset_io::Input,
    wanted: &[String],
    input: &Input,
    cx: &Context,
) -> Result<Opened> {
    let (mut model, x) = (StoredModel::read(file, cx)?, input.features());
    let subject = format!("{} on {}", file.display(), input.data.display());
    model
        .settle_sizes(RowLayout { width: x.ncols(), names: Some(&input.names), arrays: &[] })
        .within(&subject)?;
    let files_beside = model.files_beside().to_vec();
    let names: Vec<String> = match model.names() {
        names if !has_extension(file.name(), "onnx") => names.to_vec(),
        [_] => vec![stem(file.name())],
        names => names.iter().map(|name| format!("{}.{name}", stem(file.name()))).collect(),
    };
    let find = |name: &String| {
        let expected = || format!("among the model's outputs, such as '{}'", names[0]);
        let found = find_name(&names, name).or_else(|| find_name(model.names(), name));
        found.ok_or_else(|| {
            Error::parameter(Setting::new("embedding_columns"), format!("'{name}'"), expected())
        })
    };
    let outputs: Vec<usize> = match wanted {
        [] => (0..names.len()).collect(),
        _ => wanted.iter().map(find).collect::<Result<_>>()?,
    };
    let names = outputs.iter().map(|&output| names[output].clone()).collect();
    let (columns, mut order) = features_read(&model, file, input).within(&subject)?;
    let rows = match columns {
        Some(columns) => {
            let first = x.slice(s![..1, ..]).select(Axis(1), &columns);
            // An embedding's Jacobian is made of differences, which a whole neighbourhood does better.
            if model.embedding().is_none()
                && !model.has_integer_input()
                && model.jacobian(first.view(), &cx.silent()).is_ok()
            {
                let source =
                    Source::Exact(Arc::new(Wired { model, columns, width: x.ncols(), outputs }));
                return Ok(Opened { names, source, notes: Vec::from_iter(order), files_beside });
            }
            x.select(Axis(1), &columns)
        }
        None if input.molecule().is_some() && model.featurizer().is_none() => x.to_owned(),
        None if input.molecule().is_some() => {
            input.rows.keep(frames_for(&model, input.data, &[], input.options, cx)?.0)
        }
        None => {
            let table;
            (table, order) = table_for(&mut model, file, input.data, &[], side_options(&[]), cx)?;
            input.rows.keep(input.rows.matched(table).within(&subject)?.values)
        }
    };
    check_width(rows.view(), model.input_dim()).within(&subject)?;
    // With gaps in what it reads, a model has no values; such rows are then dropped.
    let gaps = if input.rows.drops { incomplete(rows.view().into()) } else { Vec::new() };
    let mut complete = Rows::new(input.data.name(), rows.nrows(), true);
    complete.drop_rows(gaps)?;
    let rows = complete.keep(rows);
    let values = model.eval(rows.view(), cx).map_err(|error| {
        input
            .rows
            .renumbered(complete.renumbered(with_gap_named(error, rows.view())))
            .within(&subject)
    })?;
    let source = Source::Values(complete.spread(values).select(Axis(1), &outputs));
    let note = format!(
        "{} gives no exact gradients here, so slopes were fitted to its values.",
        file.display()
    );
    Ok(Opened { names, source, notes: order.into_iter().chain([note]).collect(), files_beside })
}
