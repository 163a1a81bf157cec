//! What each factor is in terms of the data, and the rows along it.

use levelset::{Matrix, Seed};
use serde_json::Value;

use crate::folder::{Folder, csv};

/// The models read u, v and w. A further column follows u, and another nothing.
fn with_a_follower() -> Folder {
    let (folder, mut x) = (Folder::new(), Seed::new(0).random().normal_matrix(800, 5));
    let follower = 0.6 * &x.column(0) + 0.8 * &x.column(3);
    x.column_mut(3).assign(&follower);
    folder.write("data.csv", csv("u,v,w,follower,idle", &x));
    let rows = [("u", "v", "1,1,0"), ("u", "w", "1,0,1"), ("v", "w", "0,1,1")]
        .map(|(p, q, cells)| format!("{p}+{q},{cells}\n{p}-{q},{cells}\n{p}+3*{q},{cells}\n"));
    folder.write("depends.csv", format!("model,a,b,c\n{}", rows.concat()));
    folder
}

fn strength(list: &Value, column: &str) -> f64 {
    let entry = list.as_array().unwrap().iter().find(|own| own["column"] == column);
    entry.map_or(0.0, |own| own["strength"].as_f64().unwrap())
}

#[test]
fn a_column_can_move_with_a_factor_and_go_unread() {
    let folder = with_a_follower();
    let result = folder.json("disentangle data.csv --depends depends.csv --out result");
    let of_a = &result["drivers"][0];
    for (list, column, expected) in [
        ("read", "u", 1.0),
        ("read", "v", 0.0),
        ("read", "follower", 0.0),
        ("moving", "u", 1.0),
        ("moving", "follower", 0.6),
        ("moving", "idle", 0.0),
    ] {
        assert!((strength(&of_a[list], column) - expected).abs() < 0.15, "{list} {column}: {of_a}");
    }
    assert!(folder.read("result/drivers.csv").starts_with("column,a_read,a_moving,b_read,"));
    assert_eq!(
        folder.json("disentangle data.csv --depends depends.csv --no-drivers")["drivers"],
        serde_json::json!([])
    );
}

#[test]
fn rows_are_in_the_report_only_when_asked_for() {
    let folder = with_a_follower();
    let lines =
        Vec::from_iter(folder.read("data.csv").lines().enumerate().map(|(row, line)| match row {
            0 => format!("who,{line}"),
            _ => format!("<i>person{row},{line}"),
        }));
    folder.write("data.csv", lines.join("\n"));
    folder.run("disentangle data.csv --depends depends.csv --out plain");
    assert!(!folder.read("plain/report.html").contains("person"));
    folder.run("disentangle data.csv --depends depends.csv --show-rows --out shown");
    let page = folder.read("shown/report.html");
    assert_eq!(
        (page.matches("&lt;i&gt;person").count(), page.matches("<i>person").count()),
        (27, 0)
    );
    folder.refuses(
        "disentangle data.csv --depends depends.csv --image 2,3",
        &["--image", "5 columns"],
    );
    folder.refuses(
        "disentangle data.csv --depends depends.csv --no-drivers --show-rows",
        &["--show-rows"],
    );
}

#[test]
fn flat_images_beside_predictions_are_drawn() {
    let folder = with_a_follower();
    let z = folder.matrix("data.csv");
    let spot = |(row, at): (usize, usize)| {
        (-((at % 8) as f64 - 3.5 - z[[row, 0]]).powi(2) / 3.0
            - ((at / 8) as f64 - 3.5 - z[[row, 1]]).powi(2) / 3.0)
            .exp()
    };
    let header = Vec::from_iter((0..64).map(|at| format!("p{at}"))).join(",");
    folder.write("images.csv", csv(&header, &Matrix::from_shape_fn((800, 64), spot)));
    folder.write("gauges.csv", "model,a,b\nu,1,0\nv,0,1\n");
    let pictures = |more: &str| {
        folder.run(&format!(
            "disentangle images.csv --predictions data.csv --depends gauges.csv --out result{more}"
        ));
        folder.read("result/report.html").matches("<img src=\"data:image/png").count()
    };
    assert_eq!((pictures(""), pictures(" --show-rows")), (2, 20));
}
