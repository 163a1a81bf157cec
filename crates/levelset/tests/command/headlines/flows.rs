//! Loops and fields are not read into grids, noise or a cut map.

use std::f64::consts::TAU;

use levelset::Seed;

use crate::flow::number;
use crate::folder::Folder;

#[test]
fn a_rotation_on_a_full_grid_has_no_loop_and_the_square_s_share_of_gradient() {
    let folder = Folder::new();
    for side in [20, 23, 26] {
        folder.write_rows("grid.csv", "x,y,u,v", side * side, |i| {
            let [x, y] = [i % side, i / side].map(|at| at as f64 - (side - 1) as f64 / 2.0);
            format!("{x},{y},{},{x}", -y)
        });
        let result = folder.json("flow grid.csv --position x,y --vector u,v --n-eigenvalues 0");
        // 1 − 6J, for the unit square's torsion constant J.
        let miss = number(&result["energy"]["gradient"]) - (1.0 - 6.0 * 0.1406);
        assert!(result["betti_1"] == 0 && miss.abs() < 0.06, "{side}: {miss}");
    }
}

#[test]
fn longitudes_meet_at_the_date_line_unless_they_are_declared_plain() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    folder.write_rows("band.csv", "Latitude,Longitude", 600, |_| {
        format!("{},{}", random.uniform(-30.0, 30.0), random.uniform(-180.0, 180.0))
    });
    assert_eq!(folder.json("flow band.csv --n-eigenvalues 0")["betti_1"], 1);
    assert_eq!(folder.json("flow band.csv --n-eigenvalues 0 --no-lon-lat")["betti_1"], 0);
}

#[test]
fn noise_is_not_split_into_parts_but_a_faint_field_is() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    for strength in [0.0, 1.5] {
        folder.write_rows("data.csv", "x,y,u,v", 600, |_| {
            let [x, y] = [0, 1].map(|_| random.uniform(-1.0, 1.0));
            format!("{x},{y},{},{}", strength * x + random.normal(), strength * y + random.normal())
        });
        let headline = folder.headline("flow data.csv --vector u,v --n-eigenvalues 0");
        assert_eq!(headline.starts_with("No field stands out"), strength == 0.0, "{headline}");
        assert_eq!(headline.starts_with("The smooth part of the field"), strength > 0.0);
    }
}

#[test]
fn a_circle_that_is_too_sparse_or_noisy_to_show_is_not_said_to_have_no_loop() {
    let folder = Folder::new();
    let samples = (0..10).map(|seed| (seed, 30, 2, 0.0)).chain([(0, 400, 20, 0.15)]);
    for (seed, rows, columns, noise) in samples {
        let mut random = Seed::new(seed).random();
        folder.write_rows("data.csv", "", rows, |_| {
            let mut point = vec![0.0; columns];
            (point[0], point[1]) = random.uniform(0.0, TAU).sin_cos();
            Vec::from_iter(point.iter().map(|at| (at + noise * random.normal()).to_string()))
                .join(",")
        });
        let result = folder.json("flow data.csv --n-eigenvalues 0");
        assert!(result["betti_1"] == 1 || result["points"]["stable"] == false, "{seed}");
    }
}
