//! The guarantees for networks, correlation clustering, mixtures and populations.

use levelset::certify::{CertifyResult, NetworkResult, PopulationResult, VerifyJob};
use levelset::mixture::{MixtureResult, SphericalMixture};
use levelset::ndarray::array;
use levelset::{Matrix, Seed};
use serde_json::{Value, json};

use crate::folder::{Folder, csv};
use crate::stored::{assert_whole, sample};

/// Three communities of 60 named nodes in `edges.csv`, and in `labels.csv` with `wrong` of them wrong.
fn communities(wrong: usize) -> Folder {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let pairs = (0..180).flat_map(|i| (0..i).map(move |j| (i, j)));
    let edges =
        pairs.filter(|(i, j)| random.uniform(0.0, 1.0) < if i % 3 == j % 3 { 0.9 } else { 0.02 });
    folder.write(
        "edges.csv",
        edges.fold("source,target\n".to_owned(), |text, (i, j)| format!("{text}n{i},n{j}\n")),
    );
    let name = |node: usize| ["cats", "<b>dogs", "7"][(node + usize::from(node < wrong)) % 3];
    folder.write(
        "labels.csv",
        (0..180).fold("node,label\n".to_owned(), |text, i| format!("{text}n{i},{}\n", name(i))),
    );
    folder
}

/// Draws from two Gaussians whose means are `apart` in `data.csv`, and their law in `truth.csv`.
fn gaussians(apart: f64, rows: usize) -> Folder {
    let law =
        SphericalMixture::new(vec![0.4, 0.6], array![[0.0, 0.0], [apart, 0.0]], vec![1.0, 1.0]);
    let folder = Folder::new();
    folder.write("data.csv", csv("a,b", &law.unwrap().sample(rows, Seed::new(0))));
    folder.write("truth.csv", format!("weight,sigma,b,a\n0.4,1,0,0\n0.6,1,0,{apart}\n"));
    folder
}

/// `verify` confirms `epsilon`, and rejects half of it.
fn verifies_and_no_more(folder: &Folder, data: &str, epsilon: &Value) {
    let verified = folder.json(&format!(
        "verify out/certificate.json {data} --labels out/labels.csv --backend nalgebra"
    ));
    assert_eq!((&verified["valid"], &verified["epsilon"]), (&json!(true), epsilon));
    let mut certificate: Value =
        serde_json::from_str(&folder.read("out/certificate.json")).unwrap();
    certificate["epsilon"] = json!(epsilon.as_f64().unwrap() / 2.0);
    folder.write("edited.json", certificate.to_string());
    assert!(folder.ends_with(1, &format!("verify edited.json {data}")).0.contains("NOT VALID"));
}

#[test]
fn the_examples_get_guarantees_on_any_number_of_threads() {
    for (name, file) in
        [("communities", "certificate"), ("gaussians", "result"), ("population", "certificate")]
    {
        let stored = [1, 2].map(|threads| {
            let folder = Folder::new();
            let summary =
                folder.run(&format!("example {name} --out demo --run --threads {threads}"));
            assert!(
                summary.contains("Guaranteed") && folder.path("demo/result/report.html").exists()
            );
            folder.read(&format!("demo/result/{file}.json"))
        });
        assert!(stored[0] == stored[1], "{name}");
    }
}

#[test]
fn every_criterion_admits_the_better_labels_and_is_verified() {
    let folder = communities(1);
    for criterion in
        ["block-model", "block-model --no-degree-correction", "preference-frame", "correlation"]
    {
        let options = format!("edges.csv --graph --criterion {criterion}");
        let result = folder.json(&format!("certify {options} --labels labels.csv --out out"));
        assert_eq!(result["better"]["moved"], 1, "{criterion}");
        assert!(result["epsilon"].as_f64() >= result["better"]["distance"].as_f64(), "{criterion}");
        assert!(!folder.read("out/report.html").contains("<b>dogs"));
        verifies_and_no_more(&folder, "edges.csv", &result["epsilon"]);
        folder.ends_with(1, "verify out/certificate.json edges.csv --labels out/better-labels.csv");
        folder.write("other.csv", folder.read("edges.csv") + "n0,n1\n");
        folder.ends_with(1, "verify out/certificate.json other.csv");
        let chosen = folder.json(&format!("certify {options} -k 2..4"));
        assert_eq!(
            (&chosen["choice_of_k"]["suggested"], &chosen["loss"]),
            (&json!(3), &result["better"]["loss"])
        );
    }
}

