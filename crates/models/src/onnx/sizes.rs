//! Inputs whose sizes the file leaves open, such as the length of a sequence. The data settles them,
//! and they are then written into the model.

use std::collections::HashSet;

use levelset_core::Result;
use prost::Message;

use super::proto::{self, Dimension, Shape, ValueInfo};
use super::{OnnxModel, batching::Feed};

/// What is known of the rows that a model is to read.
#[derive(Debug, Clone, Copy, Default)]
pub struct RowLayout<'a> {
    /// The number of columns.
    pub width: usize,
    /// Their names, if they have any.
    pub names: Option<&'a [String]>,
    /// The arrays that they were flattened from: each one's name, and the shape of one row of it.
    pub arrays: &'a [(String, Vec<usize>)],
}

/// The numbers that a feed takes for each step of its one open size, unless it has another count of those.
fn stride(feed: &Feed) -> Option<usize> {
    let stated = feed.row_shape.iter().filter(|&&size| size > 0);
    (stated.clone().count() + 1 == feed.row_shape.len()).then(|| stated.product())
}

fn with_open_size(feed: &Feed, open: usize) -> Vec<usize> {
    feed.row_shape.iter().map(|&size| if size == 0 { open } else { size }).collect()
}

fn suits(feed: &Feed, shape: &[usize]) -> bool {
    shape.len() == feed.row_shape.len()
        && shape
            .iter()
            .zip(&feed.row_shape)
            .all(|(&size, &stated)| size > 0 && [0, size].contains(&stated))
}

/// The inputs that data feeds.
fn fed(graph: &mut proto::Graph) -> impl Iterator<Item = &mut ValueInfo> {
    let weights: HashSet<String> =
        graph.initializer.iter().map(|tensor| tensor.name.clone()).collect();
    graph.input.iter_mut().filter(move |input| !weights.contains(&input.name))
}

impl OnnxModel {
    /// Whether the file leaves a size open, besides the number of rows. Such a model has no columns
    /// until [`with_width`](Self::with_width), [`with_row_shapes`](Self::with_row_shapes) or
    /// [`with_column_names`](Self::with_column_names) has settled them.
    pub fn has_open_sizes(&self) -> bool {
        self.feeds.iter().any(|feed| feed.columns.is_empty())
    }

    /// The shape in which each input takes a row.
    pub fn row_shapes(&self) -> impl Iterator<Item = &[usize]> {
        self.feeds.iter().map(|feed| feed.row_shape.as_slice())
    }

    /// Takes rows of so many `columns`. Inputs that each leave one size open under the same name, as those of a transformer do, share them.
    ///
    /// # Errors
    /// If that does not settle the open sizes, or the model cannot take them.
    pub fn with_width(mut self, columns: usize) -> Result<Self> {
        self.settle_sizes(RowLayout { width: columns, ..RowLayout::default() }).map(|()| self)
    }

    /// Gives each input the shape of one row of it.
    ///
    /// # Errors
    /// If the `shapes` contradict the file, or the model cannot take them.
    pub fn with_row_shapes(self, shapes: &[Vec<usize>]) -> Result<Self> {
        self.sized(shapes)
    }

    fn sized(&self, shapes: &[Vec<usize>]) -> Result<Self> {
        let (mut model, count) = (self.message(), self.feeds.len());
        ensure!(shapes.len() == count, "the model has {count} inputs; give a shape for each");
        for ((input, feed), shape) in
            model.graph.iter_mut().flat_map(fed).zip(&self.feeds).zip(shapes)
        {
            let name = input.name.clone();
            let declared = input
                .value_type
                .as_mut()
                .and_then(|own| own.tensor_type.as_mut())
                .expect("a feed is a tensor");
            ensure!(
                declared.shape.is_none() || suits(feed, shape),
                "the input '{name}' cannot take rows of the shape {shape:?}"
            );
            let dims = &mut declared
                .shape
                .get_or_insert_with(|| Shape { dim: vec![Dimension::default(); shape.len() + 1] })
                .dim;
            for (dim, &size) in dims.iter_mut().rev().zip(shape.iter().rev()) {
                *dim = Dimension { dim_value: Some(size as i64), dim_param: None };
            }
        }
        let sized = Self::load(model.encode_to_vec().into(), None)?;
        Ok(Self {
            side_files: self.side_files.clone(),
            allows_non_finite: self.allows_non_finite,
            ..sized
        })
    }

