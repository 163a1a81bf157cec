//! The first line of a summary is true of the data, or there is a refusal that names the cause.

mod clusterings;
mod embeddings;
mod features;
mod files;
mod flows;
mod molecules;

use levelset::{Matrix, Seed};

use crate::folder::Folder;

impl Folder {
    fn headline(&self, arguments: &str) -> String {
        self.run(arguments).lines().next().unwrap().to_owned()
    }

    fn write_rows(&self, name: &str, header: &str, count: usize, row: impl FnMut(usize) -> String) {
        self.write(name, format!("{header}\n{}\n", Vec::from_iter((0..count).map(row)).join("\n")));
    }
}

/// Gaussians of deviation 1 in the plane. Row i is about the centre i modulo their number.
fn blobs(centres: &[[f64; 2]], rows: usize) -> Matrix {
    let centre = |(row, axis): (usize, usize)| centres[row % centres.len()][axis];
    Matrix::from_shape_fn((rows, 2), centre) + Seed::new(0).random().normal_matrix(rows, 2)
}

const THREE: [[f64; 2]; 3] = [[0.0, 0.0], [9.0, 0.0], [0.0, 9.0]];
