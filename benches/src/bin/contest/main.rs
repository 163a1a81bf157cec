//! levelset's side of `benches/peers/compare.py`: `contest JOB [SETTING] FOLDER`. It reads the input
//! there, writes `answer.npy`, and prints the seconds that the job took.

mod clusters;
mod embeddings;
mod factors;
mod holes;
mod lasso;
mod neighbors;
mod networks;

use std::error::Error;
use std::path::Path;

use levelset::internal::best_time;
use levelset::io::{ReadOptions, read_dataset};
use levelset::{Matrix, Result};
use levelset_io::Output;
use ndarray::{Array, ArrayD, Dimension};

/// The best time in seconds, and the answer.
type Turn = Result<(f64, ArrayD<f64>), Box<dyn Error>>;

fn timed<D: Dimension>(work: impl Fn() -> Result<Array<f64, D>>) -> Turn {
    Ok(best_time(1.0, work).map(|(seconds, answer)| (seconds, answer.into_dyn()))?)
}

fn read(folder: &Path, name: &str) -> Result<Matrix> {
    Ok(read_dataset(folder.join(name), &ReadOptions::default(), &levelset::context())?.values)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [job, setting @ .., folder] = &arguments[..] else {
        return Err("usage: contest JOB [SETTING] FOLDER".into());
    };
    let (folder, setting, cx) = (Path::new(folder), &setting.concat(), &levelset::context());
    let (seconds, answer) = match job.as_str() {
        "main" => factors::main_job(folder, cx),
        "paper" => factors::paper(folder, cx),
        "joint" => factors::joint(folder, cx),
        "forward" => networks::forward(folder, cx),
        "jacobian" => networks::jacobian(folder, cx),
        "kmeans" => clusters::kmeans(folder, setting, cx),
        "certify" => clusters::certify(folder, setting, cx),
        "neighbors" => neighbors::nearest(folder, setting, cx),
        "embed" => embeddings::embed(folder, setting, cx),
        "holes" => holes::bars(folder, cx),
        "lasso" => lasso::path(folder, cx),
        _ => return Err(format!("there is no job '{job}'").into()),
    }?;
    let mut output = Output::new(&[]);
    output.npy(&folder.join("answer.npy"), answer.view())?;
    output.commit()?;
    println!("{seconds}");
    Ok(())
}
