//! A table of points, as every kind of certificate reads it.

use levelset_core::{Context, Error, Result, Setting, message};
use levelset_io::{Dataset, Input, feature_names, read_dataset};

use super::scope::{Scope, Selection};
use crate::job::{Rows, data_options, side_options};
use crate::molecule::is_trajectory;

/// Fewer rows may agree with a column of measurements by chance.
const LEAST_MATCHING_ROWS: usize = 20;

/// The selected rows of a table.
pub(crate) struct Table {
    pub(crate) data: Dataset,
    /// The names of its columns or, without a header, their positions in the file.
    pub(crate) features: Vec<String>,
    pub(crate) scope: Scope,
}

/// The `columns` of a table or, if none are named, its measurements. For a certificate, those that it was made with.
pub(super) fn read_features(
    input: &Input,
    columns: &[String],
    selection: Selection,
    cx: &Context,
) -> Result<Table> {
    let Some(recorded) = selection.recorded else {
        return read(input, columns, true, selection, cx);
    };
    // Version 1 records all the numeric columns as an empty list.
    if selection.is_version_1() || !columns.is_empty() {
        return read(input, columns, false, selection, cx);
    }
    // The same numbers under other names, or under none, are the same data.
    match read(input, &[], true, selection, cx) {
        Ok(table) if table.features == recorded.features => Ok(table),
        found => read(input, recorded.features, false, selection, cx).or(found),
    }
}

fn read(
    input: &Input,
    columns: &[String],
    measurements_only: bool,
    selection: Selection,
    cx: &Context,
) -> Result<Table> {
    let is_label = |name: &str| name.eq_ignore_ascii_case("label");
    let has_labels = |data: &Dataset| data.names.iter().flatten().any(|name| is_label(name));
    let drops = selection.drops();
    let with = |options: levelset_io::ReadOptions| {
        let options = options.with_measurements_only(measurements_only);
        read_dataset(input, &options.with_certified(selection.recorded.is_some()), cx)
    };
    // A gap among the labels is no fault of the features.
    let mut data = with(data_options(columns, drops)).or_else(|error| {
        let gappy = (!drops && columns.is_empty()).then(|| with(side_options(&[])));
        gappy.and_then(Result::ok).filter(has_labels).ok_or(error)
    })?;
    // Labels among the features would certify themselves.
    if columns.is_empty() && has_labels(&data) {
        data.retain_features(|name| !is_label(name));
        data.notes.push("The column 'label' is not used as a feature.".into());
    }
    data.identifiers.retain(|column| !is_label(&column.name));
    let features =
        feature_names(data.names.as_deref(), &data.identifiers, columns, data.values.ncols());
    let mut rows = Rows::of(input.name(), &mut data, drops)?;
    rows.require_all(input.name(), data.values.view(), data.names.as_deref().unwrap_or_default())?;
    let scope = selection.apply(rows, None, cx)?;
    data.values = scope.rows.keep(data.values);
    if let Some(labels) = scope.labels.as_ref().filter(|_| columns.is_empty()) {
        let is_telling = |name: &String| {
            data.values.nrows() >= LEAST_MATCHING_ROWS
                || (data.names.is_some() && name.eq_ignore_ascii_case(&labels.column))
        };
        let mut named = features.iter().zip(data.values.columns()).filter(|own| is_telling(own.0));
        if let Some((name, _)) = named.find(|(_, column)| labels.are(column.view(), &scope.rows)) {
            let fault = message![
                "its column '{name}' holds the labels, which as a feature would certify themselves; name the features with ",
                Setting::new("columns")
            ];
            return Err(Error::input(fault).within(input.display()));
        }
    }
    data.notes.extend(scope.notes());
    Ok(Table { data, features, scope })
}

/// As [`read_features`], for rows that are taken to be independent draws.
pub(crate) fn read_draws(
    input: &Input,
    columns: &[String],
    selection: Selection,
    cx: &Context,
) -> Result<Table> {
    if is_trajectory(input) {
        let fault = "a trajectory's frames are correlated, which this guarantee does not cover; \
                     give a table of independent rows";
        return Err(Error::input(fault).within(input.display()));
    }
    read_features(input, columns, selection, cx)
}
