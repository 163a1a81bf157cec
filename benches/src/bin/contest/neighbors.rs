use std::path::Path;

use levelset::graph::NeighborSearch;
use levelset::io::{ReadOptions, read_points};
use levelset::{Context, Matrix};

use crate::{Turn, timed};

pub const NEIGHBORS: usize = 15;
const JUDGED_ROWS: usize = 500;

pub fn nearest(folder: &Path, method: &str, cx: &Context) -> Turn {
    let x = read_points(folder.join("x.npy"), &ReadOptions::default(), cx)?.points;
    let search = NeighborSearch::default().with_method(serde_json::from_value(method.into())?);
    timed(|| {
        let lists = search.nearest(x.view(), NEIGHBORS, cx)?.neighbors;
        let first = (0..JUDGED_ROWS).flat_map(|i| lists.entries(i).map(|(j, _)| j as f64));
        Ok(Matrix::from_shape_vec((JUDGED_ROWS, NEIGHBORS), first.collect())
            .expect("the lists are full"))
    })
}
