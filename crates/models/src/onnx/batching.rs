//! How rows of data become a graph's inputs, and how many go through it at once.

use std::ops::Range;

use levelset_core::{Result, View, Within};
use ndarray::s;

use super::engine::{Element, Kind, Run, Tensor, element_count, sizes};
use super::program::Program;
use super::proto::{Shape, ValueInfo, data_type};

/// Intermediate elements of one chunk: about what a core's cache holds.
const CHUNK_ELEMENTS: usize = 1 << 18;
/// A fused convolution makes one result in place of about so many.
const FUSION_GAIN: usize = 4;
const MAX_CHUNK_ROWS: usize = 256;

/// A graph input, and the block of columns that feeds it.
pub struct Feed {
    pub columns: Range<usize>,
    pub kind: Kind,
    /// Whether the shape starts with an axis of rows.
    batched: bool,
    /// The rows that the input must have, if the exporter fixed them.
    rows: Option<usize>,
    /// A size that the file leaves open is 0.
    pub row_shape: Vec<usize>,
}

impl Feed {
    pub fn all(inputs: &[&ValueInfo]) -> Result<Vec<Self>> {
        let mut feeds: Vec<Self> = Vec::new();
        for input in inputs {
            let start = feeds.last().map_or(0, |feed| feed.columns.end);
            feeds.push(Self::new(input, start).within(format_args!("input {:?}", input.name))?);
        }
        Ok(feeds)
    }

    fn new(input: &ValueInfo, start: usize) -> Result<Self> {
        let declared = input.tensor_type().ok_or_else(|| fault!("it is not a tensor"))?;
        let kind = match declared.elem_type {
            data_type::STRING => return Err(fault!("it takes text, but data must be numbers")),
            code => super::ops::kind_of(code)?,
        };
        let stated = |shape: &Shape| {
            Vec::from_iter(shape.dim.iter().map(|dim| dim.dim_value.filter(|&n| n > 0)))
        };
        let dims = declared.shape.as_ref().map_or(vec![None, None], stated);
        let (batched, rows, rest) = match &dims[..] {
            [] | [Some(_)] => (false, Some(1), &dims[..]),
            [rows, rest @ ..] => (true, *rows, rest),
        };
        let rest = Vec::from_iter(rest.iter().map(|size| size.unwrap_or(0)));
        let (row_shape, rows) = (sizes(&rest)?, sizes(rows.as_slice())?.pop());
        let columns = start..start + element_count(&row_shape)?;
        Ok(Self { columns, kind, batched, rows, row_shape })
    }

    pub fn shape(&self, rows: usize) -> Vec<usize> {
        self.batched.then_some(rows).into_iter().chain(self.row_shape.iter().copied()).collect()
    }

    /// This input for `x`, whose last row is repeated until there are `rows`.
    pub fn tensor(&self, x: View, rows: usize) -> Result<Tensor> {
        let (x, width) = (x.slice(s![.., self.columns.clone()]), self.columns.len());
        with_any!(self.kind, {
            let mut values = Vec::with_capacity(rows * width);
            for row in x.rows() {
                match row.as_slice() {
                    Some(row) => values.extend(row.iter().map(|&value| T::of(value))),
                    None => values.extend((0..width).map(|column| T::of(row[column]))),
                }
            }
            (x.nrows()..rows).for_each(|_| values.extend_from_within(values.len() - width..));
            Tensor::new(&self.shape(rows), values)
        })
    }