#[test]
fn a_graph_that_lists_every_pair_both_ways_is_the_same_graph() {
    let folder = Folder::new();
    let pairs =
        [("a", "b", 0.9), ("c", "d", 0.9), ("x", "a", 0.4), ("x", "b", 0.4), ("x", "c", 0.7)];
    let once = pairs.map(|(i, j, weight)| format!("{i},{j},{weight}\n")).concat();
    let back = pairs.map(|(i, j, weight)| format!("{j},{i},{weight}\n")).concat();
    folder.write("once.csv", format!("source,target,weight\n{once}"));
    folder.write("both.csv", format!("source,target,weight\n{once}{back}"));
    folder.run("certify both.csv --graph --criterion correlation --threshold 0.5 -k 2 --out out");
    assert_eq!(folder.json("verify out/certificate.json once.csv")["valid"], true);
}

#[test]
fn a_graph_without_an_eigengap_or_symmetry_gets_no_number() {
    let folder = Folder::new();
    folder.write("triangles.csv", "0,1\n1,2\n2,0\n3,4\n4,5\n5,3\n6,7\n7,8\n8,6\n");
    folder.write("arcs.csv", "source,target,weight\na,b,1\nb,c,1\nc,a,1\nb,a,2\n");
    for criterion in ["block-model", "preference-frame"] {
        let options = format!("--graph --criterion {criterion} -k");
        let result = folder.json(&format!("certify triangles.csv {options} 2 --out out"));
        assert!(
            result["epsilon"].is_null()
                && result["reason"].as_str().unwrap().contains("no eigengap")
        );
        assert!(folder.run("verify out/certificate.json triangles.csv").contains("no guarantee"));
        folder.refuses(
            &format!("certify arcs.csv {options} 2"),
            &["arcs.csv", "asymmetric", "'a' to 'b'"],
        );
        folder.refuses(&format!("certify triangles.csv {options} 10"), &["number of clusters"]);
        folder.refuses(
            &format!("certify triangles.csv {options} 2 --standardize"),
            &["not for a graph"],
        );
        folder
            .refuses(&format!("certify triangles.csv {options} 2 --threshold 1"), &["correlation"]);
    }
    folder.refuses("certify arcs.csv --graph --criterion correlation -k 2", &["asymmetric"]);
}

#[test]
fn given_parameters_get_the_worked_bound_and_a_fit_comes_near_them() {
    let folder = gaussians(6.0, 3000);
    folder.write("wide.csv", csv("a,b,c,d,e", &Matrix::zeros((1, 5))));
    folder.write("five.csv", "weight,sigma,a,b,c,d,e\n0.4,1,0,0,0,0,0\n0.6,1,6,0,0,0,0\n");
    let worked = folder.json("mixture wide.csv --parameters five.csv --tv 0.01");
    assert!((worked["bound"].as_f64().unwrap() - 0.2073).abs() < 1e-4);

    let fitted = folder.json("mixture data.csv -k 2 --tv 3% --compare truth.csv --out out");
    assert!(fitted["comparison"]["total_variation"]["upper"].as_f64().unwrap() < 0.06);
    assert!(fitted["comparison"]["distance"].as_f64().unwrap() < fitted["bound"].as_f64().unwrap());
    assert_eq!(folder.matrix("out/labels.csv").dim(), (3000, 1));
    let again = folder.json("mixture data.csv --parameters out/components.csv --tv 3%");
    assert!((again["bound"].as_f64().unwrap() - fitted["bound"].as_f64().unwrap()).abs() < 1e-6);
}

