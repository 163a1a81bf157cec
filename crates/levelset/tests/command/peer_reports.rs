//! Twenty faults that users of similar software have reported, each with the thread that reports it.
//! The inputs are small triggers for the same kind of fault, and the reporter's own only where a
//! comment says so.

use std::f64::consts::TAU;
use std::path::Path;

use levelset::embed::{Embedder, Method};
use levelset::ndarray::{Array2, Axis, array, concatenate, s};
use levelset::optim::{Preconditioner, SparseEigensolver};
use levelset::validate::Scoring;
use levelset::{Matrix, Seed, TrainedModel, Vector, context};
use levelset_core::stats::spearman;
use serde_json::Value;

use crate::folder::Folder;

const METHODS: [&str; 7] = ["diffusion", "laplacian", "isomap", "lle", "ltsa", "hessian", "umap"];

/// With every digit.
fn table(x: &Matrix) -> String {
    let line = |cells: Vec<String>| cells.join(",") + "\n";
    let rows = x.rows().into_iter().map(|row| line(row.iter().map(f64::to_string).collect()));
    line((0..x.ncols()).map(|j| format!("x{j}")).collect()) + &rows.collect::<String>()
}

fn with_data(x: &Matrix) -> Folder {
    let folder = Folder::new();
    folder.write("data.csv", table(x));
    folder
}

fn rows<const D: usize>(count: usize, row: impl FnMut(usize) -> [f64; D]) -> Matrix {
    Matrix::from((0..count).map(row).collect::<Vec<_>>())
}

/// Unit squares of `each` random points, whose left edges are `step` apart.
fn squares(count: usize, each: usize, step: f64) -> Matrix {
    let mut random = Seed::new(0).random();
    let mut unit = || random.uniform(0.0, 1.0);
    rows(count * each, |i| [step * (i / each) as f64 + unit(), unit()])
}