    /// Why this input cannot take `value`, which is not NaN.
    pub fn objection(&self, value: f64) -> Option<&'static str> {
        match self.kind {
            _ if value.is_infinite() => Some("no model takes an infinity"),
            Kind::F32 if (value as f32).is_infinite() => Some("that is too large for float32"),
            Kind::Int if value.fract() != 0.0 => Some("the model takes whole numbers there"),
            Kind::Bool if value != 0.0 && value != 1.0 => Some("the model takes 0 or 1 there"),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Batching {
    /// Rows in one pass, at most.
    pub chunk_rows: usize,
    /// The same, for a pass whose convolutions are fused.
    pub fused_rows: usize,
    /// A pass with fewer rows is padded to this many.
    pub least_rows: usize,
    /// Columns of each output.
    pub widths: Vec<usize>,
    /// A pass is known to take any number of rows.
    pub is_free: bool,
}

/// What a pass over some rows of zeros shows.
struct Rehearsal {
    shapes: Vec<Vec<usize>>,
    widths: Vec<usize>,
    elements: usize,
}

impl Rehearsal {
    fn new(program: &Program, feeds: &[Feed], rows: usize) -> Result<Self> {
        let run = Run::rehearsal();
        let zeros = |feed: &Feed| {
            let shape = feed.shape(rows);
            with_any!(feed.kind, Tensor::new(&shape, run.zeros::<T>(&shape)?))
        };
        let outputs = program.run(&run, &feeds.iter().map(zeros).collect::<Result<Vec<_>>>()?)?;
        for output in &outputs {
            let shape = output.shape();
            ensure!(
                output.is_real() && output.count() > 0,
                "an output is empty, or is not floating-point as declared"
            );
            ensure!(
                shape.first().unwrap_or(&1).is_multiple_of(rows),
                "an output of shape {shape:?} does not start with the input's {rows} rows"
            );
        }
        Ok(Self {
            shapes: outputs.iter().map(|output| output.shape().to_vec()).collect(),
            widths: outputs.iter().map(|output| output.count() / rows).collect(),
            elements: run.created_elements() / rows,
        })
    }

    /// Whether the outputs differ from those of `other` in their number of rows alone.
    fn agrees_with(&self, other: &Self) -> bool {
        let mut shapes = self.shapes.iter().zip(&other.shapes);
        self.widths == other.widths && shapes.all(|(a, b)| a.get(1..) == b.get(1..))
    }
}

impl Batching {
    /// With `singly`, rows go through one at a time unless the graph fixes another number.
    pub fn new(program: &Program, feeds: &[Feed], singly: bool) -> Result<Self> {
        let rehearse = |rows| Rehearsal::new(program, feeds, rows);
        let fixed = |rows, pass: Rehearsal| Self {
            chunk_rows: rows,
            fused_rows: rows,
            least_rows: rows,
            widths: pass.widths,
            is_free: false,
        };
        if let Some(rows) = feeds.iter().find_map(|feed| feed.rows) {
            let agree = feeds.iter().all(|feed| feed.rows.is_none_or(|own| own == rows));
            ensure!(agree, "the inputs have different numbers of rows");
            return Ok(fixed(rows, rehearse(rows)?));
        }
        // Large weights are read once per chunk, so they call for longer chunks.
        let budget = CHUNK_ELEMENTS.max(program.weight_count() / 2);
        let free = |least_rows, pass: Rehearsal| {
            let [chunk_rows, fused_rows] = [budget, budget.max(FUSION_GAIN * CHUNK_ELEMENTS)]
                .map(|budget| (budget / pass.elements.max(1)).clamp(least_rows, MAX_CHUNK_ROWS));
            Self {
                chunk_rows,
                fused_rows,
                least_rows,
                widths: pass.widths,
                is_free: least_rows == 1,
            }
        };
        // A variable first axis is a promise that traced graphs break in two ways: a `squeeze()`
        // drops the axis of a single row, or a `Reshape` holds the traced size of 1.
        let one = match rehearse(1) {
            Ok(one) if singly || 2 * one.elements > budget => return Ok(fixed(1, one)),
            one => one,
        };
        match (one, rehearse(2)) {
            (Ok(one), Ok(two)) if one.agrees_with(&two) => Ok(free(1, two)),
            (_, Ok(two)) if rehearse(3).is_ok_and(|three| three.agrees_with(&two)) => {
                Ok(free(2, two))
            }
            (one, _) => Ok(fixed(1, one?)),
        }
    }
}
