use levelset::Seed;
use levelset::ndarray::array;

use crate::folder::{Folder, TABLE, csv};

const MAIN: &str = "disentangle data.csv --depends depends.csv";

#[test]
fn each_example_prints_a_command_that_works() {
    for (name, identifiable, trusted) in [
        ("boxes", &[true; 3][..], true),
        ("rectangles", &[false, true], false),
        ("relu-network", &[false], false),
    ] {
        let folder = Folder::new();
        let command = folder.run(&format!("example {name} --out demo"));
        let result = folder.json(command.trim().strip_prefix("levelset ").unwrap());
        for (j, &identifiable) in identifiable.iter().enumerate() {
            assert_eq!(
                (&result["factors"][j]["identifiable"], &result["factors"][j]["trusted"]),
                (&identifiable.into(), &trusted.into())
            );
            assert!(!identifiable || result["truth"]["r2"][j][j].as_f64().unwrap() > 0.95);
        }
        // The stored model needs none of the files that it came from.
        std::fs::rename(folder.path("demo/result/model.json"), folder.path("moved.json")).unwrap();
        folder.run("transform moved.json demo/data.csv --out again.csv");
        assert_eq!(folder.read("again.csv"), folder.read("demo/result/factors.csv"));
    }
}

#[test]
fn threads_change_no_byte_and_backends_only_rounding() {
    let folder = Folder::with_formulas();
    folder.write("depends.csv", TABLE.replace("a+b,1,1,0\n", ""));
    for (out, option) in [("one", "--threads 1"), ("two", "--threads 2")] {
        folder.run(&format!("{MAIN} --steps 100 --out {out} {option}"));
    }
    for file in ["factors.csv", "model.json", "result.json", "report.html"] {
        assert_eq!(folder.read(&format!("one/{file}")), folder.read(&format!("two/{file}")));
    }
    for backend in ["nalgebra", "ndarray"] {
        let result = folder.json(&format!(
            "{MAIN} --steps 100 --out {backend} --backend {backend} --format npy --no-report"
        ));
        assert_eq!(result["backend"], backend);
        let difference =
            folder.matrix(&format!("{backend}/factors.npy")) - folder.matrix("one/factors.csv");
        assert!(
            difference.iter().all(|d| d.abs() < 0.02)
                && !folder.path(&format!("{backend}/report.html")).exists()
        );
    }
}

#[test]
fn new_rows_are_matched_by_column_name_and_keep_their_identifiers() {
    let folder = Folder::with_formulas();
    folder.write("labels.csv", {
        let data = folder.matrix("data.csv");
        (0..12).fold("Row,P\n".to_owned(), |text, row| {
            format!("{text}{row},{}\n", 100.0 - 10.0 * data[[row, 0]])
        })
    });
    folder.run(&format!("{MAIN} --factor p --calibrate labels.csv --out out"));
    folder.write("new.csv", "name;C;spare;B;A\n=sum(1);0,1;;0,2;0,5\nsecond;0,1;7;0,2;-1\n");
    folder.run("transform out/model.json new.csv --out mapped.csv --jacobian slopes.npy");
    assert!(folder.read("mapped.csv").starts_with("name,p\n'=sum(1),"));
    assert!(
        (folder.matrix("mapped.csv") - array![[95.0], [110.0]]).iter().all(|miss| miss.abs() < 1.5)
    );
    let slopes = folder.matrix("slopes.npy");
    assert!(
        slopes.rows().into_iter().all(|row| row[0] < -5.0 && row[1].abs() + row[2].abs() < 1.0),
        "{slopes}"
    );
}

