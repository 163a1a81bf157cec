//! A list of edges, as every kind of certificate reads it.

use levelset_cluster::Affinity;
use levelset_core::{Context, Csr, Error, Result, Setting, Within, message};
use levelset_io::{EdgeList, EdgeOptions, Input};

use super::scope::{Scope, Selection};
use crate::job::Edges;

/// The share by which a pair's two directions may differ, having been rounded in a file.
const SYMMETRY_TOLERANCE: f64 = 1e-9;

pub(super) struct Graph {
    pub(super) affinity: Affinity,
    pub(super) scope: Scope,
    /// Which weights a statement is about, as a sentence.
    pub(super) weights: String,
    pub(super) notes: Vec<String>,
}

/// What becomes of a pair whose two directions have different weights.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asymmetry {
    /// The graph is directed, and all its pairs get the sum of their directions.
    Added,
    Refused,
}

/// Drops one direction of each pair that is listed in both, and returns whether the two were added instead.
fn merge_directions(list: &mut EdgeList, asymmetry: Asymmetry, is_version_1: bool) -> Result<bool> {
    let n = list.nodes.len();
    let arcs = Csr::from_triplets(n, n, list.edges.iter().copied())?;
    // The total weights of a pair's two directions, if it is listed in both.
    let both = |&(from, to, _): &(u32, u32, f64)| {
        let (from, to) = (from as usize, to as usize);
        (from != to).then_some([arcs.get(from, to)?, arcs.get(to, from)?])
    };
    let differ =
        |[there, back]: [f64; 2]| (there - back).abs() > SYMMETRY_TOLERANCE * there.max(back);
    let two_way = || list.edges.iter().filter_map(|edge| Some((edge, both(edge)?)));
    let listed_twice = two_way().count();
    let uneven = two_way().find(|own| list.is_weighted && differ(own.1));
    if let Some((&(from, to, _), [there, back])) =
        uneven.filter(|_| asymmetry == Asymmetry::Refused)
    {
        return Err(Error::input(format!(
            "the weights are asymmetric: {there} from '{}' to '{}', and {back} back; list each pair \
             once, with the sum or the mean of the two",
            list.nodes[from as usize], list.nodes[to as usize]
        )));
    }
    // Version 1 merged the directions only where asymmetry is refused, and only if every pair had both.
    let is_whole_matrix = listed_twice == list.edges.iter().filter(|edge| edge.0 != edge.1).count();
    if uneven.is_some() || (is_version_1 && (asymmetry == Asymmetry::Added || !is_whole_matrix)) {
        return Ok(listed_twice > 0);
    }
    let is_kept = |edge: &(u32, u32, f64)| match both(edge) {
        Some([there, back]) if differ([there, back]) => there > back,
        Some(_) => edge.0 < edge.1,
        None => true,
    };
    let before = list.edges.len();
    list.edges.retain(is_kept);
    let repeats = before - list.edges.len();
    list.notes.extend((repeats > 0).then(|| {
        format!("A pair that is listed in both directions counts once, so {repeats} of the {before} edges are repeats.")
    }));
    Ok(false)
}

impl Graph {
    /// The selected edges, as undirected. The `columns` of their ends and weights may be named.
    pub(super) fn read(
        input: &Input,
        columns: &[String],
        asymmetry: Asymmetry,
        selection: Selection,
        cx: &Context,
    ) -> Result<Self> {
        let options = EdgeOptions::default().with_columns(columns.to_vec());
        let list = options.with_certified(selection.recorded.is_some()).read(input, cx)?;
        let Edges { mut list, rows, mut nodes } =
            Edges::new(input.name(), list, true, selection.drops())?;
        let isolated = isolated(&list);
        if let Some(&node) = isolated.first().filter(|_| !selection.drops()) {
            let cure =
                message![", or go on without such nodes with ", Setting::new("drop_incomplete")]
                    .offered();
            let fault = message![
                "node '",
                &list.nodes[node],
                "' is isolated, since it has no edge; remove it",
                cure
            ];
            return Err(Error::input(fault).within(input.display()));
        }
        nodes.drop_rows(isolated.iter().copied())?;
        let mut scope = selection.apply(nodes, Some(rows), cx)?;
        scope.left_out.isolated = isolated;
        list.notes.extend(scope.notes());
        Edges::restrict(&mut list, scope.edges.as_mut().expect("it was given"), &mut scope.rows)?;
        let are_added = merge_directions(&mut list, asymmetry, selection.is_version_1())
            .within(input.display())?;
        let weights = match list.edges.iter().any(|edge| edge.2 != 1.0) {
            true => format!("The weights are the column {}", list.columns[2]),
            false => "Every edge has the weight 1".to_owned(),
        } + if are_added { ", and a pair's two directions are added." } else { "." };
        let affinity = affinity(&list).within(input.display())?;
        Ok(Self { affinity, scope, weights, notes: list.notes })
    }
}

/// The nodes that a matrix or a format for graphs declares, and no edge has.
fn isolated(list: &EdgeList) -> Vec<usize> {
    // An end that is missing has the number after the last node's.
    let mut is_joined = vec![false; list.nodes.len() + 1];
    list.edges
        .iter()
        .flat_map(|edge| [edge.0, edge.1])
        .for_each(|node| is_joined[node as usize] = true);
    (0..list.nodes.len()).filter(|&node| !is_joined[node]).collect()
}

fn affinity(list: &EdgeList) -> Result<Affinity> {
    let mut degrees = vec![0.0; list.nodes.len()];
    for &(a, b, weight) in &list.edges {
        [a, b].iter().for_each(|&node| degrees[node as usize] += weight);
    }
    if let Some(node) = degrees.iter().position(|&degree| degree == 0.0) {
        return Err(Error::input(format!(
            "node '{}' is isolated, since its edges all have weight 0; remove those edges",
            list.nodes[node]
        )));
    }
    Affinity::from_edges(list.nodes.len(), &list.edges)
}
