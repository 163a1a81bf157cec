//! Operators that write elements at given indices.

use levelset_core::Result;

use super::Operator::{self, One};
use super::indexing::places_nd;
use super::{Call, unknown};
use crate::onnx::engine::{Tensor, places_along};

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "Scatter" | "ScatterElements" => {
            |c| write(c, places_along(c.x()?, c.axis(0)?, c.input(1)?)?, 1)
        }
        "ScatterND" => |c| {
            let (places, length) = places_nd(c.x()?, c.input(1)?, 0)?;
            write(c, places, length)
        },
        _ => return None,
    }))
}

/// Sees the data as rows of `length` elements, and writes the updates to those at `places`.
fn write(c: &Call, places: Vec<usize>, length: usize) -> Result<Tensor> {
    let (run, x) = (c.run, c.x()?);
    let rows = x.count() / length.max(1);
    let (data, updates) =
        (x.reshape(&[rows, length])?, c.input(2)?.reshape(&[places.len(), length])?);
    let y = match c.node.text("reduction", "none")? {
        "none" => {
            let mut sources: Vec<usize> = (0..rows).collect();
            let inside = places.iter().enumerate().filter(|&(_, &place)| place < rows);
            inside.for_each(|(update, &place)| sources[place] = rows + update);
            run.take(&run.concat(&[data, updates], 0)?, 0, sources)
        }
        "add" => run.add(&data, &run.put(&updates, 0, &places, rows)?),
        other => Err(unknown("reduction", other)),
    };
    y?.reshape(x.shape())
}
