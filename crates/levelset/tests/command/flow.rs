//! `levelset flow`.

use std::f64::consts::TAU;
use std::fmt::Write;

use levelset::flow::FlowResult;
use levelset::ndarray::s;
use levelset::{Matrix, Seed};
use serde_json::Value;

use crate::folder::{Folder, csv};
use crate::stored::{assert_whole, sample};

const RING: &str = "source,target,weight\na,b,2\nb,c,2\nc,d,2\na,d,-2\nd,sink,1\n";

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// `ring.csv`: an annulus that turns at one radian per unit of time.
fn with_ring() -> Folder {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let row = |_| {
        let ((sin, cos), r) = (random.uniform(0.0, TAU).sin_cos(), random.uniform(1.0, 1.5));
        [r * cos, r * sin, -r * sin, r * cos]
    };
    folder.write("ring.csv", csv("x,y,u,v", &Matrix::from((0..300).map(row).collect::<Vec<_>>())));
    folder
}

#[test]
fn the_example_has_two_islands_with_their_circulations() {
    let folder = Folder::new();
    let result = folder.json("example islands --out . --run");
    assert_eq!((&result["betti_1"], &result["points"]["stable"]), (&2.into(), &true.into()));
    for (k, (radius, turn)) in [(0.8, 1.0), (1.0, 1.2)].into_iter().enumerate() {
        let found = &result["loops"][k];
        // The landmarks stand back from the shore by up to their spacing, which is 0.1.
        assert!((0.0..0.1).contains(&(number(&found["length"]) / TAU - radius)), "{found}");
        assert!((number(&found["circulation"]).abs() / (TAU * turn) - 1.0).abs() < 0.1, "{found}");
    }
    let field = folder.matrix("result/field.csv");
    let [whole, gradient, curl, harmonic] = [0, 2, 4, 6].map(|k| field.slice(s![.., k..k + 2]));
    assert!((&whole - &gradient - curl - harmonic).iter().all(|miss| miss.abs() < 1e-12));
    assert_eq!((field.dim(), folder.matrix("result/harmonic.csv").dim()), ((4000, 11), (4000, 4)));
    assert!(folder.read("result/report.html").contains("Harmonic flow 2"));
}

#[test]
fn dated_tracks_in_any_order_cross_the_date_line() {
    let mut rows = vec!["<b>lost</b>,2024-01-01,0,3\n".to_owned()];
    for (track, step) in (0..12).flat_map(|track| (0..30).map(move |step| (track, step))) {
        let longitude = (track * 30 + step * 2 + 195) % 360 - 180;
        rows.push(format!("buoy {track},2024-01-{:02},{longitude},{}\n", step + 1, track % 2));
    }
    let shuffled = Seed::new(0).random().distinct(rows.len(), rows.len());
    let folder = Folder::new();
    folder.write(
        "tracks.csv",
        shuffled.iter().fold("buoy,date,lon,lat\n".to_owned(), |text, &k| text + &rows[k]),
    );
    let result = folder.json("flow tracks.csv --track buoy --lon-lat --out out");
    assert!((number(&result["loops"][0]["length"]) / 40_030.0 - 1.0).abs() < 0.01, "{result}");
    // Two degrees of the equator in a day.
    let east = folder.matrix("out/field.csv").column(0).mean().unwrap();
    assert!(
        (east / 222.4 - 1.0).abs() < 0.03 && number(&result["energy"]["harmonic"]) > 0.95,
        "{east}"
    );
    assert!(result["notes"].to_string().contains("tracks of one point"));
    assert!(folder.read("out/field.csv").starts_with("buoy,date,field_east,field_north,"));
}

