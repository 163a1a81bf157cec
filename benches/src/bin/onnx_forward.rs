//! levelset's side of `benches/peers/onnx_forward.py`: prints the best of three forward times.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use levelset_core::{Context, Matrix, TrainedModel};
use levelset_linalg::Faer;
use levelset_models::OnnxModel;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [model, data, result, threads] = &arguments[..] else {
        return Err("usage: onnx_forward MODEL DATA.f32 RESULT.f64 THREADS".into());
    };
    rayon::ThreadPoolBuilder::new().num_threads(threads.parse()?).build_global()?;
    let (model, cx) = (OnnxModel::open(model)?, Context::new(Arc::new(Faer)));
    let values: Vec<f64> =
        fs::read(data)?.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word).into()).collect();
    let x = Matrix::from_shape_vec((values.len() / model.input_dim(), model.input_dim()), values)?;

    let y = model.eval(x.view(), &cx)?;
    fs::write(result, y.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>())?;
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let start = Instant::now();
        model.eval(x.view(), &cx)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{best}");
    Ok(())
}