#[test]
fn a_mixture_that_is_close_collapsed_or_refuted_gets_no_number() {
    let folder = gaussians(2.0, 3000);
    let reason = |arguments: &str| {
        let result = folder.json(&format!("mixture {arguments} --out out"));
        assert!(result["bound"].is_null() && result["fixed_k"]["distance"].is_null());
        result["reason"].as_str().unwrap().to_owned()
    };
    assert!(reason("data.csv --parameters truth.csv --tv 0.01").contains("needs more than"));
    assert!(reason("data.csv --parameters truth.csv --tv 0.3").contains("No separation suffices"));
    folder.write("far.csv", "weight,sigma,a,b\n0.5,1,0,0\n0.5,1,20,0\n");
    assert!(reason("data.csv --parameters far.csv --tv 0.01").contains("refuted"));
    folder.write("outlier.csv", "x\n0\n1\n2\n3\n4\n1000\n");
    assert!(reason("outlier.csv -k 2 --tv 0.01").contains("collapsed"));
    folder.write("flat.csv", "weight,sigma,a,b\n0.5,1,0,0\n0.5,0,20,0\n");
    folder.refuses("mixture data.csv --parameters flat.csv --tv 0.01", &["flat.csv", "collapsed"]);
    folder.refuses("mixture data.csv --parameters data.csv --tv 0.01", &["weight and sigma"]);
    folder.refuses("mixture data.csv -k 2 --tv -1", &["total variation"]);
    folder.refuses("mixture data.csv -k 1 --tv 0.01", &["number of components"]);
}

#[test]
fn a_population_is_verified_and_needs_a_true_radius() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let x = Matrix::from_shape_simple_fn((3000, 1), || {
        [-6.0, -4.1][random.index(2)] + random.uniform(0.0, 0.1)
    });
    folder.write("data.csv", csv("x", &x));
    let command = "certify data.csv --population --centre -5 --max-tier affine -k 2";
    let result = folder.json(&format!("{command} --radius 1 --confidence 99% --out out"));
    // No bound is below what sampling adds to that of the 2,400 tested rows.
    assert!(
        (((600.0_f64).ln() / 4800.0).sqrt()..0.1).contains(&result["epsilon"].as_f64().unwrap())
    );
    assert!(folder.read("out/report.html").contains("raw trajectories"));
    verifies_and_no_more(&folder, "data.csv", &result["epsilon"]);
    let outside = folder.json(&format!("{command} --radius 0.95"));
    assert!(
        outside["epsilon"].is_null() && outside["reason"].as_str().unwrap().contains("outside")
    );
    folder.refuses(command, &["--radius"]);
    folder.write("frames.xyz", "1\n\nC 0 0 0\n");
    folder
        .refuses("certify frames.xyz --population -k 2 --radius 1", &["frames.xyz", "correlated"]);
    folder.refuses(&format!("{command}..4 --radius 1"), &["one number of clusters"]);
    folder.refuses(&format!("{command} --radius 1 --standardize"), &["--standardize"]);
    folder.refuses(&format!("{command} --radius 1 --confidence 95"), &["confidence"]);
}

#[test]
fn version_1_certificates_verify_and_their_results_open_whole() {
    let file = |name: &str| sample(&format!("v1/guarantees/{name}"));
    for (name, data) in [
        ("inertia", "edges"),
        ("polynomial", "edges"),
        ("correlation", "edges"),
        ("population", "points"),
    ] {
        let job =
            VerifyJob::new(file(&format!("{name}/certificate.json")), file(&format!("{data}.csv")));
        let verified = job.run(&levelset::context()).unwrap();
        assert!(verified.epsilon.is_some(), "{}", verified.statement);
        let path = file(&format!("{name}/result.json"));
        match name {
            "correlation" => assert_whole(&path, &CertifyResult::open(&path).unwrap()),
            "population" => assert_whole(&path, &PopulationResult::open(&path).unwrap()),
            _ => assert_whole(&path, &NetworkResult::open(&path).unwrap()),
        }
    }
    assert_whole(&file("mixture.json"), &MixtureResult::open(file("mixture.json")).unwrap());
}

#[test]
#[ignore = "reads ../shared"]
fn football_and_the_blogs_get_no_guarantee_from_a_model() {
    for (graph, k, reason) in [("football", 12, "eigengap"), ("polblogs", 2, "no eigengap")] {
        for criterion in ["block-model", "preference-frame"] {
            let result = Folder::new().json(&format!(
                "certify {{shared}}/public/{graph}_edges.csv --graph --criterion {criterion} -k {k}"
            ));
            assert!(
                result["epsilon"].is_null() && result["reason"].as_str().unwrap().contains(reason)
            );
        }
    }
}
