//! The one preparation through each command, and what is stored of it.

use levelset::ndarray::Axis;
use levelset::{Matrix, Seed};

use crate::folder::{Folder, csv};
use crate::stored::sample;

/// Three groups on a bent sheet. `big` is noise in large units, and `site` says nothing.
fn folder() -> (Folder, Matrix) {
    let (folder, mut random) = (Folder::new(), Seed::new(1).random());
    let x = Matrix::from_shape_fn((90, 4), |(row, column)| match column {
        3 => 1000.0 * (5.0 + 3.0 * (row % 3) as f64 + 0.1 * random.normal()),
        _ => 2.0 + 4.0 * f64::from(row % 3 == column) + 0.2 * random.normal(),
    });
    let numbers = csv("a,b,c,big", &x);
    let line = |(row, line): (usize, &str)| match row {
        0 => format!("{line},site,group,mass\n"),
        _ => format!("{line},{},{},{}\n", ["north", "south"][row % 2], (row - 1) % 3, 1 + row % 4),
    };
    folder.write("data.csv", numbers.lines().enumerate().map(line).collect::<String>());
    folder.write("plain.csv", numbers);
    let x = folder.matrix("plain.csv");
    (folder, x)
}

const STEPS: [&str; 5] = [
    "--columns a,b,c,big --standardize",
    "--columns a,b,c --metric cosine",
    "--columns a,b,c --normalize-counts --pca 2",
    "--columns a,b,c,big --standardize --metric cosine --pca 3",
    "--columns a,b,c,big --categorical site --standardize",
];

#[test]
fn verify_repeats_each_preparation_and_rejects_other_data() {
    let (folder, _) = folder();
    let text = folder.read("data.csv");
    let first = text.lines().nth(1).unwrap().split(',').next().unwrap();
    folder.write("other.csv", text.replacen(first, "3.5", 1));
    for steps in STEPS {
        let found = folder.json(&format!(
            "certify data.csv --labels data.csv:group {steps} --n-resamples 0 --out out"
        ));
        assert_eq!(found["optimal"], true, "{steps}");
        assert_eq!(
            folder.json("verify out/certificate.json data.csv --labels data.csv:group")["optimal"],
            true
        );
        folder.ends_with(1, "verify out/certificate.json other.csv");
    }
}

#[test]
fn transform_repeats_each_preparation() {
    let (folder, _) = folder();
    for steps in STEPS {
        folder.run(&format!(
            "embed data.csv --method isomap --components each {steps} --out out --no-report"
        ));
        folder.run("transform out/model.json data.csv --out again.csv");
        let miss = folder.matrix("again.csv") - folder.matrix("out/embedding.csv");
        assert!(miss.iter().all(|own| own.abs() < 1e-9), "{steps}");
    }
    folder.write("new.csv", "site,big,c,b,a\nwest,5000,2,2,6\n");
    folder.refuses(
        "transform out/model.json new.csv --out new.npy",
        &["\"west\" is not among the categories"],
    );
}

#[test]
fn the_losses_are_those_of_the_rows_prepared_by_hand() {
    let (folder, x) = folder();
    let loss = |steps: &str| {
        folder.json(&format!("certify {steps} --labels data.csv:group --n-resamples 0"))["loss"]
            .as_f64()
            .unwrap()
    };
    let within = |x: &Matrix, weight: &dyn Fn(usize) -> f64| -> f64 {
        let of_group = |k: usize| {
            let rows = || (k..90).step_by(3);
            let mean = rows().fold(0.0 * &x.row(0), |sum, row| sum + weight(row) * &x.row(row))
                / rows().map(weight).sum::<f64>();
            rows().map(|row| weight(row) * (&x.row(row) - &mean).pow2().sum()).sum::<f64>()
        };
        (0..3).map(of_group).sum()
    };
    let unit = &x / x.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
    for (steps, expected) in [
        ("plain.csv --metric cosine", within(&unit, &|_| 1.0)),
        ("plain.csv --pca 4", within(&x, &|_| 1.0)),
        // Each group has 15 rows of each site, which lie ½ from its centre in both indicators.
        ("data.csv --columns a,b,c,big --categorical site", within(&x, &|_| 1.0) + 45.0),
        ("data.csv --weights data.csv:mass", within(&x, &|row| (1 + (row + 1) % 4) as f64)),
    ] {
        assert!((loss(steps) / expected - 1.0).abs() < 1e-6, "{steps}");
    }
}

#[test]
fn a_weighted_certificate_needs_its_weights() {
    let (folder, _) = folder();
    let found = folder.json("certify plain.csv -k 3 --weights data.csv:mass --out out");
    assert_eq!(found["optimal"], true);
    assert_eq!(
        folder.json("verify out/certificate.json plain.csv --weights data.csv:mass")["optimal"],
        true
    );
    assert!(folder.ends_with(1, "verify out/certificate.json plain.csv").0.contains("--weights"));
    folder.ends_with(1, "verify out/certificate.json plain.csv --weights data.csv:a");
    folder.refuses(
        "certify plain.csv -k 3 --weights data.csv:group",
        &["the weight of row 0", "is 0"],
    );
}

