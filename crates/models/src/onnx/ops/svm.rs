//! The support vector machines of `ai.onnx.ml`.
//!
//! They are computed in double precision, since distances come from a difference of products.

use levelset_core::Result;

use super::Operator::{self, Many, One};
use super::activation::clamp;
use super::features::table;
use super::linear::{affine, rows_like};
use super::scores::{both_classes, labels, post_transform};
use super::{Call, unknown};
use crate::onnx::engine::{Kind, Run, Tensor, sizes};

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "SVMRegressor" => One(regressor),
        "SVMClassifier" => Many(classifier),
        _ => return None,
    })
}

/// The kernel between each row and each support vector.
fn kernel(c: &Call) -> Result<Tensor> {
    let (run, x) = (c.run, c.run.cast(&table(c)?, Kind::F64)?);
    let vectors = run.cast(&rows_like(c, "support_vectors", &x)?, Kind::F64)?;
    let parameter = |at| c.node.floats("kernel_params").get(at).map_or(0.0, |&p: &f32| p.into());
    let [gamma, offset, degree] = [0, 1, 2].map(parameter);
    let dots = run.product(&x, false, &vectors, true)?;
    let inner = || run.shift(&run.scale(&dots, gamma)?, offset);
    match c.node.text("kernel_type", "LINEAR")? {
        "LINEAR" => Ok(dots),
        "POLY" => run.power(&inner()?, degree),
        "SIGMOID" => run.tanh(&inner()?),
        "RBF" => {
            let term = |x| run.scale(&run.sum(&run.power(x, 2.0)?, &[1])?, gamma);
            let exponent = run.sub(&run.scale(&dots, 2.0 * gamma)?, &term(&x)?)?;
            run.exp(&run.sub(&exponent, &term(&vectors)?.flat())?)
        }
        other => Err(unknown("kernel", other)),
    }
}

/// One decision value for each row of `weights`, which has a column per support vector.
fn decide(c: &Call, kernel: &Tensor, weights: &Tensor) -> Result<Tensor> {
    let sums = c.run.product(kernel, false, weights, true)?;
    let decisions = c.run.add(&sums, &Tensor::vector(c.node.floats("rho"))?)?;
    decisions.reshape(sums.shape())
}

fn regressor(c: &Call) -> Result<Tensor> {
    let mut y = if c.node.floats("support_vectors").is_empty() {
        affine(c, "rho")?
    } else {
        let kernel = kernel(c)?;
        decide(c, &kernel, &rows_like(c, "coefficients", &kernel)?)?
    };
    if c.node.flag("one_class", false) {
        y = c.run.select(&compare!(c.run, &y, &y.like(0.0), gt)?, &y.like(1.0), &y.like(-1.0))?;
    }
    c.run.cast(&post_transform(c, &y)?, table(c)?.kind())
}

fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |i| (i + 1..classes).map(move |j| (i, j)))
}

/// A row of weights for each pair of classes. The stored table leaves out each vector's own class.
fn pair_weights(c: &Call, classes: usize) -> Result<Tensor> {
    let (counts, stored) =
        (sizes(c.node.ints("vectors_per_class"))?, c.node.floats("coefficients"));
    let total: usize = counts.iter().sum();
    let fits = classes >= 2 && counts.len() == classes && stored.len() == (classes - 1) * total;
    ensure!(fits && total > 0, "the coefficients do not fit {classes} classes and {total} vectors");
    let shape = [classes * (classes - 1) / 2, total];
    let mut weights = c.run.zeros::<f32>(&shape)?;
    for (row, (i, j)) in weights.chunks_exact_mut(total).zip(pairs(classes)) {
        for (own, other) in [(i, j - 1), (j, i)] {
            let start: usize = counts[..own].iter().sum();
            let source = &stored[other * total + start..][..counts[own]];
            row[start..][..counts[own]].copy_from_slice(source);
        }
    }
    Tensor::new(&shape, weights)
}

