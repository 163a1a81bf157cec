//! Stored models of every kind, opened and applied as `levelset transform` does.

use levelset::io::Contents;
use levelset::{Random, StoredModel, TrainedModel, TransformJob};

use crate::mutate::json;
use crate::{fixtures, in_memory, read, repository};

const SAMPLES: &str = "crates/levelset/tests/stored";

pub fn seeds() -> Vec<Vec<u8>> {
    fixtures(SAMPLES, &["model.json"]).iter().map(read).collect()
}

pub fn mutate(old: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let mut model = serde_json::from_slice(old).ok()?;
    json::change(&mut model, random);
    serde_json::to_vec(&model).ok()
}

pub fn check(file: &[u8]) {
    let sample = |name: &str| repository(SAMPLES).join("v1").join(name);
    let mut stored = in_memory("model.json", file);
    for name in ["model.points.npy", "model.table.npy"] {
        stored =
            stored.with_companion(name, Contents::bytes(read(sample("embed/beside").join(name))));
    }
    let Ok(model) = StoredModel::open(&stored) else { return };
    let row = |scale: f64| {
        let cell = |column: usize| format!("{:.2}", scale * (1.0 + column as f64 / 7.0));
        Vec::from_iter((0..model.input_dim().min(100)).map(cell)).join(",") + "\n"
    };
    let rows = in_memory("rows.csv", [row(0.3), row(-40.0)].concat());
    let data = model.featurizer().map_or(rows, |_| sample("trajectory/frames.xyz").into());
    let job = TransformJob::new(stored, data, "rows.csv").with_jacobian("slopes.npy");
    let _ = job.outcome(&levelset::context());
}
