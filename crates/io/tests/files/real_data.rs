//! Revised MD17, whose sizes and bonds are known.

use crate::context;
use std::path::Path;

use levelset_core::element::covalent_radius;
use levelset_io::read_trajectory;

#[test]
#[ignore = "reads ../shared"]
fn the_molecules_of_md17_have_their_frames_formulas_and_bonds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/public");
    for (name, frames, formula, bonds) in [
        ("ethanol.xyz.gz", 9633, [2, 6, 0, 1], 8),
        ("toluene.npz", 9633, [7, 8, 0, 0], 15),
        ("aspirin.xyz.gz", 9633, [9, 8, 0, 4], 21),
        ("paracetamol.xyz.gz", 4817, [8, 9, 1, 2], 20),
        ("benzene.xyz.gz", 1927, [6, 6, 0, 0], 12),
    ] {
        let (trajectory, notes) = read_trajectory(folder.join(name), None, &context()).unwrap();
        let elements = &trajectory.elements;
        let counts = [6, 1, 7, 8].map(|z| elements.iter().filter(|&&found| found == z).count());
        assert_eq!(
            (trajectory.positions.nrows(), counts, notes),
            (frames, formula, vec![]),
            "{name}"
        );
        let last = trajectory.positions.row(frames - 1);
        let is_bond = |&(i, j): &(usize, usize)| {
            let square: f64 = (0..3).map(|k| (last[3 * i + k] - last[3 * j + k]).powi(2)).sum();
            square.sqrt() < 1.25 * (covalent_radius(elements[i]) + covalent_radius(elements[j]))
        };
        let pairs = (0..elements.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
        assert_eq!(pairs.filter(is_bond).count(), bonds, "{name}");
    }
}
