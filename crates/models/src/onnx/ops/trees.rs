//! The tree ensembles of `ai.onnx.ml`.

use std::collections::{BTreeMap, HashMap};

use levelset_core::Result;

use super::Operator::{self, Prepared};
use super::features::table;
use super::forest::outcome::{EQUAL, GREATER, LESS, MISSING};
use super::forest::{Aggregate, Forest, Fork, Vote};
use super::scores::{both_classes, labels, post_transform};
use super::{Call, Kernel, unknown};
use crate::onnx::engine::{Tensor, sizes};
use crate::onnx::proto::Node;

pub fn find(name: &str) -> Option<Operator> {
    Some(Prepared(match name {
        "TreeEnsembleRegressor" => |node, _| regressor(node),
        "TreeEnsembleClassifier" => |node, _| classifier(node),
        _ => return None,
    }))
}

/// Numbers given as floats, or since version 3 as a tensor that may hold doubles.
fn numbers(node: &Node, name: &str) -> Result<Vec<f64>> {
    match node.tensor(&format!("{name}_as_tensor"))? {
        Some(tensor) => tensor.to_f64(),
        None => Ok(node.floats(name).iter().map(|&value| value.into()).collect()),
    }
}

/// The outcomes that take the true branch, or `None` for a leaf.
fn accepted(mode: &[u8]) -> Result<Option<u8>> {
    Ok(Some(match mode {
        b"LEAF" => return Ok(None),
        b"BRANCH_LEQ" => LESS | EQUAL,
        b"BRANCH_LT" => LESS,
        b"BRANCH_GTE" => GREATER | EQUAL,
        b"BRANCH_GT" => GREATER,
        b"BRANCH_EQ" => EQUAL,
        // A NaN is unequal to everything.
        b"BRANCH_NEQ" => LESS | GREATER | MISSING,
        other => return Err(unknown("mode", &String::from_utf8_lossy(other))),
    }))
}

/// Reads the trees, with the votes in the attributes that start with `prefix`.
fn read_forest(node: &Node, prefix: &str, columns: usize, aggregate: Aggregate) -> Result<Forest> {
    let [trees, ids, features, if_false, if_true, missing] = [
        "treeids",
        "nodeids",
        "featureids",
        "falsenodeids",
        "truenodeids",
        "missing_value_tracks_true",
    ]
    .map(|name| node.ints(&format!("nodes_{name}")));
    let (modes, thresholds) = (node.strings("nodes_modes"), numbers(node, "nodes_values")?);
    let lengths = [ids.len(), features.len(), if_false.len(), if_true.len(), thresholds.len()];
    let agree = lengths == [modes.len(); 5]
        && trees.len() == modes.len()
        && (missing.is_empty() || missing.len() == modes.len());
    ensure!(agree, "the lists that describe the nodes differ in length");
    let places: HashMap<_, _> = (0..ids.len()).map(|at| ((trees[at], ids[at]), at)).collect();
    ensure!(places.len() == ids.len(), "two nodes of a tree have the same number");
    let place = |tree: i64, id: i64| {
        places.get(&(tree, id)).copied().ok_or_else(|| fault!("tree {tree} has no node {id}"))
    };

    let (mut forks, mut leaves, mut is_child) = (Vec::new(), Vec::new(), vec![false; ids.len()]);
    for (at, mode) in modes.iter().enumerate() {
        let accepts = accepted(mode)?;
        leaves.push(accepts.is_none());
        let Some(accepts) = accepts else {
            forks.push(Fork::leaf(at));
            continue;
        };
        let children = [place(trees[at], if_false[at])?, place(trees[at], if_true[at])?];
        children.iter().for_each(|&child| is_child[child] = true);
        let tracks_missing = missing.get(at).is_some_and(|&flag| flag != 0);
        forks.push(Fork {
            threshold: thresholds[at],
            feature: sizes(&[features[at]])?[0] as u32,
            accepts: if tracks_missing { accepts | MISSING } else { accepts },
            children: children.map(|child| child as u32),
        });
    }
    // A tree's root is its first node that is no child. With none, it has a cycle, found below.
    let mut roots = BTreeMap::new();
    for at in (0..ids.len()).filter(|&at| !is_child[at]).chain(0..ids.len()) {
        roots.entry(trees[at]).or_insert(at as u32);
    }

    let [trees, ids, targets] =
        ["treeids", "nodeids", "ids"].map(|name| node.ints(&format!("{prefix}_{name}")));
    let (targets, weights) = (sizes(targets)?, numbers(node, &format!("{prefix}_weights"))?);
    let agree = [trees.len(), ids.len(), targets.len()] == [weights.len(); 3];
    ensure!(agree, "the lists that describe the leaves differ in length");
    let vote = |at: usize| {
        Ok(Vote { leaf: place(trees[at], ids[at])?, column: targets[at], weight: weights[at] })
    };
    let votes = (0..weights.len()).map(vote).collect::<Result<_>>()?;
    Forest::new(forks, &leaves, roots.into_values().collect(), votes, columns, aggregate)
}

/// A function from a call to its scores, with the base values added.
fn scorer(forest: Forest, base: &[f64]) -> Result<impl Fn(&Call) -> Result<Tensor> + use<>> {
    let (needed, base) =
        (forest.width(), Tensor::vector(if base.is_empty() { &[0.0] } else { base })?);
    Ok(move |c: &Call| {
        let x = table(c)?;
        let width = x.shape()[1];
        ensure!(width >= needed, "the trees read {needed} columns, but their input has {width}");
        let scores = forest.scores(c.run, &x)?;
        c.run.cast(&c.run.add(&scores, &base)?.reshape(scores.shape())?, x.kind())
    })
}

fn regressor(node: &Node) -> Result<Kernel> {
    let aggregate = match node.text("aggregate_function", "SUM")? {
        "SUM" => Aggregate::Sum,
        "AVERAGE" => Aggregate::Average,
        "MIN" => Aggregate::Min,
        "MAX" => Aggregate::Max,
        other => return Err(unknown("aggregate_function", other)),
    };
    let targets = sizes(&[node.required_int("n_targets")?])?[0];
    let forest = read_forest(node, "target", targets, aggregate)?;
    let scores = scorer(forest, &numbers(node, "base_values")?)?;
    Ok(Box::new(move |c| Ok(vec![post_transform(c, &scores(c)?)?])))
}

/// With two classes, exporters store only the second one's score, under the first one's number.
/// It is a probability if it has no transform and no weight is negative, and otherwise a margin.
fn classifier(node: &Node) -> Result<Kernel> {
    let (classes, mut base) = (node.class_count(), numbers(node, "base_values")?);
    let one_score =
        classes == 2 && base.len() < 2 && node.ints("class_ids").iter().all(|&id| id == 0);
    let is_probability = node.text("post_transform", "NONE")? == "NONE"
        && numbers(node, "class_weights")?.iter().all(|&weight| weight >= 0.0);
    let columns = if one_score { 1 } else { classes };
    base.resize(base.len().max(columns), 0.0);
    let scores = scorer(read_forest(node, "class", columns, Aggregate::Sum)?, &base)?;
    Ok(Box::new(move |c| {
        let mut scores = scores(c)?;
        if one_score {
            scores = both_classes(c.run, &scores, f64::from(is_probability))?;
        }
        Ok(vec![labels(c, &scores)?, post_transform(c, &scores)?])
    }))
}
