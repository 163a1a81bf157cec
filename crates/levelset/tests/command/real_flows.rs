//! The flows and the directed graphs in `../shared`, against what is known of them.

use levelset::Matrix;
use levelset::ndarray::{ArrayView1, s};

use crate::flow::number;
use crate::folder::{Folder, csv, matrix};

fn public(name: &str) -> std::path::PathBuf {
    format!("{}/../../../shared/data/public/{name}", env!("CARGO_MANIFEST_DIR")).into()
}

#[test]
#[ignore = "reads ../shared"]
fn the_drifters_go_round_madagascar() {
    let folder = Folder::new();
    let result = folder.json("flow {shared}/public/drifters.csv --track track --lon-lat --out out");
    assert_eq!((&result["betti_1"], &result["points"]["stable"]), (&1.into(), &true.into()));
    // The island is 1,600 km long and 570 km wide.
    assert!((3400.0..4400.0).contains(&number(&result["loops"][0]["length"])));
    let path = folder.matrix("out/loops.csv").slice_move(s![.., -2..]);
    // Antananarivo, and the northern and the southern interior.
    for (x, y) in [(47.5, -18.9), (49.3, -13.5), (45.5, -24.5)] {
        let sides = (0..path.nrows()).map(|i| (path.row(i), path.row((i + 1) % path.nrows())));
        let east = sides.filter(|(a, b)| {
            (a[1] > y) != (b[1] > y) && a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]) > x
        });
        assert_eq!(east.count() % 2, 1, "({x}, {y}) is outside the loop");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_wind_is_rotation_and_is_fastest_near_japan() {
    let folder = Folder::new();
    let result = folder.json("flow {shared}/public/wind.csv --vector u,v --lon-lat --out out");
    assert!(result["betti_1"] == 0 && number(&result["energy"]["curl"]) > 0.95);
    let (field, wind) = (folder.matrix("out/field.csv"), matrix(&public("wind.csv")));
    let fastest =
        (0..wind.nrows()).max_by(|&a, &b| field[[a, 0]].total_cmp(&field[[b, 0]])).unwrap();
    assert!((wind[[fastest, 0]] - 142.5).hypot(wind[[fastest, 1]] - 32.5) < 10.0);
}

#[test]
#[ignore = "reads ../shared"]
fn the_blogs_part_by_leaning_and_the_flights_are_nearly_symmetric() {
    let folder = Folder::new();
    folder.run("flow {shared}/public/polblogs_edges.csv --graph --out blogs");
    let (embedding, labels) =
        (folder.matrix("blogs/embedding.csv"), matrix(&public("polblogs_labels.csv")));
    let first = embedding.column(embedding.ncols() - 2);
    let sides = first.iter().zip(labels.column(labels.ncols() - 1));
    let wrong = sides.filter(|(y, leaning)| (**y > 0.0) != (**leaning == 1.0)).count();
    // Plain spectral clustering gets 588 wrong. Regularised, and with a fitted threshold, it gets 64.
    assert!(wrong.min(1224 - wrong) < 80, "{wrong}");

    let flights = folder.json("flow {shared}/public/flights_edges.csv --graph --out flights");
    assert!(flights["graph"]["nodes"] == 305 && number(&flights["graph"]["asymmetry"]) < 0.01);
    let density = folder.matrix("flights/field.csv").column(2).to_owned();
    let busiest = (0..305).max_by(|&a, &b| density[a].total_cmp(&density[b])).unwrap();
    assert!(folder.read("flights/field.csv").lines().nth(busiest + 1).unwrap().starts_with("ATL,"));
}

/// The cosine and the sine of a torsion.
fn torsion(frame: ArrayView1<f64>, atoms: [usize; 4]) -> [f64; 2] {
    let bond = |k: usize| {
        [0, 1, 2].map(|axis| frame[3 * atoms[k + 1] + axis] - frame[3 * atoms[k] + axis])
    };
    let cross =
        |a: [f64; 3], b: [f64; 3]| [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
    let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let [u, v, w] = [0, 1, 2].map(bond);
    let angle = (dot(v, v).sqrt() * dot(u, cross(v, w))).atan2(dot(cross(u, v), cross(v, w)));
    [angle.cos(), angle.sin()]
}

#[test]
#[ignore = "reads ../shared"]
fn ethanol_s_two_torsions_make_two_loops() {
    let frames = levelset_io::read_trajectory(public("ethanol.xyz.gz"), None, &levelset::context())
        .unwrap()
        .0
        .positions;
    let angles = Matrix::from_shape_fn((frames.nrows(), 4), |(i, k)| {
        torsion(frames.row(i), [[2, 0, 1, 5], [1, 0, 2, 8]][k / 2])[k % 2]
    });
    let folder = Folder::new();
    folder.write("torsions.csv", csv("a,b,c,d", &angles));
    let result = folder.json("flow torsions.csv");
    assert_eq!(result["betti_1"], 2);
    for path in result["loops"].as_array().unwrap() {
        assert!((number(&path["length"]) / std::f64::consts::TAU - 1.0).abs() < 0.05);
    }
}