fn distance(x: &Matrix, i: usize, j: usize) -> f64 {
    (&x.row(i) - &x.row(j)).pow2().sum().sqrt()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

/// The kernel exp(−d²/h²) within 3h, with 1 on its diagonal, and divided by its row sums at both
/// ends; and those sums.
fn diffusion_kernel(x: &Matrix, h: f64) -> (Matrix, Vector) {
    let kernel = Matrix::from_shape_fn((x.nrows(), x.nrows()), |(i, j)| {
        let d = distance(x, i, j) / h;
        if d <= 3.0 { (-d * d).exp() } else { 0.0 }
    });
    let sums = kernel.sum_axis(Axis(1));
    (kernel / &sums / sums.view().insert_axis(Axis(1)), sums)
}

// https://github.com/mmp2/megaman/issues/91
#[test]
fn relaxation_runs_to_its_end_with_all_else_left_alone() {
    let folder = with_data(&rows(100, |i| [(i / 10) as f64, (i % 10) as f64]));
    let (plain, relaxed) =
        (folder.json("embed data.csv"), folder.json("embed data.csv --relax 5 --out out"));
    assert_eq!(relaxed["pieces"][0]["relaxation_stop"], "iteration_limit");
    assert!(number(&relaxed["distortion"]) < 0.8 * number(&plain["distortion"]));
    assert_eq!(folder.matrix("out/embedding.csv").iter().filter(|y| y.is_finite()).count(), 200);
}

// The same thread asks for an example. `.ci/manual` runs those that this finds.
#[test]
fn each_command_has_a_page_with_an_example() {
    let help = Folder::new().run("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<&str> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"disentangle"), "{help}");
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    for command in commands.into_iter().filter(|&command| command != "help") {
        let name = if command == "completions" { "commands" } else { command };
        let page = std::fs::read_to_string(docs.join(format!("{name}.md"))).expect(command);
        assert!(page.contains(&format!("\nlevelset {command} ")), "{command}");
    }
}

// https://github.com/mmp2/megaman/pull/65
#[test]
fn three_blobs_get_exactly_three_converged_eigenpairs_or_an_error() {
    let asked = "embed data.csv --bandwidth 0.15 --n-components 3 --no-geometry";
    let far = with_data(&squares(3, 250, 50.0)).json(&format!("{asked} --components each"));
    assert_eq!(far["pieces"].as_array().unwrap().len(), 3);
    assert!((0..3).all(|piece| far["pieces"][piece]["solver"]["stop"] == "converged"));

    // Barely joined, they have two eigenvalues that are hard to tell from the zero.
    let (x, cx) = (squares(3, 250, 1.35), context());
    let found = with_data(&x).json(asked);
    let solver = &found["pieces"][0]["solver"];
    assert!(solver["name"] != "dense" && solver["stop"] == "converged", "{solver}");
    assert!(number(&solver["residual"]) < 1e-4);
    let kernel = diffusion_kernel(&x, 0.15).0;
    let roots = kernel.sum_axis(Axis(1)).sqrt();
    let laplacian = Matrix::eye(750) - kernel / &roots / roots.view().insert_axis(Axis(1));
    let exact = cx.backend().eigh(laplacian.view()).unwrap().values * (4.0 / 0.15_f64.powi(2));
    for k in 0..3 {
        // The correction for the kernel's cutoff is about a thousandth.
        assert_near(number(&found["eigenvalues"][k]) / exact[k + 1], 1.0, 2e-3);
    }

    let hurried = SparseEigensolver::default()
        .with_preconditioner(Preconditioner::Jacobi)
        .with_max_iterations(2);
    let failed = Embedder::default().with_bandwidth(0.15).with_eigensolver(hurried).fit(x, &cx);
    assert!(failed.unwrap_err().to_string().contains("did not converge"));
}

// https://github.com/mmp2/megaman/issues/71
#[test]
fn nearest_and_radius_graphs_are_both_offered_and_recorded() {
    let angle = |i: usize| 3.0 * (0.2 + i as f64 / 150.0).powi(2);
    let folder = with_data(&rows(150, |i| angle(i).sin_cos().into()));
    let along = Vector::from_shape_fn(150, angle);
    let embed = |options: &str| {
        let result = folder.json(&format!("embed data.csv --n-components 1 {options} --out out"));
        let y = folder.matrix("out/embedding.csv");
        assert!(spearman(y.column(0), along.view()).abs() > 0.99, "{options}");
        (["n_neighbors", "radius", "bandwidth"].map(|key| result[key].as_f64()), y)
    };
    let (nearest, within) =
        (embed("--method lle --n-neighbors 6"), embed("--method lle --radius 0.2"));
    assert_eq!((nearest.0, within.0), ([Some(6.0), None, None], [None, Some(0.2), None]));
    assert_ne!(nearest.1, within.1);
    assert_eq!(embed("--bandwidth 0.125").0, [None, Some(0.375), Some(0.125)]);
}

// https://github.com/mmp2/megaman/issues/47
#[test]
fn a_sphere_s_bandwidth_and_dimension_are_estimated_and_their_curves_shown() {
    let x = Seed::new(0).random().normal_matrix(1500, 3);
    let folder = with_data(&(&x / &x.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1))));
    let result = folder.json("embed data.csv --n-components 3 --out out");
    assert_eq!(result["intrinsic_dim"], 2);
    assert_near(number(&result["dimension_curve"][0]["dimension"]), 2.0, 0.15);
    let curve = result["bandwidth_curve"].as_array().unwrap();
    let best = curve.iter().min_by(|a, b| number(&a["score"]).total_cmp(&number(&b["score"])));
    assert!(curve.len() > 5 && best.unwrap()["bandwidth"] == result["bandwidth"]);
    // At a fitting bandwidth the spectrum is the sphere's, which starts 2, 2, 2.
    (0..3).for_each(|k| assert_near(number(&result["eigenvalues"][k]), 2.0, 0.2));
    let report = folder.read("out/report.html");
    assert!(report.contains("inconsistency") && report.contains("Intrinsic dimension"));
}

// https://github.com/scikit-learn/scikit-learn/issues/8129
#[test]
fn a_path_s_embedding_solves_the_generalised_eigenproblem() {
    let folder = with_data(&rows(4, |i| [i as f64]));
    let result =
        folder.json("embed data.csv --method laplacian --radius 1 --no-geometry --out out");
    let weights = Matrix::from_shape_fn((4, 4), |(i, j)| f64::from(i.abs_diff(j) == 1));
    let degrees = array![1.0, 2.0, 2.0, 1.0];
    for (k, lambda) in [0.5, 1.5].into_iter().enumerate() {
        let f = folder.matrix("out/embedding.csv").column(k).to_owned();
        assert_near(number(&result["eigenvalues"][k]), lambda, 1e-12);
        let residual = &degrees * &f - weights.dot(&f) - lambda * &degrees * &f;
        assert!(residual.abs().sum() < 1e-12 && f.abs().sum() > 1.0, "{f}");
        // The vector that was dropped is the constant one.
        assert_near(degrees.dot(&f), 0.0, 1e-12);
    }
}