#[test]
fn predictions_need_no_models_and_incomplete_rows_are_reported() {
    let folder = Folder::new();
    let mixing = array![
        [1.0, 1.0, 1.0, 1.0, 0.0, 0.0],
        [1.0, -2.0, 0.0, 0.0, 1.0, 1.0],
        [0.0, 0.0, 1.0, -2.0, 1.0, -2.0]
    ];
    let z = Seed::new(0).random().normal_matrix(300, 3);
    let mut outputs = z.dot(&mixing);
    outputs[[5, 0]] = f64::NAN;
    folder.write("outputs.csv", csv("a+b,a-2*b,a+c,a-2*c,b+c,b-2*c", &outputs).replace("NaN", ""));
    folder.write("truth.csv", csv("p,q,r", &z));
    folder.write("depends.csv", TABLE);
    for spelling in [
        "--predictions outputs.csv",
        "outputs.csv --predictions",
        "truth.csv --predictions outputs.csv",
    ] {
        let result = folder.json(&format!(
            "disentangle {spelling} --depends depends.csv --truth truth.csv --out out"
        ));
        assert_eq!(result["incomplete_rows"], serde_json::json!([5]));
        assert!(
            (0..3).all(|j| result["truth"]["spearman"][j][j].as_f64().unwrap().abs() > 0.998),
            "{}",
            result["truth"]
        );
    }
    folder.run("transform out/model.json outputs.csv --out again.csv");
    assert_eq!(folder.read("again.csv"), folder.read("out/factors.csv"));
}

#[test]
fn a_table_from_a_spreadsheet_gives_the_same_plan() {
    let folder = Folder::new();
    folder.write(
        "plain.csv",
        "model,a,b,c\nx.onnx,1,1,0\ny.onnx,1,1,0\nz.onnx,0,1,1\nw.onnx,0,1,1\n",
    );
    folder.write("saved.csv", "\u{feff}Our plan\r\n\r\nModel;a;b;c\r\nx.onnx;1,0;TRUE;0\r\ny.onnx; 1;1;false\r\n\r\nz.onnx;0;1;1\r\nw.onnx;0;1;1\r\n");
    let result = folder.json("audit plain.csv");
    assert_eq!(result, folder.json("audit saved.csv"));
    folder.write(
        "noted.csv",
        "a,b,Model,c,Remarks\n1,1,x.onnx,0,new\n1,1,y.onnx,0,\n0,1,z.onnx,1,\n0,1,w.onnx,1,old\n",
    );
    assert_eq!(result, folder.json("audit noted.csv"));
    assert_eq!(result["plan"]["models"], serde_json::json!([["a", "c"], ["a", "c"]]));
    assert_eq!(result["factors"][0]["confounded_with"], serde_json::json!(["b"]));
}

#[test]
fn names_stay_text_in_the_report() {
    let folder = Folder::with_formulas();
    folder.write("depends.csv", TABLE.replace("model,p,q", "model,<script>alert(1)</script>,=1+1"));
    folder.run(&format!("{MAIN} --out out"));
    let page = folder.read("out/report.html");
    assert!(
        !page.contains("<script>alert")
            && page.contains("&lt;script&gt;")
            && !page.contains("http:")
            && !page.contains("https:")
    );
    assert!(folder.read("out/factors.csv").contains(",'=1+1,"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_stops_the_work_and_keeps_earlier_output() {
    let folder = Folder::with_formulas();
    folder.run(&format!("{MAIN} --out out"));
    let before = folder.read("out/factors.csv");
    assert_eq!(
        folder.interrupt(&format!("{MAIN} --out out --method paper --steps 10000000")),
        Some(130)
    );
    assert_eq!(folder.read("out/factors.csv"), before);
}

#[test]
fn labels_may_have_rows_with_points_and_a_misspelt_column_is_noted() {
    let folder = Folder::with_formulas();
    let data = folder.matrix("data.csv");
    let labels: Vec<String> =
        (0..12).map(|row| format!("{row}.0,{},1", 1e-6 * data[[row, 0]])).collect();
    folder.write("labels.csv", format!("row,p,qq\n{}\n", labels.join("\n")));
    let result = folder.json(&format!("{MAIN} --calibrate labels.csv"));
    assert!(result["factors"][0]["calibration"]["r2"].as_f64().unwrap() > 0.95);
    assert!(result["factors"][0]["verdict"].as_str().unwrap().contains("error is 0.000000"));
    assert!(result["notes"].to_string().contains("not used: qq."));
}

#[test]
fn a_failure_of_the_papers_method_is_not_blamed_on_the_table() {
    let result =
        Folder::with_formulas().json(&format!("{MAIN} --method paper --steps 1 --pairs 200"));
    assert_eq!(result["factors"][0]["trusted"], false);
    assert!(result["factors"][0]["verdict"].as_str().unwrap().contains("try the joint method"));
}
