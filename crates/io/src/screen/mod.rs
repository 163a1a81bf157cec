//! Keeps what is no measurement out of the features, since a distance would be about it.

mod codes;
mod column;
mod graphs;

use levelset_core::{Error, PointCloud, Result, Setting, message, with_points};
use ndarray::{Array2, ArrayView2};

use crate::names::{list, quote};
use crate::precision::{Real, keep_columns};
use crate::{PointTable, ReadOptions, TextColumn, feature_names, text_name};
use column::Role;
pub(crate) use graphs::refuse_sparse_graph;

/// `table` with its counters among the identifiers, or an error where it may mean something else.
/// A format that `is_measured` has neither counters nor codes, but may hold a graph.
pub(crate) fn screened(
    mut table: PointTable,
    is_measured: bool,
    options: &ReadOptions,
) -> Result<PointTable> {
    if is_measured {
        if options.measurements_only && options.columns.is_empty() {
            with_points!(table.points.view(), x => graphs::refuse_matrix(x))?;
        }
        return Ok(table);
    }
    let labels = |table: &PointTable| {
        let count = table.points.view().ncols();
        feature_names(table.names.as_deref(), &table.identifiers, &options.columns, count)
    };
    if options.measurements_only && options.columns.is_empty() {
        let labels = labels(&table);
        let counters = with_points!(table.points.view(), x => counters(x, &table, &labels))?;
        if !counters.is_empty() {
            set_aside(&mut table, &counters, &labels);
        }
    }
    if options.codes_refused {
        let labels = labels(&table);
        with_points!(table.points.view(), x => codes::refuse(x, &labels))?;
    }
    Ok(table)
}

/// The features that only name the rows.
fn counters<T: Real>(
    x: ArrayView2<T>,
    table: &PointTable,
    labels: &[String],
) -> Result<Vec<usize>> {
    graphs::refuse(x, table.names.as_deref(), &table.identifiers)?;
    let unsure = |name: &str, doubt: &str| {
        let name = quote(name);
        Error::input(message![
            "column {name} {doubt}; name the features with ",
            Setting::new("columns"),
            ", with it or without it"
        ])
    };
    if let Some(name) = column::misread_coordinate(&table.identifiers, labels) {
        return Err(unsure(name, "may number the rows or be a coordinate"));
    }
    let roles: Vec<Role> = (0..x.ncols()).map(|at| Role::of(&labels[at], x.column(at))).collect();
    // With nothing beside it, such a column is what the user wants analysed.
    if !roles.contains(&Role::Measurement) {
        return Ok(Vec::new());
    }
    let mut counters = Vec::new();
    for (at, role) in roles.into_iter().enumerate() {
        match role {
            Role::Measurement => {}
            Role::Counter => counters.push(at),
            Role::Unsure(doubt) => return Err(unsure(&labels[at], doubt)),
        }
    }
    Ok(counters)
}

fn set_aside(table: &mut PointTable, counters: &[usize], labels: &[String]) {
    for &at in counters {
        let name = if table.names.is_some() { labels[at].clone() } else { text_name(&labels[at]) };
        table.identifiers.push(with_points!(table.points.view(), x => {
            TextColumn::of_numbers(name, x.column(at).iter().map(|&value| Into::into(value)))
        }));
    }
    let kept: Vec<usize> = (0..labels.len()).filter(|at| !counters.contains(at)).collect();
    let named = |columns: &[usize]| Vec::from_iter(columns.iter().map(|&at| labels[at].clone()));
    table.names = table.names.take().map(|_| named(&kept));
    table.notes.push(format!(
        "kept as identifiers, since they number the rows or subjects: {}",
        list(&named(counters))
    ));
    table.points = match std::mem::replace(&mut table.points, Array2::<f64>::zeros((0, 0)).into()) {
        PointCloud::F32(x) => keep_columns(x, &kept).into(),
        PointCloud::F64(x) => keep_columns(x, &kept).into(),
        _ => unreachable!("the readers give single or double precision"),
    };
}
