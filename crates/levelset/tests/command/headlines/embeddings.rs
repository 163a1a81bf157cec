//! A picture is compared with chance, and its faults are named.

use std::f64::consts::TAU;

use levelset::embed::Distortion;
use levelset::{Matrix, Seed};

use crate::folder::{Folder, csv};

/// Five clusters in 20 columns, a picture of them as islands, and in it the first 20 rows on a wrong one.
fn islands(seed: u64) -> [Matrix; 2] {
    let mut random = Seed::new(seed).random();
    let (centres, noise) = (random.normal_matrix(5, 20) * 3.0, random.normal_matrix(400, 20));
    let x = Matrix::from_shape_fn((400, 20), |(i, j)| centres[[i % 5, j]] + noise[[i, j]]);
    let place = |(i, axis): (usize, usize)| {
        let island = i + if i < 20 { 1 + i / 5 } else { 0 };
        10.0 * (TAU * (island as f64 / 5.0 + axis as f64 / 4.0)).cos() + 0.5 * noise[[i, axis]]
    };
    [x, Matrix::from_shape_fn((400, 2), place)]
}

#[test]
fn moved_rows_rank_first_and_noise_is_never_better_than_chance() {
    for seed in 0..20 {
        let [x, picture] = islands(seed);
        let judge = |y: &Matrix| {
            Distortion::default().measure(x.clone(), y.view(), &levelset::context()).unwrap()
        };
        let judged = judge(&picture);
        let mut rows: Vec<usize> = (0..400).collect();
        rows.sort_by(|&a, &b| judged.misplacement[b].total_cmp(&judged.misplacement[a]));
        assert!(judged.placement.better_than_chance);
        assert!(rows[..20].iter().filter(|&&row| row < 20).count() >= 19, "{seed}");
        let noise = Seed::new(seed).split(1).random().normal_matrix(400, 2);
        assert!(!judge(&noise).placement.better_than_chance, "{seed}");
    }
}

#[test]
fn misplacement_is_summarised_by_the_colour_s_groups() {
    let (folder, [x, picture]) = (Folder::new(), islands(0));
    folder.write("data.csv", csv("", &x));
    folder.write("picture.csv", csv("u,v", &picture));
    folder.write_rows("batch.csv", "batch", 400, |i| if i < 40 { "early" } else { "late" }.into());
    let command = "distortion data.csv picture.csv --color batch.csv";
    assert!(
        folder
            .headline(command)
            .starts_with("The picture is better than chance, but it misplaces 20 rows")
    );
    let worst = &folder.json(command)["misplacement_by_group"][0];
    assert!(worst["group"] == "early" && worst["misplaced_rows"] == 20, "{worst}");
}

#[test]
fn equal_distances_earn_no_perfect_score() {
    let folder = Folder::new();
    let one_hot = Matrix::from_shape_fn((240, 12), |(i, j)| f64::from(i % 12 == j));
    let spots = Seed::new(0).random().normal_matrix(12, 2);
    folder.write("data.csv", csv("a,b,c,d,e,f,g,h,i,j,k,l", &one_hot));
    folder.write(
        "picture.csv",
        csv("u,v", &Matrix::from_shape_fn((240, 2), |(i, j)| spots[[i % 12, j]])),
    );
    let result = folder.json("distortion data.csv picture.csv");
    assert!(result["intrinsic_dim"] == 11 && result["better_than_chance"] == false, "{result}");
    assert!(result["trustworthiness"].as_f64().is_none_or(|score| score < 0.9), "{result}");
}

#[test]
fn each_twist_of_a_strip_is_counted() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let x =
        Matrix::from_shape_fn((2000, 2), |(_, axis)| random.uniform(-0.5, 0.5) * [20.0, 1.0][axis]);
    folder.write("data.csv", csv("a,b", &x));
    for twists in [0, 1, 3] {
        let mut y = x.clone();
        for mut row in y.rows_mut() {
            row[1] *= (4.0 * (TAU / 2.0 * f64::from(twists) * (row[0] / 20.0 + 0.5)).cos()).tanh();
        }
        folder.write("picture.csv", csv("u,v", &y));
        assert_eq!(folder.json("distortion data.csv picture.csv")["orientation_changes"], twists);
    }
}
