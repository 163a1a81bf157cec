//! The tree ensembles of `ai.onnx.ml`.

use std::collections::{BTreeMap, HashMap};

use levelset_core::Result;

use super::Operator::{self, Prepared};
use super::features::table;
use super::forest::outcome::{EQUAL, GREATER, LESS, MISSING};
use super::forest::{Aggregate, Forest, Fork, Vote};
use super::scores::{both_classes, labels, post_transform, transform};
use super::{Call, Kernel, unknown};
use crate::onnx::engine::{Tensor, sizes};
use crate::onnx::proto::Node;

pub fn find(name: &str) -> Option<Operator> {
    Some(Prepared(match name {
        "TreeEnsembleRegressor" => |node, _| regressor(node),
        "TreeEnsembleClassifier" => |node, _| classifier(node),
        "TreeEnsemble" => |node, _| ensemble(node),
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

/// The entry of `choices` that `number` stands for.
fn numbered<T: Copy>(attribute: &str, number: i64, choices: &[T]) -> Result<T> {
    let choice = usize::try_from(number).ok().and_then(|at| choices.get(at));
    choice.copied().ok_or_else(|| unknown(attribute, &number.to_string()))
}

/// The forks of a `TreeEnsemble`: its branches, its `leaves`, and then a test for equality for each further member of a set.
fn ensemble_forks(node: &Node, leaves: usize) -> Result<Vec<Fork>> {
    const MODES: [&str; 7] = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER"];
    let values = |name: &str| node.tensor(name)?.map_or(Ok(Vec::new()), |tensor| tensor.to_f64());
    let (modes, splits, members) =
        (values("nodes_modes")?, values("nodes_splits")?, values("membership_values")?);
    let lists = ["featureids", "falsenodeids", "falseleafs", "truenodeids", "trueleafs"]
        .map(|name| node.ints(&format!("nodes_{name}")));
    let (branches, missing) = (modes.len(), node.ints("nodes_missing_value_tracks_true"));
    let agree = lists.map(<[i64]>::len) == [branches; 5] && splits.len() == branches;
    ensure!(agree, "the lists that describe the nodes differ in length");
    let [features, if_false, false_is_leaf, if_true, true_is_leaf] = lists;
    let child = |id: i64, is_leaf: i64| {
        let (first, count) = if is_leaf != 0 { (branches, leaves) } else { (0, branches) };
        ensure!((0..count as i64).contains(&id), "it has no node or leaf {id}");
        Ok(first as u32 + id as u32)
    };
    let mut forks = Vec::from_iter((0..branches + leaves).map(Fork::leaf));
    let mut sets = members.split(|member| member.is_nan());
    for at in 0..branches {
        let mut fork = Fork {
            threshold: splits[at],
            feature: sizes(&[features[at]])?[0] as u32,
            accepts: EQUAL,
            children: [
                child(if_false[at], false_is_leaf[at])?,
                child(if_true[at], true_is_leaf[at])?,
            ],
        };
        match numbered("mode", modes[at] as i64, &MODES)? {
            "MEMBER" => {
                let set = sets.next().and_then(<[f64]>::split_first);
                let (&first, further) = set.ok_or_else(|| fault!("node {at} has no members"))?;
                for &threshold in further {
                    forks.push(Fork { threshold, ..fork });
                    fork.children[0] = forks.len() as u32 - 1;
                }
                fork.threshold = first;
            }
            mode => fork.accepts = accepted(format!("BRANCH_{mode}").as_bytes())?.unwrap_or(0),
        }
        fork.accepts |= if missing.get(at).is_some_and(|&flag| flag != 0) { MISSING } else { 0 };
        forks[at] = fork;
    }
    Ok(forks)
}

/// The operator of version 5, which lists branches and leaves apart, and numbers its choices.
fn ensemble(node: &Node) -> Result<Kernel> {
    const AGGREGATES: [Aggregate; 4] =
        [Aggregate::Average, Aggregate::Sum, Aggregate::Min, Aggregate::Max];
    const TRANSFORMS: [&str; 5] = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"];
    let aggregate =
        numbered("aggregate_function", node.int("aggregate_function").unwrap_or(1), &AGGREGATES)?;
    let after = numbered("post_transform", node.int("post_transform").unwrap_or(0), &TRANSFORMS)?;
    let (targets, branches) =
        (sizes(node.ints("leaf_targetids"))?, node.ints("nodes_featureids").len());
    let weights =
        node.tensor("leaf_weights")?.map_or(Ok(Vec::new()), |weights| weights.to_f64())?;
    ensure!(weights.len() == targets.len(), "the lists that describe the leaves differ in length");
    let (forks, roots) = (ensemble_forks(node, weights.len())?, sizes(node.ints("tree_roots"))?);
    ensure!(roots.iter().all(|&root| root < branches), "a tree's root is out of range");
    let places = branches..branches + weights.len();
    let leaves = Vec::from_iter((0..forks.len()).map(|at| places.contains(&at)));
    let votes = places.zip(targets).zip(weights).map(|((leaf, column), weight)| Vote {
        leaf,
        column,
        weight,
    });
    let (roots, columns) =
        (roots.into_iter().map(|root| root as u32), sizes(&[node.required_int("n_targets")?])?[0]);
    let scores = scorer(
        Forest::new(forks, &leaves, roots.collect(), votes.collect(), columns, aggregate)?,
        &[],
    )?;
    Ok(Box::new(move |c| Ok(vec![transform(c.run, &scores(c)?, after)?])))
}
