//! A guarantee does not lead where there are no clusters, or where its assumption fails.

use levelset::{Matrix, Seed};
use serde_json::json;

use super::{THREE, blobs};
use crate::folder::{Folder, csv};

#[test]
fn the_suggested_k_is_that_of_nested_clusters_and_none_for_one_gaussian() {
    let folder = Folder::new();
    let centres = [[0.0, 0.0], [8.0, 0.0], [0.0, 30.0], [8.0, 30.0]];
    folder.write("four.csv", csv("a,b", &blobs(&centres, 100)));
    assert!(folder.headline("certify four.csv -k 2..5").starts_with("Suggested: K = 4."));
    folder.write(
        "one.csv",
        csv("a,b", &(blobs(&[[0.0; 2]], 100) * levelset::ndarray::array![4.0, 1.0])),
    );
    assert!(folder.json("certify one.csv -k 2..3")["choice_of_k"]["suggested"].is_null());
    assert!(
        folder.headline("certify one.csv -k 2").contains("data without clusters would do as well")
    );
}

#[test]
fn a_graph_s_suggested_k_is_that_of_its_communities_and_none_for_a_path() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let pairs = (0..60).flat_map(|i| (0..i).map(move |j| (i, j)));
    let chance = |i: usize, j: usize| if i % 4 == j % 4 { 0.9 } else { 0.01 };
    let edges: Vec<_> = pairs.filter(|&(i, j)| random.uniform(0.0, 1.0) < chance(i, j)).collect();
    folder.write_rows("four.csv", "source,target", edges.len(), |at| {
        format!("{},{}", edges[at].0, edges[at].1)
    });
    folder.write_rows("path.csv", "source,target", 39, |i| format!("{i},{}", i + 1));
    let suggested = |data: &str| {
        folder.json(&format!("certify {data} --graph -k 2..5"))["choice_of_k"]["suggested"].clone()
    };
    assert_eq!([suggested("four.csv"), suggested("path.csv")], [json!(4), json!(null)]);
}

#[test]
fn a_cut_that_is_no_clearer_than_another_is_said_to_be() {
    let folder = Folder::new();
    let pairs = (0..18).flat_map(|i| (i / 6 * 6..i).map(move |j| format!("{i},{j},1\n")));
    folder.write(
        "cliques.csv",
        format!("source,target,weight\n0,6,1\n7,12,1.3\n{}", String::from_iter(pairs)),
    );
    let doubts = |k: usize| {
        folder.headline(&format!("certify cliques.csv --graph -k {k}")).contains("no clearer")
    };
    assert!(doubts(2) && !doubts(3));
}

#[test]
fn noise_is_set_aside_beside_two_clusters_or_more() {
    let folder = Folder::new();
    folder.write("data.csv", csv("a,b", &blobs(&THREE, 90)));
    folder.write_rows("labels.csv", "label", 90, |i| {
        if i < 4 { "-1".into() } else { (i % 3).to_string() }
    });
    let headline = folder.headline("certify data.csv --labels labels.csv --out out");
    assert!(headline.starts_with("Proved optimal") && headline.ends_with("covers the other 86."));
    assert_eq!(folder.read("out/labels.csv"), folder.read("labels.csv"));
    let verified = folder.json("verify out/certificate.json data.csv --labels labels.csv");
    assert!(verified["statement"].as_str().unwrap().contains("covers the other 86."));
    folder.write_rows("signs.csv", "label", 90, |i| ["-1", "1", "1"][i % 3].into());
    let signs = folder.json("certify data.csv --labels signs.csv --max-tier spectral");
    assert_eq!((&signs["rows"], &signs["k"]), (&json!(90), &json!(2)));
}

#[test]
fn a_rival_moves_only_the_rows_that_may_move() {
    let folder = Folder::new();
    folder.write("data.csv", "a\n8\n-1\n0\n8\n2\n8\n6\n10\n");
    assert!(
        folder
            .headline("certify data.csv -k 3 --standardize --out out")
            .contains("no larger than ε")
    );
    let [own, rival, points] =
        ["labels", "rival-labels", "points"].map(|name| folder.matrix(&format!("out/{name}.csv")));
    assert!(own != rival && (0..8).all(|i| own[[i, 0]] == rival[[i, 0]] || points[[i, 0]] == 1.0));
}

#[test]
fn a_mixture_on_two_lines_is_refuted_although_its_radii_are_right() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    folder.write_rows("lines.csv", "a,b", 2000, |_| {
        let along = random.normal().hypot(random.normal()) * [-1.0, 1.0][random.index(2)];
        format!("{along},{}", 20 * random.index(2))
    });
    let headline = folder.headline("mixture lines.csv -k 2 --tv 0.1");
    assert!(headline.starts_with("No guarantee") && headline.contains("refuted"), "{headline}");
    folder.write("round.csv", csv("a,b", &blobs(&THREE, 200)));
    assert!(folder.headline("mixture round.csv -k 3 --tv 0.01").contains("implausible"));
}

#[test]
fn runs_of_one_subject_get_no_guarantee_for_the_population() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let value = |(row, _): (usize, usize)| [-0.9, 0.9][row / 500 % 2] + random.uniform(-0.05, 0.05);
    folder.write("runs.csv", csv("a", &Matrix::from_shape_fn((4000, 1), value)));
    let command = "certify runs.csv --population -k 2 --radius 1 --max-tier affine --out out";
    assert!(folder.headline(command).starts_with("No guarantee. The rows are correlated"));
    assert!(folder.json("verify out/certificate.json runs.csv")["epsilon"].is_null());
    let stored = crate::stored::sample("v1/readings/runs");
    let job =
        levelset::certify::VerifyJob::new(stored.join("certificate.json"), stored.join("data.csv"));
    let verified = job.run(&levelset::context()).unwrap();
    assert!(verified.valid && verified.epsilon.is_none() && verified.statement.contains("refuted"));
}