/// Each pair gives a vote to its first class if its decision is positive, or else to its second.
fn votes(run: &Run, decisions: &Tensor, classes: usize) -> Result<Tensor> {
    let ([rows, count], values) = (decisions.dims()?, decisions.to_f64()?);
    let mut votes = run.zeros::<i64>(&[rows, classes])?;
    for (votes, row) in votes.chunks_exact_mut(classes).zip(values.chunks_exact(count)) {
        pairs(classes).zip(row).for_each(|((i, j), &d)| votes[if d > 0.0 { i } else { j }] += 1);
    }
    Tensor::new(&[rows, classes], votes)
}

fn classifier(c: &Call) -> Result<Vec<Tensor>> {
    let (run, classes) = (c.run, c.node.class_count());
    if c.node.floats("support_vectors").is_empty() {
        let scores = affine(c, "rho")?;
        return Ok(vec![labels(c, &scores)?, post_transform(c, &scores)?]);
    }
    let decisions = decide(c, &kernel(c)?, &pair_weights(c, classes)?)?;
    let label = labels(c, &votes(run, &decisions, classes)?)?;
    let scores = if !c.node.floats("prob_a").is_empty() {
        couple(run, &pairwise_probabilities(c, &decisions, classes)?)?
    } else if classes == 2 {
        both_classes(run, &decisions, 0.0)?
    } else {
        decisions
    };
    Ok(vec![label, run.cast(&post_transform(c, &scores)?, table(c)?.kind())?])
}

/// Platt's `r[i, j]`, the probability of class `i` given that it is `i` or `j`, for each row.
fn pairwise_probabilities(c: &Call, decisions: &Tensor, classes: usize) -> Result<Tensor> {
    let (run, [rows, count]) = (c.run, decisions.dims()?);
    let [slope, offset] =
        ["prob_a", "prob_b"].map(|n| Tensor::new(&[count], c.node.floats(n).to_vec()));
    let logit = run.scale(&run.add(&run.mul(decisions, &slope?)?, &offset?)?, -1.0)?;
    let first = clamp(run, &run.logistic(&logit)?, 1e-7, 1.0 - 1e-7)?;
    let zero = run.expand(&first.like(0.0), &[rows, 1])?;
    let mut places = vec![2 * count; classes * classes];
    for (pair, (i, j)) in pairs(classes).enumerate() {
        (places[i * classes + j], places[j * classes + i]) = (count + pair, pair);
    }
    let entries = run.concat(&[both_classes(run, &first, 1.0)?, zero], 1)?;
    run.take(&entries, 1, places)?.reshape(&[rows, classes, classes])
}

/// Minimises `pᵀQp = Σ (r[j, i]·p[i] − r[i, j]·p[j])²` over probabilities, a class at a time.
///
/// It stops where LIBSVM does, up to 0.005 short, because that defines the model's answer.
fn couple(run: &Run, r: &Tensor) -> Result<Tensor> {
    let [rows, classes, _] = r.dims()?;
    let unit = |at| Tensor::new(&[classes], (0..classes).map(|i| f64::from(i == at)).collect());
    let diagonal = run.sum(&run.power(r, 2.0)?, &[1])?.reshape(&[rows, classes])?;
    let crossed = run.mul(r, &run.transpose(r, &[0, 2, 1])?)?;
    // pᵀQp − Qp, which is zero at the minimum.
    let residual = |p: &Tensor| {
        let others = run.sum(&run.mul(&crossed, &p.reshape(&[rows, 1, classes])?)?, &[2])?;
        let qp = run.sub(&run.mul(&diagonal, p)?, &others.reshape(&[rows, classes])?)?;
        run.sub(&run.sum(&run.mul(p, &qp)?, &[1])?, &qp)
    };
    let mut p = run.expand(&r.like(1.0 / classes as f64), &[rows, classes])?;
    for _ in 0..100 {
        let error = run.extreme(&run.abs(&residual(&p)?.detached())?, &[1], true)?;
        let active = compare!(run, &error, &r.like(0.005 / classes as f64), ge)?;
        if !active.values::<bool>()?.contains(&true) {
            break;
        }
        let mut next = p.clone();
        for class in 0..classes {
            let step = run.mul(&run.div(&residual(&next)?, &diagonal)?, &unit(class)?)?;
            let moved = run.add(&next, &step)?;
            next = run.div(&moved, &run.sum(&moved, &[1])?)?;
        }
        p = run.select(&active, &next, &p)?;
    }
    Ok(p)
}
