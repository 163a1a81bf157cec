//! Every format of frames and of topologies. Each input is tried under every extension.

use levelset_io::{Input, read_trajectory};

pub use crate::mutate::file as mutate;
use crate::{fixtures, in_memory, read, repository};

const FOLDER: &str = "crates/io/tests/files/data/molecules";

pub fn seeds() -> Vec<Vec<u8>> {
    fixtures(
        FOLDER,
        &[
            ".xyz",
            ".pdb",
            ".gro",
            ".npz",
            ".xtc",
            ".dcd",
            ".trr",
            ".nc",
            ".lammpstrj",
            ".psf",
            ".prmtop",
        ],
    )
    .iter()
    .map(read)
    .collect()
}

pub fn check(file: &[u8]) {
    if file.starts_with(b"PK") {
        return check_frames(&in_memory("a.npz", file), None);
    }
    for name in ["a.xyz", "a.pdb", "a.gro", "a.lammpstrj"] {
        check_frames(&in_memory(name, file), None);
    }
    for name in ["a.psf", "a.prmtop"] {
        check_frames(&repository(FOLDER).join("serine.trr").into(), Some(&in_memory(name, file)));
    }
    if file.contains(&0) {
        for topology in ["pair.xyz", "serine.gro"].map(|name| repository(FOLDER).join(name).into())
        {
            for name in ["a.xtc", "a.dcd", "a.trr", "a.nc"] {
                check_frames(&in_memory(name, file), Some(&topology));
            }
        }
    }
}

fn check_frames(input: &Input, topology: Option<&Input>) {
    if let Ok((frames, _)) = read_trajectory(input, topology, &levelset::context()) {
        frames.check().unwrap();
        assert!(frames.positions.nrows() > 0 && frames.positions.ncols() > 0);
        assert!(
            frames.positions.iter().chain(frames.cells.iter().flatten()).all(|v| v.is_finite())
        );
    }
}
