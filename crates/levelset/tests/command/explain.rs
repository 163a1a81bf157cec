//! `explain`.

use std::f64::consts::TAU;

use levelset::explain::ExplainResult;
use levelset::models::{Activation, Mlp, OnnxModel};
use levelset::ndarray::{Axis, array, concatenate};
use levelset::{Seed, Vector};
use serde_json::{Value, json};

use crate::folder::{Folder, csv};
use crate::stored::{assert_whole, sample};
use crate::trajectories::ethanol;

fn selected(result: &Value) -> impl Iterator<Item = &Value> {
    result["selected"].as_array().unwrap().iter()
}

fn names(result: &Value) -> Vec<&str> {
    selected(result).map(|function| function["name"].as_str().unwrap()).collect()
}

/// The bond that each selected torsion turns about.
fn bonds(result: &Value) -> Vec<[u64; 2]> {
    let bond = |function: &Value| {
        let [b, c] = [1, 2].map(|at| function["atoms"][at].as_u64().unwrap());
        [b.min(c), b.max(c)]
    };
    selected(result).map(bond).collect()
}

#[test]
fn the_example_names_its_two_rotors_and_writes_them_for_the_next_step() {
    let folder = Folder::new();
    let summary = folder.run("example ethanol --out . --run");
    assert!(summary.contains("about C0-C1") && summary.contains("about C0-O2"), "{summary}");
    let result: Value = serde_json::from_str(&folder.read("result/result.json")).unwrap();
    assert_eq!((bonds(&result), &result["verdict"]), (vec![[0, 1], [0, 2]], &json!("explained")));
    assert!(folder.read("result/selected.csv").starts_with("torsion_2_0_1_5,torsion_1_0_2_8\n"));
    let values = folder.matrix("result/selected.csv");
    // Both groups turn uniformly.
    assert_eq!(values.dim(), (3000, 2));
    assert!(values.std_axis(Axis(0), 0.0).iter().all(|sd| (sd - TAU / 12_f64.sqrt()).abs() < 0.05));
    assert!(folder.read("result/plumed.dat").contains("torsion_2_0_1_5: TORSION ATOMS=3,1,2,6\n"));
    assert!(!folder.read("result/plumed.dat").contains("only leads"));
    folder.run("explain ethanol.xyz --dictionary torsion_2_0_1_5 --out partial");
    assert!(folder.read("partial/plumed.dat").contains("only leads"));
    let page = folder.read("result/report.html");
    for part in ["Regularisation path", "Frequencies", "torsion_1_0_2_8, on ", "A molecule"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn manifold_lasso_embeds_for_itself_or_takes_a_stored_embedding() {
    let folder = ethanol(1200);
    folder.run("embed all.xyz --features distances --n-components 4 --no-geometry --out map");
    let choices =
        ["--method manifold-lasso", "--embedding map/model.json", "--embedding map/embedding.csv"];
    for choice in choices {
        let result = folder.json(&format!("explain all.xyz --dictionary torsions,angles {choice}"));
        assert_eq!(result["method"], "manifold-lasso");
        assert!(bonds(&result).iter().all(|bond| [[0, 1], [0, 2]].contains(bond)), "{choice}");
        assert_eq!(result["verdict"], "explained", "{choice}");
    }
}

#[test]
fn a_table_is_explained_by_other_columns_files_and_formulas() {
    let folder = Folder::new();
    folder.run("example swiss-roll --out .");
    let (x, truth) = (folder.matrix("data.csv"), folder.matrix("truth.csv"));
    folder.write("all.csv", csv("x,y,z,<b>along,across", &concatenate![Axis(1), x, truth]));
    let result = folder.json("explain all.csv --columns x,y,z --out out");
    assert_eq!((names(&result), &result["verdict"]), (vec!["y", "<b>along"], &json!("explained")));
    assert_eq!(result["selected"][0]["copies"], json!(["across"]));
    assert!(!folder.read("out/report.html").contains("<b>along"));

    folder.write("list.txt", "# candidates\nx\nheight = y\n\nradius = hypot(x, z)\nx*z\n");
    let result = folder.json("explain all.csv --columns x,y,z --dictionary list.txt");
    assert_eq!(names(&result), ["height", "radius"]);
    assert_eq!(
        folder.json("explain all.csv --columns x,y,z --dictionary x,y,z")["verdict"],
        "partial"
    );

    folder.write("noise.csv", csv("p,q", &Seed::new(0).random().normal_matrix(x.nrows(), 2)));
    assert!(
        folder
            .run("explain data.csv --dictionary noise.csv")
            .starts_with("Nothing in the dictionary")
    );
}

#[test]
fn an_onnx_encoder_is_explained_and_serves_as_a_dictionary() {
    let folder = Folder::new();
    folder.write("data.csv", csv("a,b,c", &Seed::new(0).random().normal_matrix(1000, 3)));
    let layers =
        [array![[0.3], [0.0], [-0.6]], array![[2.0]]].map(|weights| (weights, Vector::zeros(1)));
    let model = OnnxModel::from_mlp(&Mlp::from_layers(layers.to_vec(), Activation::Tanh).unwrap());
    folder.write("encoder.onnx", model.unwrap().to_bytes());
    let explain =
        |words| folder.json(&format!("explain data.csv --embedding encoder.onnx {words}"));
    assert_eq!(names(&explain("--dictionary columns")), ["a", "c"]);
    assert_eq!(names(&explain("--dictionary columns,a+2*c,a-2*c")), ["a-2*c"]);
    assert_eq!(names(&explain("--dictionary b,a*c,encoder.onnx")), ["encoder"]);
}

#[test]
fn each_disentangled_factor_is_explained() {
    let folder = Folder::with_formulas();
    folder.run("disentangle data.csv --depends depends.csv --steps 200 --out fit --no-report");
    for (factor, column) in [("p", "a"), ("r", "c")] {
        let result = folder.json(&format!(
            "explain data.csv --embedding fit/model.json --embedding-columns {factor} --dictionary columns,a+c"
        ));
        assert_eq!((names(&result), &result["verdict"]), (vec![column], &json!("explained")));
    }
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let folder = ethanol(20);
    let text = folder.read("all.xyz");
    folder.write("cut.xyz", &text[..text.len() - 70]);
    folder.write("one.xyz", text.split_inclusive('\n').take(11).collect::<String>());
    folder.write("grown.xyz", format!("{text}2\n\nC 0 0 0\nC 1.5 0 0\n"));
    folder.write("unknown.xyz", text.replace("O ", "Qq "));
    let mut lines: Vec<&str> = text.lines().collect();
    (lines[57], lines[59], lines[65]) = ("C 0 0 0", "O 0 1.4 0", "H 0 2.4 0");
    folder.write("straight.xyz", lines.join("\n") + "\n");
    folder.write("data.csv", csv("a,b", &Seed::new(0).random().normal_matrix(50, 2)));
    for (arguments, words) in [
        ("cut.xyz", &["cut.xyz", "frame 19"][..]),
        ("grown.xyz", &["frame 20", "2 atoms"]),
        ("unknown.xyz", &["line 5", "Qq"]),
        ("straight.xyz", &["frame 5", "collinear"]),
        ("one.xyz", &["too few"]),
        ("all.xyz --atoms H", &["no two of the chosen atoms are bonded"]),
        ("all.xyz --atoms 7-12", &["'7-12'", "9 atoms"]),
        ("all.xyz --dictionary torsion_0_1_2_44", &["44", "among the chosen atoms"]),
        ("all.xyz --embedding data.csv", &["50 rows", "has 20"]),
        ("all.xyz --embedding data.csv --method tslasso", &["uses no embedding"]),
        ("data.csv --dictionary a+mass", &["\"mass\"", "character 2"]),
        ("data.csv --dictionary bonds", &["not a trajectory"]),
        ("data.csv --atoms heavy", &["not a trajectory"]),
        ("data.csv --periodic c", &["'c'"]),
    ] {
        folder.refuses(&format!("explain {arguments} --out out"), words);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn version_1_results_open_whole() {
    for name in ["molecule", "table"] {
        let path = sample(&format!("v1/explain/{name}.json"));
        assert_whole(&path, &ExplainResult::open(&path).unwrap());
    }
}

#[test]
#[ignore = "reads ../shared"]
fn both_methods_name_the_rotors_of_real_molecules() {
    for (file, rotors) in [
        ("ethanol.xyz.gz", &[[0, 1], [0, 2]][..]),
        ("toluene.npz", &[[0, 1]]),
        ("aspirin.xyz.gz", &[[4, 11], [5, 10], [6, 12]]),
        ("paracetamol.xyz.gz", &[[0, 1], [3, 4], [7, 8]]),
        ("benzene.xyz.gz", &[]),
    ] {
        for method in ["tslasso", "manifold-lasso"] {
            let result =
                Folder::new().json(&format!("explain {{shared}}/public/{file} --method {method}"));
            assert_eq!(bonds(&result), rotors, "{file} {method}");
            if rotors.is_empty() {
                assert_eq!(result["verdict"], "no_rotor");
            } else {
                assert_eq!(result["verdict"], "explained", "{file} {method}");
                assert!(
                    result["answers"][0]["lasso_draws"].as_u64().unwrap() >= 19,
                    "{file} {method}"
                );
            }
        }
    }
}
