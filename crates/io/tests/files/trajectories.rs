//! Trajectories. Those in `data/molecules` were written by MDAnalysis, with `make.py`.

use std::path::PathBuf;

use levelset_core::{Matrix, Result, Seed, Trajectory};
use levelset_io::{
    Input, ReadOptions, TrajectoryReader, is_trajectory, read_dataset, read_trajectory,
};
use ndarray::{array, s};

use crate::{assert_refused, context, fixture, gzip, with_file};

const ELEMENTS: [u8; 12] = [7, 1, 6, 1, 6, 1, 8, 1, 6, 8, 20, 17];

fn molecule(name: &str) -> PathBuf {
    fixture("molecules").join(name)
}

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(molecule(name)).unwrap()
}

/// The binary formats get a topology.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<(Trajectory, Vec<String>)> {
    let topology = [".xtc", ".dcd", ".trr", ".nc"]
        .iter()
        .any(|own| name.contains(own))
        .then(|| molecule("serine.gro"));
    with_file(name, bytes, |path| {
        read_trajectory(path, topology.map(Input::from).as_ref(), &context())
    })
}

fn positions() -> Matrix {
    Matrix::from_shape_fn((3, 36), |(i, j)| ((7 * i + j * j) % 23) as f64 / 2.0 - 4.0)
}

/// GRO rounds a box to 1e-4 Å; everything else is single precision or better.
fn is_close(a: &Matrix, b: &Matrix) -> bool {
    (a - b).iter().all(|difference| difference.abs() < 1e-4)
}

#[test]
fn every_format_gives_the_same_frames() {
    let cell =
        read_dataset(molecule("cell.npy"), &ReadOptions::default(), &context()).unwrap().values;
    for (name, frames, is_periodic) in [
        ("serine.xyz", 3, false),
        ("md17.npz", 3, false),
        ("rmd17.npz", 3, false),
        ("serine.pdb", 3, true),
        ("names.pdb", 1, true),
        ("serine.gro", 1, true),
        ("serine.xtc", 3, true),
        ("serine.dcd", 3, true),
        ("degrees.dcd", 3, true),
        ("serine.trr", 3, true),
        ("serine.nc", 3, true),
    ] {
        assert!(is_trajectory(molecule(name)), "{name}");
        let (found, _) = read(name, stored(name)).unwrap();
        assert_eq!(
            (&found.elements[..], found.positions.nrows()),
            (&ELEMENTS[..], frames),
            "{name}"
        );
        assert!(is_close(&found.positions, &positions().slice_move(s![..frames, ..])), "{name}");
        assert_eq!(
            found.cells.as_ref().map(|cells| is_close(cells, &cell)),
            is_periodic.then_some(true),
            "{name}"
        );
        if is_periodic {
            assert_eq!(found.atom_names.as_ref().unwrap()[5], "HB1");
            assert_eq!(found.residues.as_ref().unwrap()[9..], ["SER12", "CA13", "CL14"]);
        }
        if !name.ends_with("npz") {
            assert_eq!(read(&format!("{name}.GZ"), gzip(&stored(name))).unwrap().0, found);
        }
    }
    let (pair, _) =
        read_trajectory(molecule("pair.xtc"), Some(&molecule("pair.xyz").into()), &context())
            .unwrap();
    assert!(is_close(&pair.positions, &positions().slice_move(s![.., ..6])));
}

#[test]
fn a_big_endian_dcd_reads_the_same() {
    let (little, mut big) = (stored("serine.dcd"), Vec::<u8>::new());
    let (mut rest, mut record) = (&little[..], 0);
    while let Some((&marker, after)) = rest.split_first_chunk() {
        let length = u32::from_le_bytes(marker);
        let size = if record >= 3 && record % 4 == 3 { 8 } else { 4 };
        big.extend(length.to_be_bytes());
        big.extend(after[..length as usize].chunks(size).flat_map(|number| number.iter().rev()));
        big.extend(length.to_be_bytes());
        (rest, record) = (&after[length as usize + 4..], record + 1);
    }
    big[4..8].copy_from_slice(b"CORD");
    assert_eq!(read("a.dcd", big).unwrap(), read("a.dcd", little).unwrap());
}

