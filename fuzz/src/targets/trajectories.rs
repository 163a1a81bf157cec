//! XYZ, PDB, GRO, MD17, XTC and DCD. Each input is tried under every extension.

use std::path::Path;

use levelset_io::read_trajectory;

pub use crate::mutate::file as mutate;
use crate::{fixtures, in_memory, read, repository, with_file};

const FOLDER: &str = "crates/io/tests/files/data/molecules";

pub fn seeds() -> Vec<Vec<u8>> {
    fixtures(FOLDER, &[".xyz", ".pdb", ".gro", ".npz", ".xtc", ".dcd"]).iter().map(read).collect()
}

pub fn check(file: &[u8]) {
    if file.starts_with(b"PK") {
        return with_file(file, |path| check_frames(path, None));
    }
    let names = ["a.xyz", "a.pdb", "a.gro", "a.xtc", "a.dcd"];
    in_memory(&names, file, || {
        let (texts, binaries) = names.split_at(3);
        texts.iter().for_each(|name| check_frames(Path::new(name), None));
        if file.contains(&0) {
            for topology in ["pair.xyz", "serine.gro"].map(|name| repository(FOLDER).join(name)) {
                binaries.iter().for_each(|name| check_frames(Path::new(name), Some(&topology)));
            }
        }
    });
}

fn check_frames(path: &Path, topology: Option<&Path>) {
    if let Ok((frames, _)) = read_trajectory(path, topology) {
        frames.check().unwrap();
        assert!(frames.positions.nrows() > 0 && frames.positions.ncols() > 0);
        assert!(
            frames.positions.iter().chain(frames.cells.iter().flatten()).all(|v| v.is_finite())
        );
    }
}
