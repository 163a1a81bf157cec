//! `erase` and `traverse`.

use levelset::edit::EraseResult;
use levelset::{Matrix, Seed, StoredModel, TrainedModel};

use crate::folder::{Folder, csv, matrix};
use crate::stored::sample;

/// Rows that mix a size, a weight and a side, which is left or right.
fn with_rows() -> (Folder, Matrix) {
    let (folder, z) = (Folder::new(), Seed::new(0).random().normal_matrix(600, 2));
    let rows = Matrix::from_shape_fn((600, 3), |(row, at)| {
        [z[[row, 0]] + z[[row, 1]], z[[row, 1]], z[[row, 0]] + 3.0 * (row % 2) as f64][at]
    });
    folder.write("rows.csv", csv("p,q,r", &rows));
    let line =
        |row: usize| format!("{},{},{}\n", z[[row, 0]], z[[row, 1]], ["left", "right"][row % 2]);
    folder.write(
        "factors.csv",
        format!("size,weight,side\n{}", String::from_iter((0..600).map(line))),
    );
    (folder, rows)
}

#[test]
fn erase_reports_its_leak_and_its_model_gives_the_same_rows() {
    let (folder, _) = with_rows();
    let said =
        folder.run("erase rows.csv --factors factors.csv --factor side --steps 300 --out result");
    assert!(
        said.starts_with("side is hidden from our probe") && !said.contains("removed"),
        "{said}"
    );
    let result = EraseResult::open(folder.path("result/result.json")).unwrap().findings;
    assert!(result.leak < result.floor + 0.04 && result.before > 0.95 && result.probe_rows == 450);
    folder.run("transform result/model.json rows.csv --out new.csv");
    assert_eq!(folder.read("new.csv"), folder.read("result/erased.csv"));
    assert!(folder.read("new.csv").starts_with("p,q,r\n"));
    folder.refuses(
        "transform result/model.json rows.csv --out new.csv --jacobian j.npy",
        &["no Jacobian"],
    );
}

#[test]
fn traverse_gives_edited_rows_and_real_ones() {
    let (folder, _) = with_rows();
    let rows = folder.matrix("rows.csv");
    let said = folder.run("traverse rows.csv --factors factors.csv --classes side --factor weight --by -0.5 --out result");
    assert!(said.starts_with("weight moved by -0.5"), "{said}");
    let moves = folder.matrix("result/edited.csv") - &rows;
    let step = -0.5 * rows.column(1).std(0.0);
    assert!((moves - ndarray::array![step, step, 0.0]).abs().mean().unwrap() < 0.01);
    for (row, nearest) in folder.matrix("result/nearest.csv").rows().into_iter().enumerate() {
        assert_eq!(nearest.slice(ndarray::s![1..]), rows.row(nearest[0] as usize));
        assert_eq!(nearest[0] as usize % 2, row % 2);
    }
    let far = folder.run("traverse rows.csv --factors factors.csv --factor weight --by 9");
    assert!(far.starts_with("THE EDITS ARE A GUESS"), "{far}");
}

#[test]
fn faults_name_their_cause() {
    let (folder, rows) = with_rows();
    folder.write("few.csv", csv("a,b,c", &rows.slice(ndarray::s![..50, ..]).to_owned()));
    folder.write("gap.csv", folder.read("factors.csv").replacen(",right", ",", 1));
    folder.write("typo.csv", folder.read("factors.csv").replacen(",right", ",rihgt", 1));
    for (arguments, words) in [
        ("erase rows.csv --factors factors.csv --factor height", &["height", "size, weight"][..]),
        ("erase rows.csv --factors few.csv --factor a", &["few.csv", "50", "600"]),
        ("erase rows.csv --factors typo.csv --factor side", &["typo.csv", "rihgt", "row 1"]),
        ("erase few.csv --factors few.csv --factor a", &["50 rows", "100"]),
        ("erase rows.csv --factors gap.csv --factor side", &["gap.csv", "row 1"]),
        (
            "erase rows.csv --factors factors.csv --factor size --correlated 2",
            &["--correlated", "0 to 1"],
        ),
        ("erase rows.csv --factors factors.csv --factor size --method snapped", &["not classes"]),
        ("traverse rows.csv --factors factors.csv --factor side", &["classes"]),
        ("traverse rows.csv --factors factors.csv --factor size --by NaN", &["--by"]),
    ] {
        folder.refuses(arguments, words);
    }
}

#[test]
fn stored_maps_give_the_rows_that_they_gave() {
    let file = |name: &str| sample(&format!("v2/edit/{name}"));
    for name in ["linear", "smoother", "snapped", "traversal"] {
        let model = StoredModel::open(file(&format!("{name}.json"))).unwrap();
        let values = model.eval(matrix(&file("rows.csv")).view(), &levelset::context()).unwrap();
        assert!(
            (values - matrix(&file(&format!("{name}.csv")))).iter().all(|miss| miss.abs() < 1e-3)
        );
    }
}
