//! Models of tokens and masks.

use levelset::{Matrix, Seed};

use crate::folder::{Folder, csv};
use crate::graphs::{FLOAT, INT64, constant, graph_to_y, integers, node, rows_input};

fn to_float(from: &str, to: &str) -> Vec<u8> {
    node("Cast", &[from], to, &[("to", integers(3, &[FLOAT]))])
}

/// The mean of `ids` over a `mask`. With `axis` 0, it divides by the mask's sum over the rows.
fn masked_mean(axis: i64) -> Vec<u8> {
    graph_to_y(&[
        rows_input("ids", INT64, 2),
        rows_input("mask", INT64, 2),
        constant("axis", &[1], &[axis]),
        to_float("ids", "values"),
        to_float("mask", "weights"),
        node("Mul", &["values", "weights"], "kept", &[]),
        node("ReduceSum", &["weights", "axis"], "count", &[]),
        node("Div", &["kept", "count"], "y", &[]),
    ])
}

fn tokens() -> Folder {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let cell = |(_, column)| if column < 2 { random.index(50) as f64 } else { 1.0 };
    folder.write(
        "data.csv",
        csv("ids_0,ids_1,mask_0,mask_1", &Matrix::from_shape_fn((300, 4), cell)),
    );
    folder.write("depends.csv", "model,a,b\nnet.onnx[0],1,0\nnet.onnx[1],0,1\n");
    folder
}

#[test]
fn a_mean_over_a_mask_is_not_taken_for_a_model_that_mixes_rows() {
    let folder = tokens();
    folder.write("net.onnx", masked_mean(1));
    assert_eq!(folder.json("disentangle data.csv --depends depends.csv")["rows"], 300);
    folder.write("net.onnx", masked_mean(0));
    folder.refuses("disentangle data.csv --depends depends.csv", &["depends on the other rows"]);
}

#[test]
fn a_model_of_integers_gets_the_joint_method_and_a_note() {
    let folder = tokens();
    folder.write("net.onnx", masked_mean(1));
    // No model depends on `a` alone or shares only it, which is when the paper's method is tried.
    folder.write("depends.csv", "model,a,b\nnet.onnx[0],1,1\nnet.onnx[1],0,1\n");
    let result = folder.json("disentangle data.csv --depends depends.csv");
    assert!(result["notes"].to_string().contains("'ids' takes whole numbers"), "{result}");
    let paper = "disentangle data.csv --depends depends.csv --method paper";
    folder.refuses(paper, &["net.onnx has no gradients", "joint method"]);
}