#[test]
fn extended_xyz_declares_its_columns_and_its_box() {
    for comment in [
        r#"note="pbc=x \" y" Lattice="4 0 0 1 5 0 0 0 6" Properties=forces:R:2:pos:R:3:species:S:1 pbc="T T F""#,
        "properties = q:R:2:pos:R:3:Z:I:1 pbc=[True, True, False] lattice=[[4,0,0], [1,5,0], [0,0,6]]",
    ] {
        let frame = format!("1\r\n{comment}\r\n9 9 1.0 2.0D0 -3e0 8\r\n\r\n");
        let (found, _) = read("a.extxyz", frame.repeat(2)).unwrap();
        assert_eq!(
            (found.elements, found.positions),
            (vec![8], array![[1.0, 2.0, -3.0], [1.0, 2.0, -3.0]])
        );
        assert_eq!(
            found.cells.unwrap().row(1),
            array![4.0, 0.0, 0.0, 1.0, 5.0, 0.0, 0.0, 0.0, 0.0]
        );
    }
    let open = "1\nLattice=\"4 0 0 0 4 0 0 0 4\" pbc=\"F F F\"\nH 0 0 0";
    assert_eq!(read("a.xyz", open).unwrap().0.cells, None);
}

#[test]
fn labels_are_symbols_unless_they_look_like_names() {
    let read = |labels: &str, apart: f64| {
        let line = |(label, i): (&str, i32)| format!("{label} {} 0 0\n", apart * f64::from(i));
        let lines: Vec<String> = labels.split(' ').zip(0..).map(line).collect();
        read("a.xyz", format!("{}\n\n{}", lines.len(), lines.concat())).unwrap()
    };
    let (symbols, notes) = read("C1 CA cl 8 D", 2.0);
    assert_eq!(symbols.elements, [6, 20, 17, 8, 1]);
    assert!(notes[0].contains("Ca for \"CA\""), "{notes:?}");
    assert_eq!(read("CA CB 1HG2 CL1 Na+ OW", 2.0).0.elements, [6, 6, 1, 17, 11, 8]);
    assert_eq!(read("CL HL1", 1.1).0.elements, [6, 1]);
    assert!(read("C Cl", 2.0).1.is_empty());
}

#[test]
fn a_topology_replaces_the_labels() {
    let types = "2\n\n1 0 0 0\n200 1 0 0\n";
    let found = with_file("a.xyz", types, |path| {
        read_trajectory(path, Some(&molecule("pair.xyz").into()), &context())
    });
    assert_eq!(found.unwrap().0.elements, [7, 1]);
    for name in ["serine.xtc", "serine.dcd", "serine.xyz", "serine.pdb", "md17.npz"] {
        let found = read_trajectory(molecule(name), Some(&molecule("pair.xyz").into()), &context());
        assert_refused(found, "frame 0 has 12 atoms, but the topology has 2");
    }
    assert_refused(read_trajectory(molecule("serine.xtc"), None, &context()), "--topology");
}

#[test]
fn pdb_drops_later_locations_and_the_dummy_cell() {
    let model = "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1           1
ATOM      1  CA ASER A   1       1.000   0.000   0.000
ATOM      2  CA BSER A   1       2.000   0.000   0.000
HETATM    3 SOD BSOD A   2A   -100.000-200.000-300.000
END
";
    let (found, notes) = read("a.pdb", model.repeat(2)).unwrap();
    assert_eq!((found.elements, found.cells), (vec![6, 11], None));
    assert_eq!(found.positions.row(1), array![1.0, 0.0, 0.0, -100.0, -200.0, -300.0]);
    assert_eq!(found.residues.unwrap(), ["SER1", "SOD2A"]);
    assert!(notes[1].contains("alternate location"));
}

#[test]
fn a_cut_anywhere_in_the_last_atoms_names_the_frame() {
    for name in ["serine.xyz", "serine.pdb", "serine.xtc", "serine.dcd"] {
        let bytes = stored(name);
        let end = match name {
            "serine.xyz" => bytes.trim_ascii_end().len(),
            "serine.pdb" => bytes.windows(4).rposition(|start| start == b"ATOM").unwrap() + 54,
            _ => bytes.len(),
        };
        for cut in end - 130..end {
            assert_refused(read(name, &bytes[..cut]), "ends inside frame 2");
        }
    }
}

#[test]
fn faults_name_their_line_and_frame() {
    for (second, cause) in [
        ("1\n\nH 0 0 0\n", "line 5: frame 1 has 1 atoms, but frame 0 has 2"),
        (
            "2\n\nH 0 0 0\nN 1 0 0\n",
            "line 8: in frame 1, atom 1 is \"N\", but in frame 0 it is \"F\"",
        ),
        ("2\n\nH 0 nan 0\nF 1 0 0\n", "line 7: in frame 1, atom 0 has the coordinate \"nan\""),
        ("2\n\nH 0 0 0\n2\n", "line 8: in frame 1, expected atom 1 of 2"),
        ("O 0 0 0\n", "line 5: expected the number of atoms in frame 1"),
        ("2\nLattice=\"1 2 3\"\n", "line 6: in frame 1, Lattice is \"1 2 3\", but must be nine"),
        ("2\nLattice=\"4 0 0 0 4 0 0 0 4\"\nH 0 0 0\nF 1 0 0\n", "only one of frames 0 and 1"),
    ] {
        assert_refused(read("a.xyz", format!("2\n\nH 0 0 0\nF 1 0 0\n{second}")), cause);
    }
    for label in ["Xx", "Cx", "MW", "0", "119"] {
        assert_refused(read("a.xyz", format!("1\n\n{label} 0 0 0\n")), "line 3: atom 0 is");
    }
    assert_refused(read("a.xyz", "99999999999\n\n"), "limit");
    assert_refused(read("a.pdb", "REMARK\n"), "no atoms");
    assert_refused(read("a.tng", "abc"), "not a known kind");
    assert_refused(read("a.xtc", stored("serine.dcd")), "as an XTC file");
    assert_refused(read("a.dcd", stored("serine.xtc")), "as a DCD file");
}

