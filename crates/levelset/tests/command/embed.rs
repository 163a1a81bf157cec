//! `embed` and `distortion`, and `transform` with an embedding.

use levelset::ndarray::s;

use levelset::embed::{DistortionResult, EmbedResult};
use levelset::{Matrix, Seed, StoredModel, TrainedModel};

use levelset_core::stats::spearman;

use crate::folder::{Folder, csv, matrix};
use crate::stored::{assert_whole, sample};

/// With `data.csv` and `truth.csv`.
fn roll() -> Folder {
    let folder = Folder::new();
    folder.run("example swiss-roll --out .");
    folder
}

fn two_blobs() -> Folder {
    let (folder, mut x) = (Folder::new(), Seed::new(0).random().normal_matrix(200, 3));
    x.slice_mut(s![120.., 0]).mapv_inplace(|value| value + 50.0);
    folder.write("data.csv", csv("a,b,c", &x));
    folder
}

#[test]
fn the_roll_unrolls_with_no_setting_and_each_choice_is_recorded() {
    let folder = roll();
    let result = folder.json("embed data.csv --color truth.csv --out out");
    let (y, truth) = (folder.matrix("out/embedding.csv"), folder.matrix("truth.csv"));
    assert!(spearman(y.column(0), truth.column(0)).abs() > 0.99);
    assert!(spearman(y.column(1), truth.column(1)).abs() > 0.7);
    assert_eq!(result["intrinsic_dim"], 2);
    assert!(result["bandwidth"].is_f64() && result["n_neighbors"].is_u64());
    let values: Vec<f64> = serde_json::from_value(result["eigenvalues"].clone()).unwrap();
    assert!(values.len() >= 10 && values[0] > 0.0 && values.is_sorted());

    let judged = folder.json("distortion data.csv out/embedding.csv --out judged");
    let [own, again] = [&result, &judged].map(|result| result["distortion"].as_f64().unwrap());
    assert!((own - again).abs() < 1e-6);
    assert!((folder.matrix("judged/distortion.csv").column(0).mean().unwrap() - own).abs() < 1e-6);
    assert!(folder.json("distortion data.csv truth.csv")["distortion"].as_f64().unwrap() < 0.02);
}

#[test]
fn a_fold_is_seen_by_trustworthiness_where_the_metric_is_blind() {
    let folder = roll();
    let mut folded = folder.matrix("truth.csv");
    let middle = folded.column(0).mean().unwrap();
    folded.column_mut(0).mapv_inplace(|length| (length - middle).abs());
    folder.write("folded.csv", csv("u,v", &folded));
    let result = folder.json("distortion data.csv folded.csv");
    assert!(result["local_distortion"]["median"].as_f64().unwrap() < 0.02);
    assert!(result["trustworthiness"].as_f64().unwrap() < 0.9);
    assert!(folder.run("distortion data.csv folded.csv").contains("shows false neighbours"));
}

#[test]
fn a_projection_that_drops_directions_is_not_said_to_keep_lengths() {
    let (folder, x) = (Folder::new(), Seed::new(0).random().normal_matrix(500, 4));
    folder.write("data.csv", csv("a,b,c,d", &x));
    let summary = folder.run("distortion data.csv data.csv --embedding-columns a,b");
    assert!(
        summary.contains("shows 2 of about 4 dimensions") && !summary.contains("kept"),
        "{summary}"
    );
}

#[test]
fn each_methods_stored_model_maps_the_rows_and_threads_change_nothing() {
    let folder = two_blobs();
    for method in ["diffusion", "laplacian", "isomap", "lle", "ltsa", "hessian", "UMAP"] {
        folder.run(&format!("embed data.csv --method {method} --out one --threads 1"));
        folder.run(&format!("embed data.csv --method {method} --out two --threads 2"));
        folder.run("transform one/model.json data.csv --out mapped.csv");
        assert_eq!(folder.read("mapped.csv"), folder.read("one/embedding.csv"), "{method}");
        for file in ["embedding.csv", "distortion.csv", "model.json", "result.json"] {
            assert_eq!(folder.read(&format!("one/{file}")), folder.read(&format!("two/{file}")));
        }
    }
}

