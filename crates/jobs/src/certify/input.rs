//! A table of points, as every kind of certificate reads it.

use levelset_core::{Context, Error, Features, Result, Setting, message, with_points};
use levelset_io::{Dataset, Input, PointTable, ReadOptions, feature_names, read_features};
use ndarray::Axis;

use super::scope::{Scope, Selection};
use crate::job::{Rows, data_options, side_options};
use crate::molecule::is_trajectory;

/// Fewer rows may agree with a column of measurements by chance.
const LEAST_MATCHING_ROWS: usize = 20;

/// The selected rows of a table.
pub(crate) struct Table<D = Dataset> {
    pub(crate) data: D,
    /// The names of its columns or, without a header, their positions in the file.
    pub(crate) features: Vec<String>,
    pub(crate) scope: Scope,
}

/// Those rows before they are prepared.
pub(crate) type Unprepared = Table<PointTable<Features>>;

/// What the preparation adds to the reader's options.
pub(crate) type ForReader<'a> = &'a dyn Fn(ReadOptions) -> ReadOptions;

/// The `columns` of a table or, if none are named, its measurements. For a certificate, those that it was made with.
pub(super) fn read_table(
    input: &Input,
    columns: &[String],
    for_reader: ForReader,
    selection: Selection,
    cx: &Context,
) -> Result<Unprepared> {
    let read = |columns: &[String], measurements_only: bool| {
        let options = |own: ReadOptions| for_reader(own).with_measurements_only(measurements_only);
        read(input, columns, &options, selection, cx)
    };
    let Some(recorded) = selection.recorded else { return read(columns, true) };
    // Version 1 records all the numeric columns as an empty list.
    if selection.is_version_1() || !columns.is_empty() {
        return read(columns, !selection.is_version_1());
    }
    // The same numbers under other names, or under none, are the same data.
    match read(&[], true) {
        Ok(table) if table.features == recorded.features => Ok(table),
        found => read(recorded.features, false).or(found),
    }
}

fn read(
    input: &Input,
    columns: &[String],
    options: ForReader,
    selection: Selection,
    cx: &Context,
) -> Result<Unprepared> {
    // Labels among the features would certify themselves, and weights are no coordinates.
    let apart: Vec<String> = selection.columns_of(input).chain(["label".into()]).collect();
    let is_apart = |name: &String| apart.iter().any(|own| own.eq_ignore_ascii_case(name));
    let has_apart = |data: &PointTable<Features>| {
        data.points.dense().is_some() && data.names.iter().flatten().any(is_apart)
    };
    let drops = selection.drops();
    let with = |own: ReadOptions| {
        read_features(
            input,
            &options(own).with_double_precision().with_certified(selection.recorded.is_some()),
            cx,
        )
    };
    // A gap among the labels is no fault of the features.
    let mut data = with(data_options(columns, drops)).or_else(|error| {
        let gappy = (!drops && columns.is_empty()).then(|| with(side_options(&[])));
        gappy.and_then(Result::ok).filter(has_apart).ok_or(error)
    })?;
    if columns.is_empty() && has_apart(&data) {
        let names = data.names.take().unwrap_or_default();
        let (aside, kept): (Vec<usize>, Vec<usize>) =
            (0..names.len()).partition(|&at| is_apart(&names[at]));
        data = data.map(|x| x.into_matrix().select(Axis(1), &kept).into());
        data.names = Some(kept.into_iter().map(|at| names[at].clone()).collect());
        data.notes.extend(
            aside
                .into_iter()
                .map(|at| format!("The column '{}' is not used as a feature.", names[at])),
        );
    }
    data.identifiers.retain(|column| !column.name.eq_ignore_ascii_case("label"));
    let (count, width) = data.points.shape();
    let features = feature_names(data.names.as_deref(), &data.identifiers, columns, width);
    let rows = Rows::new(input.name(), count, drops);
    let mut rows = rows.with_table(std::mem::take(&mut data.identifiers), data.empty_rows.clone());
    rows.drop_incomplete_in(&data.points, data.names.as_deref())?;
    if let Some(levelset_core::Points::F64(x)) = data.points.dense() {
        rows.require_all(input.name(), x, data.names.as_deref().unwrap_or_default())?;
    }
    let scope = selection.apply(rows, None, cx)?;
    let x = std::mem::replace(&mut data.points, levelset_core::Matrix::zeros((0, 0)).into());
    data.points = scope.rows.keep_features(x)?;
    if let (Some(labels), Some(x), true) = (&scope.labels, data.points.dense(), columns.is_empty())
    {
        let is_telling = |name: &String| {
            x.nrows() >= LEAST_MATCHING_ROWS
                || (data.names.is_some() && name.eq_ignore_ascii_case(&labels.column))
        };
        let holds_labels = |at: usize| with_points!(x, x => labels.are(x.column(at).iter().map(|&own| Into::into(own)), &scope.rows));
        if let Some(at) = (0..width).find(|&at| is_telling(&features[at]) && holds_labels(at)) {
            let fault = message![
                "its column '",
                &features[at],
                "' holds the labels, which as a feature would certify themselves; name the features with ",
                Setting::new("columns")
            ];
            return Err(Error::input(fault).within(input.display()));
        }
    }
    data.notes.extend(scope.notes());
    Ok(Table { data, features, scope })
}

/// As [`read_table`], for rows that are taken to be independent draws.
pub(crate) fn read_unprepared_draws(
    input: &Input,
    columns: &[String],
    for_reader: ForReader,
    selection: Selection,
    cx: &Context,
) -> Result<Unprepared> {
    if is_trajectory(input) {
        let fault = "a trajectory's frames are correlated, which this guarantee does not cover; \
                     give a table of independent rows";
        return Err(Error::input(fault).within(input.display()));
    }
    read_table(input, columns, for_reader, selection, cx)
}

/// The same, for rows that are used as they are.
pub(crate) fn read_draws(
    input: &Input,
    columns: &[String],
    selection: Selection,
    cx: &Context,
) -> Result<Table> {
    let Table { data, features, scope } =
        read_unprepared_draws(input, columns, &|options| options, selection, cx)?;
    Ok(Table { data: data.into(), features, scope })
}