#[test]
fn a_model_of_distances_maps_new_rows_as_one_of_the_points_does() {
    let (folder, mut random) = (Folder::new(), Seed::new(2).random());
    let flat =
        Matrix::from_shape_fn((220, 2), |(_, column)| random.uniform(0.0, [3.0, 1.5][column]));
    let x = Matrix::from_shape_fn((220, 3), |(row, column)| {
        [flat[[row, 0]].cos(), flat[[row, 0]].sin(), flat[[row, 1]]][column]
    });
    let write = |name: &str, values: Matrix| {
        let lines = values
            .rows()
            .into_iter()
            .map(|row| Vec::from_iter(row.iter().map(f64::to_string)).join(",") + "\n");
        folder.write(name, lines.collect::<String>());
    };
    for (name, rows) in [("fit", 0..200), ("new", 200..220)] {
        write(&format!("{name}.csv"), x.select(Axis(0), &Vec::from_iter(rows.clone())));
        let distance = |(i, j): (usize, usize)| {
            (&x.row(rows.start + i) - &x.row(j)).pow2().sum().sqrt() - 1e-16
        };
        write(&format!("{name}-distances.csv"), Matrix::from_shape_fn((rows.len(), 200), distance));
    }
    for method in ["isomap", "umap", "diffusion --intrinsic-dim 2 --bandwidth 0.25"] {
        let mapped = |data: &str, metric: &str| {
            folder.run(&format!("embed fit{data}.csv --method {method} --metric {metric} --no-geometry --out out --no-report"));
            folder.run(&format!("transform out/model.json new{data}.csv --out mapped.csv"));
            (folder.matrix("out/embedding.csv"), folder.matrix("mapped.csv"))
        };
        let (fitted, by_distances) = mapped("-distances", "precomputed");
        if method == "umap" {
            // Its layout is chaotic, so each new row is only asked to lie beside its nearest fitted one.
            let nearest = |row: usize| {
                (0..200)
                    .min_by_key(|&j| (&x.row(200 + row) - &x.row(j)).pow2().sum().to_bits())
                    .unwrap()
            };
            assert!((0..20).all(|row| {
                (&by_distances.row(row) - &fitted.row(nearest(row))).pow2().sum().sqrt() < 1.5
            }));
        } else {
            let by_points = mapped("", "euclidean").1;
            assert!(
                (by_distances - &by_points).pow2().sum() < 1e-6 * by_points.pow2().sum(),
                "{method}"
            );
        }
    }
}

#[test]
fn the_other_commands_take_the_same_options_or_say_why_not() {
    let (folder, _) = folder();
    let steps = "--standardize --pca 2";
    assert!(
        folder
            .run(&format!("mixture plain.csv -k 3 --tv 0.2 {steps}"))
            .contains("reduced to 2 principal")
    );
    folder.run(&format!("embed plain.csv --components each {steps} --out out"));
    assert!(
        folder
            .run(&format!("distortion plain.csv out/embedding.csv {steps}"))
            .contains("reduced to 2 principal")
    );
    assert!(folder.run(&format!("flow plain.csv {steps}")).contains("reduced to 2 principal"));
    folder.refuses(
        "certify plain.csv -k 3 --metric precomputed",
        &["--metric", "euclidean or cosine"],
    );
    folder.refuses(
        "certify plain.csv -k 3 --population --radius 9 --pca 2",
        &["--pca is not for --population"],
    );
    folder.refuses("embed plain.csv --pca 5", &["--pca", "from 1 to 4"]);

    // Of a circle in six dimensions and some noise, the angle is what the two components follow.
    let mut random = Seed::new(3).random();
    let circle = Matrix::from_shape_fn((400, 7), |(row, column)| {
        let angle = row as f64 * std::f64::consts::TAU / 400.0;
        if column == 6 {
            0.01 * random.normal()
        } else {
            (angle + column as f64 * std::f64::consts::FRAC_PI_2).cos()
        }
    });
    folder.write("circle.csv", csv("a,b,c,d,e,f,noise", &circle));
    let found = folder
        .json("explain circle.csv --pca 2 --dictionary noise,angle=atan2(b,a) --periodic angle");
    assert_eq!(found["selected"][0]["name"], "angle");
}

#[test]
fn isolated_nodes_are_refused_or_dropped_on_request() {
    let folder = Folder::new();
    folder.write("graph.col", "p edge 7 7\ne 1 2\ne 2 3\ne 1 3\ne 3 5\ne 5 6\ne 6 7\ne 5 7\n");
    folder
        .refuses("certify graph.col --graph -k 2", &["node '4' is isolated", "--drop-incomplete"]);
    let found = folder.json("certify graph.col --graph -k 2 --drop-incomplete --out out");
    assert!((found["loss"].as_f64().unwrap() - 2.0 / 7.0).abs() < 1e-12);
    assert!(folder.read("out/labels.csv").contains("\n4,\n"));
    assert!(folder.run("verify out/certificate.json graph.col").contains("node(s)"));
}

#[test]
fn stored_preparations_open() {
    let (folder, file) =
        (Folder::new(), |name: &str| sample(&format!("v2/prepared/{name}")).display().to_string());
    assert_eq!(
        folder.json(&format!("verify {} {}", file("certificate.json"), file("data.csv")))["optimal"],
        true
    );
    for (model, rows) in [("model", "data"), ("distances", "rows")] {
        folder.run(&format!(
            "transform {} {} --out y.csv",
            file(&format!("{model}.json")),
            file(&format!("{rows}.csv"))
        ));
        let expected = crate::folder::matrix(file(&format!("{model}-expected.csv")).as_ref());
        assert!((folder.matrix("y.csv") - expected).iter().all(|miss| miss.abs() < 1e-6));
    }
}