    /// Takes any open sizes from the `rows`: from an array or a run of columns that is named after an input, or else from their width.
    #[doc(hidden)]
    pub fn settle_sizes(&mut self, rows: RowLayout) -> Result<()> {
        if !self.has_open_sizes() {
            return Ok(());
        }
        let mut graph = self.message().graph.unwrap_or_default();
        let declared = Vec::from_iter(fed(&mut graph).map(|input| &*input));
        let names: HashSet<String> =
            rows.names.unwrap_or_default().iter().map(|name| name.to_lowercase()).collect();
        let by_name = |(input, feed): (&&ValueInfo, &Feed)| {
            let name = input.name.to_lowercase();
            let is_own = |own: &str| {
                own.to_lowercase() == name || (declared.len(), rows.arrays.len()) == (1, 1)
            };
            let is_stated = input.tensor_type().is_some_and(|own| own.shape.is_some());
            match rows.arrays.iter().find(|(own, _)| is_own(own)) {
                _ if !feed.columns.is_empty() => Some(feed.row_shape.clone()),
                Some((_, shape)) if !is_stated || suits(feed, shape) => Some(shape.clone()),
                _ => {
                    let run = (0..)
                        .take_while(|place| names.contains(&format!("{name}_{place}")))
                        .count();
                    let (count, stride) =
                        (run.max(usize::from(names.contains(&name))), stride(feed)?);
                    (count > 0 && count.is_multiple_of(stride))
                        .then(|| with_open_size(feed, count / stride))
                }
            }
        };
        let shapes = declared.iter().zip(&self.feeds).map(by_name).collect::<Option<Vec<_>>>();
        let shapes = shapes.or_else(|| self.shapes_for(rows.width, &declared)).ok_or_else(|| {
            let shown = |size: &usize| if *size == 0 { ", ?".to_owned() } else { format!(", {size}") };
            let each = self.inputs.iter().zip(&self.feeds).map(|(input, feed)| format!("'{}' (rows{})", input.name, String::from_iter(feed.row_shape.iter().map(shown))));
            fault!(
                "the model takes {}, and {} columns do not settle those sizes; give an array of that shape, or for several inputs an .npz file with an array named after each",
                Vec::from_iter(each).join(" and "),
                rows.width
            )
        })?;
        *self = self.sized(&shapes)?;
        Ok(())
    }

    /// The shapes that take `width` columns in all, if one size is open.
    fn shapes_for(&self, width: usize, declared: &[&ValueInfo]) -> Option<Vec<Vec<usize>>> {
        let open = Vec::from_iter(
            declared.iter().zip(&self.feeds).filter(|(_, feed)| feed.columns.is_empty()),
        );
        let symbol = |input: &ValueInfo| {
            input
                .tensor_type()?
                .shape
                .as_ref()?
                .dim
                .iter()
                .skip(1)
                .find_map(|dim| dim.dim_param.clone())
        };
        let is_one = open.len() == 1
            || open
                .iter()
                .all(|(input, _)| symbol(input).is_some() && symbol(input) == symbol(open[0].0));
        let step: usize = open.iter().map(|(_, feed)| stride(feed)).sum::<Option<_>>()?;
        let rest = width
            .checked_sub(self.graph_width())
            .filter(|&rest| is_one && rest > 0 && rest.is_multiple_of(step))?;
        Some(self.feeds.iter().map(|feed| with_open_size(feed, rest / step)).collect())
    }
}
