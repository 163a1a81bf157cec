//! Stored models of every kind, opened and applied as `levelset transform` does.

use std::sync::Arc;

use levelset::internal::{Contents, MemoryFolder};
use levelset::{Random, StoredModel, TrainedModel, TransformJob};

use crate::mutate::json;
use crate::{fixtures, read, repository};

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
    let bytes = |bytes: Vec<u8>| Contents::Bytes(Arc::new(bytes));
    let sample = |name: &str| repository(SAMPLES).join("v1").join(name);
    let mut folder = MemoryFolder::default().with("model.json", bytes(file.to_vec()));
    for name in ["model.points.npy", "model.table.npy"] {
        folder = folder.with(name, bytes(read(sample("embed/beside").join(name))));
    }
    let Ok(model) = folder.clone().enter(|| StoredModel::open("model.json")).0 else { return };
    let row = |scale: f64| {
        let cell = |column: usize| format!("{:.2}", scale * (1.0 + column as f64 / 7.0));
        Vec::from_iter((0..model.input_dim().min(100)).map(cell)).join(",") + "\n"
    };
    let folder = folder.with("rows.csv", bytes([row(0.3), row(-40.0)].concat().into_bytes()));
    let data = model.featurizer().map_or("rows.csv".into(), |_| sample("trajectory/frames.xyz"));
    let output = |name: &str| format!("{}/{name}", MemoryFolder::DESTINATION);
    let job = TransformJob::new("model.json", data, output("rows.csv"));
    let _ = folder.enter(|| job.with_jacobian(output("slopes.npy")).run(&levelset::context()));
}