// https://github.com/scikit-learn/scikit-learn/issues/14010
#[test]
fn unreachable_rows_are_named_and_never_at_no_distance() {
    let folder = with_data(&squares(2, 6, 100.0));
    let asked = "embed data.csv --method isomap --n-neighbors 3 --out out";
    folder.refuses(asked, &["2 components, of 6, 6 rows"]);
    folder.run(&format!("{asked} --components each"));
    let y = folder.matrix("out/embedding.csv");
    let least = |i, j| if i / 6 == j / 6 { 0.01 } else { 1.0 };
    assert!((0..12).all(|i| (0..i).all(|j| distance(&y, i, j) > least(i, j))), "{y}");
}

// https://github.com/scikit-learn/scikit-learn/issues/9354
#[test]
fn close_rows_far_from_the_origin_keep_their_distances() {
    // The first two rows are as reported. On a line, Isomap returns the distances themselves.
    let levels = [1.000_f32, 1.001, 1.002, 1.003, 1.004];
    let single = Array2::from_shape_fn((5, 1000), |(i, _)| levels[i]);
    let isomap = Embedder::default().with_method(Method::Isomap).with_n_components(1);
    let y = isomap.with_n_neighbors(2).fit(single, &context()).unwrap().coordinates;
    assert_near(distance(&y, 0, 1), f64::from(levels[1] - levels[0]) * 1000_f64.sqrt(), 1e-8);

    // On this lattice the offset is added exactly.
    let x = (squares(2, 60, 1.2) * 4096.0).round() / 4096.0;
    let [near, far] = [0.0, 1e8].map(|offset| {
        let folder = with_data(&(&x + offset));
        folder.run("embed data.csv --out embedded");
        let certified = folder.json("certify data.csv -k 2 --out certified");
        (folder.matrix("embedded/embedding.csv"), folder.read("certified/labels.csv"), certified)
    });
    assert!((&near.0 - &far.0).iter().all(|change| change.abs() < 1e-6));
    assert_eq!(near.1, far.1);
    assert_near(number(&far.2["loss"]) / number(&near.2["loss"]), 1.0, 1e-12);
    assert!(near.2["optimal"] == true && far.2["optimal"] == true);
}

// https://github.com/scikit-learn/scikit-learn/issues/18083
#[test]
fn four_clusters_of_three_things_are_four_or_a_refusal() {
    let folder = with_data(&rows(12, |i| [[0.0, 0.0], [5.0, 0.0], [0.0, 5.0]][i % 3]));
    let pairs = (0..12).flat_map(|i| (0..i).map(move |j| (i, j)));
    let edges =
        pairs.map(|(i, j)| format!("{i},{j},{}\n", if i % 3 == j % 3 { 1.0 } else { 0.01 }));
    folder.write("edges.csv", format!("source,target,weight\n{}", edges.collect::<String>()));
    for seed in 0..8 {
        folder.refuses(&format!("certify data.csv -k 4 --seed {seed}"), &["3", "distinct"]);
        let cut = folder.json(&format!("certify edges.csv --graph -k 4 --seed {seed}"));
        let sizes: Vec<usize> = serde_json::from_value(cut["sizes"].clone()).unwrap();
        assert!(sizes.len() == 4 && !sizes.contains(&0), "{sizes:?}");
        // Any of the three groups can be the one that is split.
        assert!(cut["epsilon"].as_f64().is_none_or(|epsilon| epsilon >= 0.25), "{cut}");
    }
    folder.write("labels.csv", "label\n3\n1\n2\n0\n1\n2\n0\n1\n2\n0\n1\n2\n");
    let given = folder.json("certify data.csv --labels labels.csv");
    assert!(
        given["k"] == 4
            && given["moved"].as_u64().is_none_or(|moved| moved >= 3)
            && given["optimal"] == false
    );
}

