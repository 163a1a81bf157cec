//! What the command says of untested tables, possible angles and foreign rows.

use std::f64::consts::TAU;

use levelset::Seed;
use levelset::ndarray::Axis;

use crate::folder::{Folder, TABLE, csv};
use crate::stored::sample;

const MAIN: &str = "disentangle data.csv --depends depends.csv";

fn unwrapped(text: String) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn a_thin_table_is_untested_until_the_named_models_are_added() {
    let folder = Folder::with_formulas();
    let advice = "add one more model of p and r, and one more model of p and q.";
    let audit = unwrapped(folder.run("audit depends.csv --out plan"));
    assert!(audit.starts_with("The table identifies 3 of 3 factors, and the outputs can test 0."));
    let summary = unwrapped(folder.run(&format!("{MAIN} --out out")));
    assert!(summary.starts_with("Trusted: 0 of 3") && summary.contains("p: UNTESTED"));
    for text in [audit, summary, folder.read("plan/report.html"), folder.read("out/report.html")] {
        assert!(text.contains(advice), "{text}");
    }
    // Each of the six zeros, and the legend.
    assert_eq!(folder.read("out/report.html").matches("<strong>untested</strong>").count(), 7);

    folder.write("depends.csv", format!("{TABLE}3*a-b,1,1,0\n3*a-c,1,0,1\n"));
    let (audit, result) = (folder.json("audit depends.csv"), folder.json(MAIN));
    for (j, tested) in [true, false, false].into_iter().enumerate() {
        let (planned, found) = (&audit["factors"][j], &result["factors"][j]);
        assert!(
            [&planned["tested"], &found["tested"], &found["trusted"]]
                .iter()
                .all(|own| **own == tested)
        );
    }
}

#[test]
fn doubts_name_the_outputs_behind_them() {
    let folder = Folder::with_formulas();
    folder.write("data.csv", csv("a,b,c", &Seed::new(0).random().normal_matrix(800, 3)));
    let verdict = |wrong: &str| {
        folder.write("depends.csv", format!("{TABLE}{wrong},1,1,0\n"));
        let factor = folder.json(&format!("{MAIN} --hold-table --out out"))["factors"][0].take();
        [&factor["verdict"], &factor["least_explained"]].map(|own| own.as_str().unwrap().to_owned())
    };
    let [words, output] = verdict("a+b+c");
    assert!(words.contains(&format!("% of {output} unexplained")), "{words}");
    let [words, output] = verdict("3*a+b+c");
    assert_eq!(output, "3*a+b+c");
    assert!(
        words.contains("3*a+b+c varies with r") && words.contains("(a+b, a-2*b and 3*a+b+c)"),
        "{words}"
    );
    assert!(folder.read("out/report.html").contains("0</span> <span class=\"fails\">contradicted"));
}

#[test]
fn the_summary_suggests_declaring_an_angle_that_groups_could_fake() {
    let (folder, mut x) = (Folder::new(), Seed::new(0).random().normal_matrix(800, 3));
    x.column_mut(0).indexed_iter_mut().for_each(|(row, a)| *a = (row % 6) as f64 * TAU / 6.0);
    folder.write("data.csv", csv("a,b,c", &x));
    let turning = |other: &str, row: &str| {
        [0, 1, 2].map(|phase| format!("exp(0.2*{other})*cos(a-{phase}),{row}\n")).concat()
    };
    let straight = "model,p,q,r\nb+c,0,1,1\nb-2*c,0,1,1\n3*b-c,0,1,1\n";
    folder
        .write("depends.csv", [straight, &turning("b", "1,1,0"), &turning("c", "1,0,1")].concat());
    assert!(folder.run(MAIN).contains("p: trusted (joint method, 6 classes)"));
    let summary = folder.run(&format!("{MAIN} --no-detect-classes"));
    assert!(summary.contains("p: NOT TRUSTED") && summary.contains("--periodic p."), "{summary}");
}

#[test]
fn the_second_opinion_is_given_only_on_request() {
    let folder = Folder::with_formulas();
    folder.write("depends.csv", format!("{TABLE}3*a-b+2*c,1,1,0\n"));
    let opinion = |option: &str| {
        folder.json(&format!("{MAIN} --steps 20 --pairs 100{option}"))["factors"][0]["second_opinion"].clone()
    };
    assert!(opinion("").is_null() && opinion(" --second-opinion").is_number());
}

#[test]
fn transform_lists_rows_in_other_units_and_says_when_it_cannot() {
    let folder = Folder::with_formulas();
    folder.run(&format!("{MAIN} --out out"));
    let mut x = folder.matrix("data.csv").select(Axis(0), &[0, 1, 2, 3]);
    x.row_mut(2).mapv_inplace(|value| 100.0 * value);
    folder.write("new.csv", csv("a,b,c", &x));
    let transform = "transform out/model.json new.csv --out mapped.csv";
    assert_eq!(folder.json(transform)["far_rows"], serde_json::json!([2]));
    assert!(folder.run(transform).starts_with("Mapped 4 rows to p, q, r, 1 of them by a guess."));

    for file in ["model.json", "rows.csv"] {
        std::fs::copy(sample("v1/predictions").join(file), folder.path(file)).unwrap();
    }
    assert!(folder.run("transform model.json rows.csv --out old.csv").contains("Fit it again"));
}
