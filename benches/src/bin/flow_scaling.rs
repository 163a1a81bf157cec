//! The time and the memory of `flow` on a torus with a noisy field, and levelset's side of
//! `benches/peers/hodge.py`.
//!
//! `flow_scaling ROWS LANDMARKS [FOLDER]` prints one JSON object. With a folder, it also saves the
//! complex, a flow and its parts there.

use std::error::Error;
use std::f64::consts::TAU;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, fs};

use levelset::flow::{FlowAnalysis, FlowFit};
use levelset::ndarray::Axis;
use levelset::{Matrix, Seed};
use levelset_benches::peak_megabytes;
use levelset_core::{Event, Observer};
use serde_json::json;

/// When each stage reported.
#[derive(Default)]
struct Stages(Mutex<Vec<(String, Instant)>>);

impl Observer for Stages {
    fn on_event(&self, event: &Event<'_>) {
        self.0.lock().expect("no holder panics").push((event.stage.to_owned(), Instant::now()));
    }
}

impl Stages {
    /// From the bare complex to an operator that is ready to split flows.
    fn set_up_seconds(&self) -> Option<f64> {
        let seen = self.0.lock().ok()?;
        let start = |stage: &str| seen.iter().find(|own| own.0 == stage).map(|own| own.1);
        Some((start("finding loops")? - start("building the Helmholtzian")?).as_secs_f64())
    }
}

/// The points, and a field with all three parts and noise.
fn torus(rows: usize) -> [Matrix; 2] {
    let mut random = Seed::new(0).random();
    let (mut points, mut vectors) = (Vec::new(), Vec::new());
    for _ in 0..rows {
        let (a, b) = (random.uniform(0.0, TAU), random.uniform(0.0, TAU));
        let [u, v] = [0.5 + a.cos() + (2.0 * b).sin(), 0.3 + (3.0 * a).cos()]
            .map(|speed| speed + 0.3 * random.normal());
        points.push([a.cos(), a.sin(), 1.5 * b.cos(), 1.5 * b.sin()]);
        vectors.push([-u * a.sin(), u * a.cos(), -v * b.sin(), v * b.cos()]);
    }
    [points, vectors].map(Matrix::from)
}

fn save(path: &Path, values: impl IntoIterator<Item = f64>) -> std::io::Result<()> {
    fs::write(path, values.into_iter().flat_map(f64::to_le_bytes).collect::<Vec<u8>>())
}

/// Saves the complex and the parts of the raw field, and returns the time that splitting it took.
fn export(fit: &FlowFit, vectors: &Matrix, folder: &Path) -> Result<f64, Box<dyn Error>> {
    let (operator, cx) = (&fit.helmholtzian, levelset::context());
    let flow = operator.integrate(vectors.select(Axis(0), &fit.landmarks).view())?;
    let start = Instant::now();
    let parts = operator.decompose(flow.view(), &cx)?;
    let seconds = start.elapsed().as_secs_f64();
    let edges = operator.edges().iter().enumerate().flat_map(|(e, &[i, j])| {
        let weight = operator.edge_weights()[e];
        [i.into(), j.into(), weight, flow[e], parts.gradient[e], parts.curl[e], parts.harmonic[e]]
    });
    save(&folder.join("edges.f64"), edges)?;
    let curl = operator.curl_matrix();
    let entries = (0..curl.shape().0).flat_map(|cell| {
        curl.entries(cell).flat_map(move |(edge, value)| [cell as f64, edge as f64, value])
    });
    save(&folder.join("curl.f64"), entries)?;
    Ok(seconds)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [rows, landmarks, folder @ ..] = &arguments[..] else {
        return Err("usage: flow_scaling ROWS LANDMARKS [FOLDER]".into());
    };
    let ([points, vectors], stages) = (torus(rows.parse()?), Arc::new(Stages::default()));
    let cx = levelset::context().with_observer(stages.clone());
    let settings = FlowAnalysis::default().with_landmarks(landmarks.parse::<usize>()?);
    let mut report = json!({});
    let start = Instant::now();
    let fit = match folder.first() {
        None => settings.fit(points.view().into(), Some(vectors.view()), &cx)?,
        Some(_) => settings.with_n_eigenvalues(0).fit(points.view().into(), None, &cx)?,
    };
    report["seconds"] = json!(start.elapsed().as_secs_f64());
    if let Some(folder) = folder.first() {
        report["decompose_seconds"] = json!(export(&fit, &vectors, Path::new(folder))?);
    }
    report["set_up_seconds"] = json!(stages.set_up_seconds());
    report["peak_megabytes"] = json!(peak_megabytes());
    report["betti_1"] = json!(fit.helmholtzian.betti_1());
    report["edges"] = json!(fit.helmholtzian.edges().len());
    report["triangles"] = json!(fit.helmholtzian.triangles().len());
    report["energy"] = json!(fit.field.map(|field| field.energy));
    report["eigenvalues"] = json!(fit.spectrum.map(|spectrum| spectrum.values));
    println!("{report}");
    Ok(())
}
