//! Einstein summation, as a chain of matrix products.

use std::collections::BTreeMap;

use levelset_core::Result;

use super::Call;
use super::Operator::{self, One};
use crate::onnx::engine::{Layout, Run, Tensor, broadcast_shape, element_count};

pub fn find(name: &str) -> Option<Operator> {
    (name == "Einsum").then_some(One(einsum))
}

/// A letter, or for an axis under the ellipsis its distance from that ellipsis's end.
type Label = u8;
type Sizes = BTreeMap<Label, usize>;

struct Term {
    tensor: Tensor,
    labels: Vec<Label>,
}

/// The labels of `text`, whose ellipsis stands for `unnamed` axes.
fn parse(text: &str, unnamed: usize) -> Result<Vec<Label>> {
    let (before, unnamed, after) = match text.split_once("...") {
        Some((before, after)) => (before, unnamed as Label, after),
        None => (text, 0, ""),
    };
    let letters = before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_alphabetic());
    ensure!(letters, "{text:?} must consist of letters and at most one ellipsis");
    Ok(before.bytes().chain((0..unnamed).rev()).chain(after.bytes()).collect())
}

impl Term {
    /// The tensor with one axis for each of `labels`. A repeated label gives a diagonal.
    fn arranged(&self, run: &Run, labels: &[Label], sizes: &Sizes) -> Result<Tensor> {
        let own = Layout::broadcast(self.tensor.shape(), self.tensor.shape())?.strides;
        let stride = |label| {
            self.labels.iter().zip(&own).filter(|(l, _)| *l == label).map(|(_, s)| s).sum::<isize>()
        };
        let (shape, strides) = labels.iter().map(|label| (sizes[label], stride(label))).unzip();
        run.view(&self.tensor, Layout { offset: 0, shape, strides })
    }

    /// Multiplies, and sums over the shared labels that are not `needed` later.
    fn times(&self, run: &Run, other: &Self, needed: &[Label], sizes: &Sizes) -> Result<Self> {
        let group = |wanted: fn(bool, bool, bool) -> bool| -> Vec<Label> {
            let fits = |l: &Label| {
                wanted(self.labels.contains(l), other.labels.contains(l), needed.contains(l))
            };
            sizes.keys().copied().filter(fits).collect()
        };
        let stack = group(|left, right, needed| left && right && needed);
        let inner = group(|left, right, needed| left && right && !needed);
        let (rows, columns) =
            (group(|left, right, _| left && !right), group(|left, right, _| right && !left));
        let shape = |labels: &[Label]| labels.iter().map(|label| sizes[label]).collect::<Vec<_>>();
        let matrices = |term: &Self, groups: [&[Label]; 3]| {
            let counts = groups.iter().map(|group| element_count(&shape(group)));
            term.arranged(run, &groups.concat(), sizes)?
                .reshape(&counts.collect::<Result<Vec<_>>>()?)
        };
        let left = matrices(self, [&stack, &rows, &inner])?;
        let product = run.matmul(&left, &matrices(other, [&stack, &inner, &columns])?)?;
        let labels = [stack, rows, columns].concat();
        Ok(Self { tensor: product.reshape(&shape(&labels))?, labels })
    }
}

fn einsum(c: &Call) -> Result<Tensor> {
    let equation = c.node.text("equation", "")?.replace(' ', "");
    let (inputs, output) =
        equation.split_once("->").map_or((&*equation, None), |(a, b)| (a, Some(b)));
    let (mut terms, mut sizes) = (Vec::new(), Sizes::new());
    for (index, text) in inputs.split(',').enumerate() {
        let tensor = c.input(index)?.clone();
        let labels = parse(text, (tensor.rank() + "...".len()).saturating_sub(text.len()))?;
        ensure!(
            labels.len() == tensor.rank(),
            "{text:?} does not fit the shape {:?}",
            tensor.shape()
        );
        for (&label, &size) in labels.iter().zip(tensor.shape()) {
            let known = sizes.entry(label).or_insert(size);
            *known = broadcast_shape(&[*known], &[size])?[0];
        }
        terms.push(Term { tensor, labels });
    }
    let unnamed = sizes.keys().filter(|label| !label.is_ascii_alphabetic()).count();
    let wanted = match output {
        Some(text) => parse(text, unnamed)?,
        // The ellipsis, then the letters that occur once, in alphabetical order.
        None => {
            let once = |label: &Label| {
                label.is_ascii_alphabetic() && inputs.matches(char::from(*label)).count() == 1
            };
            parse("...", unnamed)?.into_iter().chain(sizes.keys().copied().filter(once)).collect()
        }
    };
    let distinct = sizes.keys().filter(|label| wanted.contains(label)).count() == wanted.len();
    ensure!(distinct, "the result in {equation:?} has a label that is new or repeated");

    let mut result = terms.remove(0);
    for (index, term) in terms.iter().enumerate() {
        let later = terms[index + 1..].iter().flat_map(|term| &term.labels);
        let needed: Vec<Label> = later.chain(&wanted).copied().collect();
        result = result.times(c.run, term, &needed, &sizes)?;
    }
    let summed = sizes.keys().filter(|l| result.labels.contains(l) && !wanted.contains(l));
    let order: Vec<Label> = summed.chain(&wanted).copied().collect();
    let shape: Vec<usize> = wanted.iter().map(|label| sizes[label]).collect();
    c.run.sum_to(&result.arranged(c.run, &order, &sizes)?, &shape)
}
