//! Points and graphs, as every kind of certificate reads them.

use std::path::Path;

use levelset_cluster::Affinity;
use levelset_core::{Csr, Error, Result, Within, find_name};
use levelset_io::{Dataset, EdgeList, read_dataset, read_edges};
use ndarray::Axis;

use super::scope::{Scope, Selection};
use crate::job::{Edges, Rows, data_options, side_options};
use crate::molecule::is_trajectory;

/// The share by which a pair's two directions may differ, having been rounded in a file.
const SYMMETRY_TOLERANCE: f64 = 1e-9;

pub(super) struct Graph {
    pub(super) affinity: Affinity,
    pub(super) scope: Scope,
    pub(super) notes: Vec<String>,
}

/// The `columns` of a table or, if none are named, all the numeric ones but `label`, in the rows that
/// are selected.
pub(super) fn read_features(
    path: &Path,
    columns: &[String],
    selection: Selection,
) -> Result<(Dataset, Scope)> {
    let is_label = |name: &str| name.eq_ignore_ascii_case("label");
    let drops = selection.drops();
    // A gap among the labels is no fault of the features.
    let mut data = read_dataset(path, &data_options(columns, drops)).or_else(|error| {
        let gappy = (!drops && columns.is_empty()).then(|| read_dataset(path, &side_options(&[])));
        let has_labels = |data: &Dataset| data.names.iter().flatten().any(|name| is_label(name));
        gappy.and_then(Result::ok).filter(has_labels).ok_or(error)
    })?;
    // Labels among the features would certify themselves.
    if let Some(names) = data
        .names
        .as_mut()
        .filter(|names| columns.is_empty() && names.iter().any(|name| is_label(name)))
    {
        data.values = data.values.select(
            Axis(1),
            &(0..names.len()).filter(|&i| !is_label(&names[i])).collect::<Vec<_>>(),
        );
        names.retain(|name| !is_label(name));
        data.notes.push("The column 'label' is not used as a feature.".into());
    }
    data.identifiers.retain(|column| !is_label(&column.name));
    let mut rows = Rows::of(path, &mut data, drops)?;
    rows.require_all(path, data.values.view(), data.names.as_deref().unwrap_or_default())?;
    let scope = selection.apply(rows, None)?;
    data.values = scope.rows.keep(data.values);
    if let Some(labels) = scope.labels.as_ref().filter(|_| columns.is_empty())
        && let Some(at) = find_name(data.names.as_deref().unwrap_or_default(), &labels.column)
        && labels.are(data.values.column(at), &scope.rows)
    {
        let fault = format!(
            "its column '{}' holds the labels, which as a feature would certify themselves; name \
             the features with --columns",
            labels.column
        );
        return Err(Error::input(fault).within(path.display()));
    }
    data.notes.extend(scope.notes());
    Ok((data, scope))
}

/// The same, for rows that are taken to be independent draws.
pub(crate) fn read_draws(
    path: &Path,
    columns: &[String],
    selection: Selection,
) -> Result<(Dataset, Scope)> {
    if is_trajectory(path) {
        let fault = "a trajectory's frames are correlated, which this guarantee does not cover; \
                     give a table of independent rows";
        return Err(Error::input(fault).within(path.display()));
    }
    read_features(path, columns, selection)
}

/// Fails if a pair is listed in both directions with different weights. A whole symmetric matrix
/// keeps one triangle, since here the weights' scale matters.
fn check_symmetry(list: &mut EdgeList) -> Result<()> {
    let n = list.nodes.len();
    let arcs = Csr::from_triplets(n, n, list.edges.iter().copied())?;
    let (mut both, mut once) = (0, 0);
    for i in 0..n {
        let (others, weights) = arcs.row(i);
        for (j, &weight) in others.iter().map(|&j| j as usize).zip(weights).filter(|arc| arc.0 != i)
        {
            let (returns, values) = arcs.row(j);
            match returns.binary_search(&(i as u32)).map(|at| values[at]) {
                Err(_) => once += 1,
                Ok(back) if (weight - back).abs() > SYMMETRY_TOLERANCE * weight.max(back) => {
                    return Err(Error::input(format!(
                        "the weights are asymmetric: {weight} from '{}' to '{}', and {back} back; \
                         list each pair once, with the sum or the mean of the two",
                        list.nodes[i], list.nodes[j]
                    )));
                }
                Ok(_) => both += usize::from(i < j),
            }
        }
    }
    if both > 0 && once == 0 {
        list.edges.retain(|edge| edge.0 <= edge.1);
        list.notes.push("Every pair is listed in both directions, and counts once.".into());
    } else if both > 0 {
        list.notes.push(format!(
            "Each edge is read as undirected. {both} of the {} pairs are listed in both directions, \
             and so have twice the weight.",
            both + once
        ));
    }
    Ok(())
}

/// The edges that are selected.
fn read_list(path: &Path, selection: Selection) -> Result<(EdgeList, Scope)> {
    let Edges { mut list, rows, nodes } =
        Edges::new(path, read_edges(path)?, true, selection.drops())?;
    let mut scope = selection.apply(nodes, Some(rows))?;
    list.notes.extend(scope.notes());
    Edges::restrict(&mut list, scope.edges.as_mut().expect("it was given"), &mut scope.rows)?;
    Ok((list, scope))
}

impl Graph {
    /// Every edge is undirected, and repeats add up.
    pub(super) fn read(path: &Path, selection: Selection) -> Result<Self> {
        let (list, scope) = read_list(path, selection)?;
        Self::of(list, scope).within(path.display())
    }

    /// The same, but a pair's two directions must agree.
    pub(super) fn read_symmetric(path: &Path, selection: Selection) -> Result<Self> {
        let (mut list, scope) = read_list(path, selection)?;
        check_symmetry(&mut list).and_then(|()| Self::of(list, scope)).within(path.display())
    }

    fn of(list: EdgeList, scope: Scope) -> Result<Self> {
        let mut degrees = vec![0.0; list.nodes.len()];
        list.edges.iter().for_each(|&(a, b, weight)| {
            [a, b].iter().for_each(|&node| degrees[node as usize] += weight)
        });
        if let Some(node) = degrees.iter().position(|&degree| degree == 0.0) {
            return Err(Error::input(format!(
                "node '{}' is isolated, since its edges all have weight 0; remove those edges",
                list.nodes[node]
            )));
        }
        let affinity = Affinity::from_edges(list.nodes.len(), &list.edges)?;
        Ok(Self { affinity, scope, notes: list.notes })
    }
}