// https://github.com/scikit-learn/scikit-learn/issues/20754
#[test]
fn a_negative_affinity_is_refused_by_its_entry() {
    // As reported, with a linear kernel.
    let x = array![[-423.34, -6.58], [164.97, -3.35]];
    let (kernel, folder) = (x.dot(&x.t()), Folder::new());
    let edges = [(0, 0), (0, 1), (1, 1)].map(|(i, j)| format!("{i},{j},{:.2}\n", kernel[[i, j]]));
    folder.write("edges.csv", format!("source,target,weight\n{}", edges.concat()));
    for criterion in ["ncut", "block-model", "preference-frame"] {
        let asked = format!("certify edges.csv --graph -k 2 --criterion {criterion}");
        folder.refuses(&asked, &["edges.csv", "line 3", "-69816.36"]);
    }
}

// https://github.com/scikit-learn/scikit-learn/issues/8453
#[test]
fn a_collapsed_component_is_flagged_and_a_positive_log_density_is_not() {
    let folder = with_data(&rows(11, |i| [if i < 10 { 0.01 * i as f64 } else { 10.0 }]));
    let result = folder.json("mixture data.csv -k 2 --tv 0.01");
    let collapsed: Vec<usize> = serde_json::from_value(result["collapsed"].clone()).unwrap();
    let lone = &result["components"][collapsed[0]];
    assert!(collapsed.len() == 1 && lone["size"] == 1 && number(&lone["sigma"]) > 0.0, "{result}");
    assert!(number(&result["log_likelihood"]) > 0.0);
    assert!(result["bound"].is_null() && result["reason"].as_str().unwrap().contains("collapsed"));

    let mut random = Seed::new(0).random();
    let narrow = with_data(&rows(400, |i| [(i % 2) as f64 + 0.01 * random.normal()]));
    let result = narrow.json("mixture data.csv -k 2 --tv 0.05");
    assert!(number(&result["log_likelihood"]) > 0.0 && result["bound"].is_f64(), "{result}");
}

// https://github.com/lmcinnes/umap/issues/564
#[test]
fn copies_of_a_row_share_its_place_and_are_reported() {
    // As reported, one row is repeated 100 times.
    let x = squares(1, 120, 0.0);
    let copies = x.select(Axis(0), &[7; 100]);
    let folder = with_data(&concatenate![Axis(0), x, copies]);
    for method in METHODS {
        let summary = folder.run(&format!("embed data.csv --method {method} --out out"));
        assert!(summary.contains("share its coordinates: 100"), "{summary}");
        let y = folder.matrix("out/embedding.csv");
        assert!((120..220).all(|i| y.row(i) == y.row(7)) && y.row(6) != y.row(7), "{method}");
    }
    with_data(&copies).refuses("embed data.csv --method umap", &["1 distinct", "100"]);
}

// https://github.com/lmcinnes/umap/issues/1224
#[test]
fn a_new_row_s_place_does_not_depend_on_its_batch() {
    let x = squares(1, 123, 0.0);
    let folder = with_data(&x.slice(s![3.., ..]).to_owned());
    for method in METHODS {
        folder.run(&format!("embed data.csv --method {method} --no-report --out out"));
        let [two, three] = [1, 0].map(|first| {
            folder.write("new.csv", table(&x.slice(s![first..3, ..]).to_owned()));
            folder.run("transform out/model.json new.csv --out placed.csv");
            folder.matrix("placed.csv")
        });
        assert_eq!(two, three.slice(s![1.., ..]), "{method}");
        assert_ne!(two.row(0), two.row(1), "{method}");
    }
}

// https://github.com/lmcinnes/umap/issues/384
#[test]
fn mapping_rows_of_the_fitted_shape_leaves_the_fit_as_it_was() {
    // The shapes are as reported.
    let [x, other] = [0, 1].map(|seed| Seed::new(seed).random().normal_matrix(100, 50));
    let cx = context();
    let fit = Embedder::default().with_method(Method::Umap).fit(x.view(), &cx).unwrap();
    let model = fit.model.unwrap();
    let mapped = model.eval(other.view(), &cx).unwrap();
    assert!((0..100).all(|i| mapped.row(i) != fit.coordinates.row(i)));
    assert_eq!(model.eval(x.view(), &cx).unwrap(), fit.coordinates);
    assert_eq!(model.eval(other.view(), &cx).unwrap(), mapped);
}

