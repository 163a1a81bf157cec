//! The values of a fused pass. Images stay with their channels last until an operator needs ONNX's order.

use levelset_core::Result;

use super::spare::Spare;
use crate::onnx::engine::{Run, Tensor};

/// Rows that are transposed together, so that each cache line is fetched once.
const BAND_ROWS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// As the graph has it.
    Plain,
    /// The graph's axis 1 is stored as the last.
    ChannelsLast,
}

/// Transposes each matrix of `x`, which has so many `rows` and `columns`, and gives the result a `shape`.
fn transposed(
    run: &Run,
    x: &Tensor,
    [rows, columns]: [usize; 2],
    shape: &[usize],
) -> Result<Tensor> {
    if rows <= 1 || columns <= 1 || x.count() == 0 {
        return x.reshape(shape);
    }
    let Ok(values) = x.values::<f32>() else {
        let stack = x.reshape(&[x.count() / (rows * columns), rows, columns])?;
        return run.transpose(&stack, &[0, 2, 1])?.reshape(shape);
    };
    let mut out = run.zeros(shape)?;
    for (matrix, out) in
        values.chunks_exact(rows * columns).zip(out.chunks_exact_mut(rows * columns))
    {
        for (index, band) in matrix.chunks(BAND_ROWS * columns).enumerate() {
            let height = band.len() / columns;
            for (column, line) in out.chunks_exact_mut(rows).enumerate() {
                for (row, value) in line[index * BAND_ROWS..][..height].iter_mut().enumerate() {
                    *value = band[row * columns + column];
                }
            }
        }
    }
    Tensor::new(shape, out)
}

pub struct Values<'a> {
    pub run: &'a Run<'a>,
    pub opset: i64,
    pub spare: &'a mut Spare,
    pub tensors: Vec<Option<Tensor>>,
    pub orders: Vec<Order>,
}

impl Values<'_> {
    /// The value at `place`, in the order that it is stored in.
    pub fn stored(&self, place: usize) -> &Tensor {
        self.tensors[place].as_ref().expect("a value is kept until its last use")
    }

    pub fn set(&mut self, place: usize, tensor: Tensor, order: Order) {
        (self.tensors[place], self.orders[place]) = (Some(tensor), order);
    }

    pub fn release(&mut self, place: usize) {
        if let Some(tensor) = self.tensors[place].take() {
            self.spare.recycle(tensor);
        }
    }

    /// The shape that the graph gives the value.
    pub fn shape(&self, place: usize) -> Vec<usize> {
        let mut shape = self.stored(place).shape().to_vec();
        if self.orders[place] == Order::ChannelsLast {
            shape[1..].rotate_right(1);
        }
        shape
    }

    pub fn plain(&self, place: usize) -> Result<Tensor> {
        let x = self.stored(place);
        match self.orders[place] {
            Order::Plain => Ok(x.clone()),
            Order::ChannelsLast => {
                let shape = self.shape(place);
                transposed(self.run, x, [shape[2..].iter().product(), shape[1]], &shape)
            }
        }
    }

    /// The value as it broadcasts against a tensor in `order` of `rank` axes, which are no fewer than its own.
    pub fn arranged(&self, place: usize, order: Order, rank: usize) -> Result<Tensor> {
        let x = self.stored(place);
        match order {
            Order::Plain => self.plain(place),
            _ if self.orders[place] == order && x.rank() == rank => Ok(x.clone()),
            Order::ChannelsLast => {
                let mut shape = [vec![1; rank - x.rank()], self.shape(place)].concat();
                let sides = [shape[1], shape[2..].iter().product()];
                shape[1..].rotate_left(1);
                transposed(self.run, &self.plain(place)?, sides, &shape)
            }
        }
    }
}