#[test]
fn a_missing_vector_is_filled_in_and_a_missing_position_is_refused() {
    let folder = with_ring();
    let ring = folder.read("ring.csv");
    folder.write("gap.csv", ring.clone() + "1.2,0,,NA\n");
    folder.run("flow gap.csv --vector u,v --eigenflows --out out");
    let field = folder.matrix("out/field.csv");
    assert!(field[[300, 0]].hypot(field[[300, 1]] - 1.2) < 0.15, "{}", field.row(300));
    assert_eq!(folder.matrix("out/eigenflows.csv").dim(), (301, 16));
    folder.write("gap.csv", ring + "1.2,,0,1\n");
    folder.refuses("flow gap.csv --vector u,v", &["gap.csv", "row 300", "\"y\""]);
}

#[test]
fn columns_and_flags_that_do_not_fit_are_refused_before_anything_is_written() {
    let folder = with_ring();
    for (flags, words) in [
        ("--position x,y --vector u", &["2 column(s) (x, y)", "1 column(s) (u)"][..]),
        ("--position x,y --vector u,w", &["no column", "w"]),
        ("--position x,y --vector y,v", &["'y'", "both"]),
        ("--vector u,v --track x", &["not as both"]),
        ("--time x", &["--track"]),
        ("--position x,y --track u", &["single point"]),
        ("--lon-lat", &["longitude", "--position"]),
        ("--position x,y --scale 9 --max-triangles 1000", &["1000 triangles", "use a scale of"]),
        ("--landmarks 2", &["landmarks", "3 to"]),
        ("--n-components 3", &["--graph"]),
        ("--graph", &["source,target"]),
    ] {
        folder.refuses(&format!("flow ring.csv {flags} --out out"), words);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn a_graph_s_signed_flows_are_split_edge_by_edge() {
    let folder = Folder::new();
    folder.write("edges.csv", RING.replace("b,", "<i>b</i>,"));
    let result = folder.json("flow edges.csv --graph --out .");
    assert!((number(&result["energy"]["harmonic"]) - 16.0 / 17.0).abs() < 1e-9);
    assert_eq!((&result["betti_1"], number(&result["loops"][0]["length"])), (&1.into(), 4.0));
    let harmonic = folder.matrix("edge-flows.csv").column(3).mapv(f64::round).to_vec();
    assert_eq!(harmonic, [2.0, 2.0, 2.0, -2.0, 0.0]);
    assert!(folder.matrix("field.csv").iter().all(|value| value.is_finite()));
    assert_eq!(folder.matrix("embedding.csv").dim(), (5, 2));
    assert!(!folder.read("report.html").contains("<i>b"));
}

#[test]
fn a_graph_past_the_budget_can_still_be_embedded() {
    let (folder, mut edges) = (Folder::new(), "source,target\n".to_owned());
    (0..20).for_each(|i| (0..i).for_each(|j| writeln!(edges, "{i},{j}").unwrap()));
    folder.write("edges.csv", edges);
    folder.refuses("flow edges.csv --graph --max-triangles 100", &["1140", "--embed-only"]);
    assert!(folder.json("flow edges.csv --graph --embed-only --out out")["betti_1"].is_null());
}

#[test]
fn version_1_results_open_whole() {
    for name in ["points", "graph"] {
        let file = sample(&format!("v1/flow/{name}.json"));
        let result = FlowResult::open(&file).unwrap();
        assert_whole(&file, &result);
        assert!(result.to_string().contains("There is 1 loop"), "{result}");
    }
}

#[test]
fn every_backend_gives_the_same_answer() {
    let folder = with_ring();
    let [faer, others @ ..] = ["faer", "nalgebra", "ndarray"].map(|backend| {
        let result = folder.json(&format!("flow ring.csv --vector u,v --backend {backend}"));
        let gap = &result["points"]["eigenvalue_gap"];
        [&result["loops"][0]["length"], &result["energy"]["harmonic"], gap].map(number)
    });
    for other in others {
        assert!(faer.iter().zip(other).all(|(a, b)| (a / b - 1.0).abs() < 1e-4), "{other:?}");
    }
}