// https://github.com/DiffusionMapsAcademics/pyDiffMap/issues/25
#[test]
fn a_split_graph_is_named_with_the_least_bandwidth_that_joins_it() {
    let x = squares(2, 50, 3.0);
    let (_, message) = with_data(&x).ends_with(2, "embed data.csv --bandwidth 0.3");
    assert!(message.contains("2 components, of 50, 50 rows"), "{message}");
    let named = message.split("--bandwidth ").nth(1).unwrap().split(' ').next().unwrap();
    let across = (0..50).flat_map(|i| (50..100).map(move |j| (i, j)));
    let least = across.map(|(i, j)| distance(&x, i, j)).fold(f64::MAX, f64::min) / 3.0;
    // It is rounded up for print.
    assert!((least..1.02 * least).contains(&named.parse().unwrap()), "{message}: {least}");
    let joined = with_data(&x).json(&format!("embed data.csv --bandwidth {named}"));
    assert_eq!(joined["pieces"][0]["rows"], 100);
}

// https://github.com/scverse/scanpy/issues/2227
#[test]
fn a_circle_s_first_two_coordinates_are_a_circle() {
    let folder = with_data(&rows(200, |i| (TAU * i as f64 / 200.0).sin_cos().into()));
    for options in ["", " --no-geometry", " --method laplacian", " --method lle"] {
        folder.run(&format!("embed data.csv --out out{options}"));
        folder.run("transform out/model.json data.csv --out again.csv");
        let y = folder.matrix("out/embedding.csv");
        let radii = y.pow2().sum_axis(Axis(1)).sqrt();
        assert!(radii.std(0.0) < 0.01 * radii[0], "{options}: {radii}");
        // Once round: opposite rows are a diameter apart.
        (0..100).for_each(|i| assert_near(distance(&y, i, i + 100) / radii[0], 2.0, 0.02));
        assert_eq!(folder.matrix("again.csv"), y, "{options}");
    }
}

// https://github.com/scverse/scanpy/issues/2451
#[test]
fn a_row_weighs_one_to_itself_in_the_fit_and_in_the_extension() {
    let x = array![[0.0], [1.0], [2.5]];
    let folder = with_data(&x);
    folder.run("embed data.csv --bandwidth 1 --n-components 1 --no-geometry --out out");
    let phi = folder.matrix("out/embedding.csv").column(0).to_owned();
    let (kernel, sums) = diffusion_kernel(&x, 1.0);
    let stepped = kernel.dot(&phi) / kernel.sum_axis(Axis(1));
    let mu = stepped[0] / phi[0];
    assert!(mu < 0.99 && (stepped - mu * &phi).abs().sum() < 1e-12, "{phi}");

    // A fitted row is looked up, so the first of these lies just beside one.
    let new = array![[1.0 + 1e-9], [1.7]];
    folder.write("new.csv", table(&new));
    folder.run("transform out/model.json new.csv --out placed.csv");
    let placed = folder.matrix("placed.csv");
    assert_near(placed[[0, 0]], phi[1], 1e-7);
    let weights = (-(&x.column(0) - 1.7).pow2()).exp() / sums;
    assert_near(placed[[1, 0]], weights.dot(&phi) / weights.sum() / mu, 1e-12);
}

/// Copies of a full 20 × 20 grid, so the factors are exactly independent and fill their bins evenly.
fn grid_factors() -> Matrix {
    rows(8000, |i| [(i % 20) as f64, (i / 20 % 20) as f64])
}

// https://github.com/google-research/disentanglement_lib/issues/12
#[test]
fn three_codes_are_scored_against_two_factors() {
    let factors = grid_factors();
    let codes = concatenate![Axis(1), rows(8000, |i| [(i / 400 % 5) as f64]), factors];
    let scores = Scoring::default().score(codes.view(), factors.view(), &context()).unwrap();
    let expected = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0];
    assert_eq!((scores.r2.len(), scores.r2[0].len()), (3, 2));
    // The held-out rows are a sample, in which the grid's columns are only nearly independent.
    scores.r2.concat().into_iter().zip(expected).for_each(|(a, b)| assert_near(a, b, 0.01));
    for score in [scores.mig, scores.sap, scores.dci.disentanglement, scores.dci.completeness] {
        assert_near(score, 1.0, 1e-9);
    }
}