#[test]
fn tables_are_not_trajectories() {
    assert!(
        !is_trajectory(fixture("mixed.npz"))
            && !is_trajectory("a.csv")
            && is_trajectory("A.XYZ.gz")
    );
    for table in ["1 2 3\n4 5 6\n", "x,y,z\n1,2,3\n"] {
        assert!(!with_file("scan.xyz", table, |path| is_trajectory(path)));
    }
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let names = ["serine.xyz", "serine.pdb", "serine.gro", "serine.xtc", "serine.dcd", "md17.npz"];
    let (samples, mut refused) = (names.map(stored), 0);
    for case in 0..6000 {
        let mut random = Seed::new(case as u64).random();
        let mut bytes = samples[case % names.len()].clone();
        for _ in 0..=random.index(3) {
            let at = random.index(bytes.len());
            bytes[at] = if case % 5 == 0 { b'\n' } else { random.index(256) as u8 };
        }
        match read(names[case % names.len()], bytes) {
            Ok((trajectory, _)) => trajectory.check().unwrap(),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000, "only {refused} files were refused");
}

#[test]
fn topologies_give_their_atoms_and_bonds() {
    for name in ["serine.psf", "serine.prmtop"] {
        let (found, _) =
            read_trajectory(molecule("serine.nc"), Some(&molecule(name).into()), &context())
                .unwrap();
        let mut bonds = found.bonds.unwrap();
        bonds.sort_unstable();
        assert_eq!(
            bonds,
            [[0, 1], [0, 2], [2, 3], [2, 4], [2, 8], [4, 5], [4, 6], [6, 7], [8, 9]],
            "{name}"
        );
        assert_eq!(
            (&found.elements[..], &found.atom_names.unwrap()[5][..]),
            (&ELEMENTS[..], "HB1")
        );
        assert!(found.residues.unwrap()[9].starts_with("SER"));
        let cut = |path: &std::path::Path| {
            read_trajectory(molecule("serine.nc"), Some(&path.into()), &context())
        };
        assert!(with_file(name, &stored(name)[..700], cut).is_err());
    }
}

#[test]
fn a_dump_is_sorted_and_scaled_by_its_tilted_box() {
    let (found, _) = read("a.lammpstrj", stored("tilted.lammpstrj")).unwrap();
    // The sides are (10, 0, 0), (2, 20, 0) and (−1, 1, 30), from the origin.
    assert_eq!(
        (found.elements, found.positions),
        (vec![6, 8], array![[-1.0, 1.0, 30.0, 5.5, 10.5, 15.0]])
    );
    assert_eq!(found.cells.unwrap(), array![[10.0, 0.0, 0.0, 2.0, 20.0, 0.0, 0.0, 0.0, 0.0]]);
    assert!(with_file("a.dump", stored("tilted.lammpstrj"), |path| is_trajectory(path)));
    assert!(!with_file("a.dump", "x,y\n1,2\n", |path| is_trajectory(path)));
    for name in ["tilted.lammpstrj", "serine.trr", "serine.nc"] {
        let bytes = stored(name).repeat(1 + usize::from(name.contains("lammps")));
        assert_refused(read(name, &bytes[..bytes.len() - 2]), "ends inside frame");
    }
}

#[test]
fn only_the_chosen_atoms_and_frames_of_each_run_are_held() {
    let [topology, first, second] =
        ["serine.gro", "serine.trr", "serine.dcd"].map(|name| Input::from(molecule(name)));
    let reader = TrajectoryReader::default()
        .with_topology(Some(&topology))
        .with_stride(std::num::NonZero::new(2));
    let (found, _) =
        reader.with_chooser(&|_| Ok(vec![4, 1])).read(&[&first, &second], &context()).unwrap();
    let expected = positions()
        .select(ndarray::Axis(0), &[0, 2, 0, 2])
        .select(ndarray::Axis(1), &[3, 4, 5, 12, 13, 14]);
    assert!(is_close(&found.positions, &expected));
    assert_eq!((found.held(), found.restarts, found.elements.len()), (vec![1, 4], vec![2], 12));
}
