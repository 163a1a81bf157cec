//! Distances and torsions in a periodic box, against PLUMED.

use std::fmt::Write;
use std::process::Command;

use levelset::Seed;

use crate::folder::Folder;

/// The sides of a box, as the rows of a lower triangle, in ångström.
type Cell = [[f64; 3]; 3];
const CUBE: Cell = [[20.0, 0.0, 0.0], [0.0, 20.0, 0.0], [0.0, 0.0, 20.0]];
const TILTED: Cell = [[20.0, 0.0, 0.0], [37.0, 18.0, 0.0], [-29.0, 25.0, 17.0]];

/// A zigzag of carbons, whose atoms from the middle on are turned about the y axis.
fn chain(atoms: usize, bend: f64) -> Vec<[f64; 3]> {
    let mut at = [-1.0; 3];
    let next = |i: usize| {
        let (sin, cos) = if 2 * i > atoms { bend.sin_cos() } else { (0.0, 1.0) };
        at = [at[0] + 1.26 * cos, at[1] + [0.88, -0.88][i % 2], at[2] - 1.26 * sin];
        at
    };
    (0..atoms).map(next).collect()
}

/// 200 frames of `shape`, which takes 0 to 1, with each atom wrapped into `cell`.
fn frames(cell: Cell, shape: impl Fn(f64) -> Vec<[f64; 3]>) -> Vec<Vec<[f64; 3]>> {
    let mut random = Seed::new(0).random();
    let mut wrapped = |atom: [f64; 3]| {
        let shaken = atom.map(|at| at + 0.01 * random.normal());
        [2, 1, 0].into_iter().fold(shaken, |own, side| {
            let times = (own[side] / cell[side][side]).floor();
            [0, 1, 2].map(|axis| own[axis] - times * cell[side][axis])
        })
    };
    (0..200)
        .map(|frame| shape(f64::from(frame) / 200.0).into_iter().map(&mut wrapped).collect())
        .collect()
}

fn gro(cell: Cell, frames: &[Vec<[f64; 3]>]) -> String {
    let mut text = String::new();
    for atoms in frames {
        writeln!(text, "frame\n{}", atoms.len()).unwrap();
        for (atom, number) in atoms.iter().zip(1..) {
            let [x, y, z] = atom.map(|at| at / 10.0);
            writeln!(text, "    1CHN      C{number:5}{x:8.3}{y:8.3}{z:8.3}").unwrap();
        }
        let order = [[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1]];
        writeln!(text, "{}", order.map(|[i, j]| format!("{:10.5}", cell[i][j] / 10.0)).concat())
            .unwrap();
    }
    text
}

#[test]
#[ignore = "needs plumed"]
fn plumed_reproduces_the_selected_values() {
    let folder = Folder::new();
    let bending = |time: f64| chain(12, 0.3 + 1.2 * time);
    let sliding = |time: f64| {
        let other = chain(4, 0.5).into_iter().map(|[x, y, z]| [x + 3.0 + 6.5 * time, y, z + 4.0]);
        chain(4, 0.5).into_iter().chain(other).collect()
    };
    for cell in [CUBE, TILTED] {
        let (one, two) = (frames(cell, bending), frames(cell, sliding));
        for (frames, options) in [
            (&one, "distance_0_11"),
            (&one, "torsion_4_5_6_7"),
            (&one, "angle_0_6_11"),
            (&two, "distance_0_7 --features aligned-together"),
        ] {
            folder.write("frames.gro", gro(cell, frames));
            folder.run(&format!(
                "explain frames.gro --intrinsic-dim 1 --draws 2 --out out --dictionary {options}"
            ));
            let mut plumed = Command::new("plumed");
            plumed.args(["driver", "--plumed", "out/plumed.dat", "--igro", "frames.gro"]);
            assert!(plumed.current_dir(folder.path("")).output().unwrap().status.success());
            let printed = folder.read("COLVAR");
            let theirs = printed.lines().filter(|line| !line.starts_with('#'));
            let theirs: Vec<f64> =
                theirs.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
            let ours = folder.matrix("out/selected.csv");
            assert_eq!(ours.len(), theirs.len());
            let miss = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            assert!(miss < 1e-4, "{options} in {cell:?}: {miss}");
        }
    }
}

#[test]
fn frames_that_were_wrapped_into_a_box_that_they_lack_are_refused() {
    let drifting = |time: f64| {
        let shift = |[x, y, z]: [f64; 3]| [x + 5.0 + 13.0 * time, y + 5.0, z + 5.0];
        chain(4, 0.3 + time).into_iter().map(shift).collect()
    };
    let frame = |atoms: &Vec<[f64; 3]>| {
        atoms.iter().fold("4\n\n".to_owned(), |text, [x, y, z]| format!("{text}C {x} {y} {z}\n"))
    };
    let folder = Folder::new();
    folder.write("frames.xyz", frames(CUBE, drifting).iter().map(frame).collect::<String>());
    folder.refuses("explain frames.xyz --intrinsic-dim 1", &["wrapped", "box"]);
}