// https://github.com/google-research/disentanglement_lib/issues/33
#[test]
fn scores_have_their_closed_forms_and_repeat_exactly() {
    let factors = grid_factors();
    let score = |codes: &Matrix| {
        let scores = Scoring::default().score(codes.view(), factors.view(), &context()).unwrap();
        [scores.mig, scores.sap, scores.dci.informativeness]
    };
    score(&factors).into_iter().for_each(|value| assert_near(value, 1.0, 1e-4));
    // Codes that merge the levels in fives keep ln 4 of ln 20 nats, and 31.25 of a variance of 33.25.
    let coarse = score(&(&factors / 5.0).floor());
    assert_near(coarse[0], 4_f64.ln() / 20_f64.ln(), 1e-9);
    assert_near(coarse[1], 31.25 / 33.25, 1e-9);
    let shuffled = factors.select(Axis(0), &Seed::new(0).random().distinct(8000, 8000));
    // Three standard errors of a correlation on these rows.
    score(&shuffled).into_iter().for_each(|value| assert_near(value, 0.0, 0.034));
    assert_eq!(score(&shuffled), score(&shuffled));
}

/// Certifies the halves of `x` through the SDP, verifies that, and compares it with every split in
/// two. Returns the gap.
fn checked_gap(x: &Matrix, slack: f64, options: &str) -> f64 {
    let (folder, n) = (with_data(x), x.nrows());
    folder.write("labels.csv", format!("label\n{}{}", "0\n".repeat(n / 2), "1\n".repeat(n / 2)));
    let asked = format!("certify data.csv --labels labels.csv --slack {}%", 100.0 * slack);
    let result = folder.json(&format!("{asked} --no-refine --out out{options}"));
    assert!(result["tiers"][2]["iterations"].is_u64(), "{result}");
    let verified = folder.json("verify out/certificate.json data.csv");
    assert!(verified["valid"] == true && verified["epsilon"] == result["epsilon"]);

    let sides = |set: u32| [0, 1].map(|side| (0..n).filter(|i| set >> i & 1 == side).collect());
    let scatter = |side: &Vec<usize>| {
        x.select(Axis(0), side).var_axis(Axis(0), 0.0).sum() * side.len() as f64
    };
    let loss = |set: u32| sides(set).iter().map(scatter).sum::<f64>();
    let own = (1 << (n / 2)) - 1;
    let mut rivals = 0;
    for set in (1..1 << (n - 1)).filter(|&set| loss(set) <= (1.0 + slack) * loss(own)) {
        let overlap = |a: &Vec<usize>, b: &Vec<usize>| {
            (a.iter().filter(|i| b.contains(i)).count().pow(2)) as f64 / (a.len() * b.len()) as f64
        };
        let inner: f64 = sides(own).iter().flat_map(|a| sides(set).map(|b| overlap(a, &b))).sum();
        let differ = (set ^ own).count_ones() as usize;
        assert!(2.0 - inner <= number(&result["gap"]), "{options}: {result}");
        assert!(differ.min(n - differ) as f64 / n as f64 <= number(&result["epsilon"]));
        rivals += usize::from(set != own);
    }
    assert!(rivals > 0, "the slack admits no rival, so nothing was compared");
    number(&result["gap"])
}

/// Two groups of six, of which the innermost rows could change sides.
fn touching_groups() -> Matrix {
    let along = [0.0, 0.3, 0.5, 0.8, 1.0, 2.4, 2.9, 4.2, 4.4, 4.7, 5.0, 5.2];
    let mut random = Seed::new(0).random();
    rows(12, |i| [along[i], 1e-2 * random.normal(), 1e-4 * random.normal()])
}

// https://github.com/cvxgrp/scs/issues/156
#[test]
fn a_bound_is_true_verified_and_the_same_at_any_scale() {
    let [small, plain, large] =
        [1e-6, 1.0, 1e6].map(|scale| checked_gap(&(touching_groups() * scale), 0.3, ""));
    // Ten times the SDP's tolerance.
    assert_near(small, plain, 1e-3);
    assert_near(large, plain, 1e-3);
}

// https://github.com/cvxpy/cvxpy/issues/262
#[test]
fn stopping_the_sdp_early_weakens_a_bound_but_keeps_it_true() {
    // Four points make a 4 × 4 problem whose optimum is of lower rank, like the reported one.
    for (x, slack) in [(array![[0.0], [1.0], [2.2], [3.0]], 2.0), (touching_groups(), 0.3)] {
        let (early, converged) =
            (checked_gap(&x, slack, " --max-iterations 5"), checked_gap(&x, slack, ""));
        assert!(early >= converged, "{early} against {converged}");
    }
}
