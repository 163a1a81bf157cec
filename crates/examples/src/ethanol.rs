//! The input of `levelset example ethanol`.

use std::fmt::Write;
use std::path::Path;

use levelset_core::{Result, Seed, element};
use levelset_explain::rigid_ethanol;
use levelset_io::Output;

/// Writes `ethanol.xyz`, and returns the words of the command to run on it.
pub(crate) fn write(folder: &Path, seed: Seed) -> Result<Vec<String>> {
    let (trajectory, mut text) = (rigid_ethanol(3000, 0.03, seed)?, String::new());
    for (index, frame) in trajectory.positions.rows().into_iter().enumerate() {
        let _ = writeln!(text, "{}\nframe={index}", trajectory.elements.len());
        for (&z, at) in trajectory.elements.iter().zip(frame.exact_chunks(3)) {
            let _ = writeln!(text, "{} {:.4} {:.4} {:.4}", element::symbol(z), at[0], at[1], at[2]);
        }
    }
    let [data, out] = ["ethanol.xyz", "result"].map(|name| folder.join(name));
    let mut output = Output::new(&[]);
    output.text(&data, &text)?;
    output.commit_without_replacing()?;
    let [data, out] = [data, out].map(|path| path.display().to_string());
    let words =
        ["levelset", "explain", &data, "--dictionary", "bonds,angles,lengths", "--out", &out];
    Ok(words.map(String::from).to_vec())
}