#[test]
fn a_large_model_keeps_its_arrays_beside_it_and_knows_them() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let x = random.normal_matrix(2100, 2).dot(&random.normal_matrix(2, 500));
    let header: Vec<String> = (0..500).map(|column| format!("c{column}")).collect();
    folder.write("data.csv", csv(&header.join(","), &x));
    folder.run("embed data.csv --no-geometry --no-report --out out");
    folder.run("transform out/model.json data.csv --out mapped.csv");
    assert_eq!(folder.read("mapped.csv"), folder.read("out/embedding.csv"));

    folder.run("embed data.csv --no-geometry --no-report --n-neighbors 12 --out other");
    std::fs::copy(folder.path("other/model.table.npy"), folder.path("out/model.table.npy"))
        .unwrap();
    folder.refuses(
        "transform out/model.json data.csv --out new.csv",
        &["model.table.npy", "not the file"],
    );
}

#[test]
fn a_split_graph_is_named_and_components_go_on() {
    let folder = two_blobs();
    let asked = "embed data.csv --n-neighbors 10 --out out";
    folder.refuses(asked, &["data.csv", "2 components, of 120, 80 rows", "--n-neighbors 80"]);
    assert!(!folder.path("out").exists());
    assert_eq!(folder.json(&format!("{asked} --components each"))["pieces"][1]["rows"], 80);
    folder.run(&format!("{asked} --components largest"));
    assert_eq!(
        folder.read("out/embedding.csv").lines().filter(|line| *line == r#""","#).count(),
        80
    );
    assert!(folder.run("embed data.csv").contains("2 components"));
}

#[test]
fn identifiers_are_carried_and_stay_text() {
    let (folder, x) = (Folder::new(), Seed::new(0).random().normal_matrix(60, 2));
    let name = |row: usize| if row == 0 { "</script><b>".into() } else { format!("cell {row}") };
    let line = |row: usize| format!("{};{};{}\n", name(row), x[[row, 0]], x[[row, 1]]);
    folder.write("data.csv", format!("id;a;b\n{}", (0..60).map(line).collect::<String>()));
    folder.run("embed data.csv --out out");
    assert!(
        folder.read("out/embedding.csv").starts_with("id,diffusion_1,diffusion_2\n</script><b>,")
    );
    assert!(!folder.read("out/report.html").contains("</script><b>"));

    let written = folder.read("out/embedding.csv");
    let mut lines: Vec<&str> = written.lines().collect();
    lines.swap(3, 4);
    folder.write("shuffled.csv", lines.join("\n"));
    folder.refuses("distortion data.csv shuffled.csv", &["row 2", "cell 2", "same order"]);
}

#[test]
fn a_matrix_of_distances_gives_the_embedding_of_its_points() {
    let folder = Folder::new();
    folder.write("data.csv", csv("a,b", &Seed::new(0).random().normal_matrix(80, 2)));
    let x = folder.matrix("data.csv");
    let pairs = (0..80).flat_map(|i| (0..i).map(move |j| (i, j)));
    let entry =
        |(i, j)| format!("{} {} {}\n", i + 1, j + 1, (&x.row(i) - &x.row(j)).pow2().sum().sqrt());
    let banner = "%%MatrixMarket matrix coordinate real symmetric\n80 80 3160\n";
    folder.write("distances.mtx", format!("{banner}{}", pairs.map(entry).collect::<String>()));
    let points = folder.json("embed data.csv --method isomap --out points");
    let distances =
        folder.json("embed distances.mtx --metric precomputed --method isomap --out distances");
    let miss: Matrix =
        folder.matrix("points/embedding.csv") - folder.matrix("distances/embedding.csv");
    assert!(miss.iter().all(|miss| miss.abs() < 1e-6));
    assert_eq!(points["trustworthiness"], distances["trustworthiness"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let folder = two_blobs();
    folder.write("holed.csv", "a,b\n1,2\n3,\n5,6\n7,9\n");
    folder.write(
        "short.csv",
        csv("u,v", &folder.matrix("data.csv").slice(s![..150, ..2]).to_owned()),
    );
    for (arguments, words) in [
        ("embed holed.csv", &["holed.csv", "column \"b\""][..]),
        ("embed data.csv --n-components 0", &["--n-components is 0"]),
        ("embed data.csv --bandwidth -1", &["--bandwidth is -1"]),
        ("embed data.csv --method umap --min-dist 5", &["--min-dist is 5"]),
        ("embed data.csv --method lle --min-dist 0.5", &["does not apply"]),
        ("embed data.csv --color nothing", &["--color", "nothing"]),
        ("embed data.csv --color short.csv", &["short.csv", "150", "200"]),
        ("embed data.csv --metric precomputed", &["data.csv", "200"]),
        ("distortion data.csv short.csv", &["short.csv", "150 rows", "200"]),
    ] {
        folder.refuses(&format!("{arguments} --out out"), words);
        assert!(!folder.path("out").exists(), "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_the_earlier_result() {
    let folder = roll();
    folder.run("embed data.csv --no-geometry --out out");
    let before = folder.read("out/embedding.csv");
    assert_eq!(
        folder.interrupt("embed data.csv --method umap --n-epochs 100000 --out out"),
        Some(130)
    );
    assert_eq!(folder.read("out/embedding.csv"), before);
}

#[test]
#[ignore = "reads ../shared"]
fn the_fermentation_is_a_curve_in_time_order() {
    let folder = Folder::new();
    let result = folder.json("embed {shared}/public/fermentation_spectra.csv --out out");
    let y = folder.matrix("out/embedding.csv");
    let time = levelset::Vector::range(0.0, y.nrows() as f64, 1.0);
    assert!(spearman(y.column(0), time.view()).abs() > 0.9, "{result}");
    assert!(result["trustworthiness"].as_f64().unwrap() > 0.95 && result["pieces"][1].is_null());
}

#[test]
#[ignore = "reads ../shared"]
fn the_cells_embed_with_every_method() {
    let folder = Folder::new();
    for method in ["diffusion", "isomap", "lle", "ltsa", "hessian", "umap"] {
        let result =
            folder.json(&format!("embed {{shared}}/public/pbmc_pca.csv --method {method}"));
        assert!(
            result["trustworthiness"].as_f64().unwrap() > 0.8,
            "{method}: {}",
            result["trustworthiness"]
        );
    }
}

#[test]
fn version_1_models_and_results_open_whole() {
    let (rows, cx) = (matrix(&sample("v1/embed/rows.csv")), levelset::context());
    let methods = ["diffusion", "laplacian", "isomap", "lle", "ltsa", "hessian", "umap"];
    for name in methods.into_iter().chain(["landmarks", "relaxed", "beside", "single"]) {
        let file = |file: &str| sample(&format!("v1/embed/{name}/{file}"));
        let placed = StoredModel::open(file("model.json")).unwrap().eval(rows.view(), &cx).unwrap();
        // UMAP places rows in single precision, which processors round differently.
        let allowed = if name == "umap" { 0.05 } else { 1e-8 };
        assert!(
            (placed - matrix(&file("expected.csv"))).iter().all(|miss| miss.abs() < allowed),
            "{name}"
        );
        assert_whole(&file("result.json"), &EmbedResult::open(file("result.json")).unwrap());
    }
    let judged = sample("v1/embed/distortion.json");
    assert_whole(&judged, &DistortionResult::open(&judged).unwrap());
}
