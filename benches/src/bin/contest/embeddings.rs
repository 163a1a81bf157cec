use std::path::Path;

use levelset::Context;
use levelset::embed::Embedder;

use crate::neighbors::NEIGHBORS;
use crate::{Turn, read, timed};

pub fn embed(folder: &Path, method: &str, cx: &Context) -> Turn {
    let x = read(folder, "x.npy")?;
    let settings = Embedder::default()
        .with_method(serde_json::from_value(method.into())?)
        .with_n_neighbors(NEIGHBORS)
        .with_geometry(false);
    timed(|| Ok(settings.fit(x.clone(), cx)?.coordinates))
}
