use std::path::Path;

use levelset::Context;
use levelset::embed::Embedder;
use levelset::io::{ReadOptions, read_points};

use crate::neighbors::NEIGHBORS;
use crate::{Turn, timed};

pub fn embed(folder: &Path, method: &str, cx: &Context) -> Turn {
    let x = read_points(folder.join("x.npy"), &ReadOptions::default(), cx)?.points;
    let settings = Embedder::default()
        .with_method(serde_json::from_value(method.into())?)
        .with_n_neighbors(NEIGHBORS)
        .with_geometry(false);
    timed(|| Ok(settings.fit(x.clone(), cx)?.coordinates))
}
