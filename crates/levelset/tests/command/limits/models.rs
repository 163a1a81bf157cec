//! ONNX graphs and formulas that are too large or too deep.

use super::{assert_refused, capped};
use crate::folder::{Folder, TABLE};
use crate::graphs::{constant, field, integers, node};

fn input(name: &str) -> Vec<u8> {
    field(11, field(1, name))
}

fn output(name: &str) -> Vec<u8> {
    field(12, field(1, name))
}

/// A model from `x`, a row of three floats, to `y`.
fn model(parts: &[Vec<u8>]) -> Vec<u8> {
    let shape = [field(1, integers(1, &[1])), field(1, integers(1, &[3]))].concat();
    let kind = field(2, field(1, [integers(1, &[1]), field(2, shape)].concat()));
    let graph = [parts.concat(), field(11, [field(1, "x"), kind].concat()), output("y")].concat();
    [field(7, graph), field(8, integers(2, &[17]))].concat()
}

/// `x` repeated into the tensor `big`.
fn expansion(shape: &[i64]) -> Vec<u8> {
    let target = constant("shape", &[shape.len() as i64], shape);
    [target, node("Expand", &["x", "shape"], "big", &[])].concat()
}

/// Takes the state `from` through `body` once for each row of `big`.
fn scan(from: &str, to: &str, body: &[Vec<u8>]) -> Vec<u8> {
    let attributes = [("body", field(6, body.concat())), ("num_scan_inputs", integers(3, &[1]))];
    node("Scan", &[from, "big"], to, &attributes)
}

#[test]
fn onnx_models_past_a_limit_are_refused_when_loaded() {
    let folder = Folder::with_formulas();
    let write = |name: &str, parts: &[Vec<u8>]| folder.write(name, model(parts));
    let sum = node("ReduceSum", &["big"], "y", &[]);
    write("tensor.onnx", &[expansion(&[1 << 26, 3]), sum.clone()]);
    write("axes.onnx", &[expansion(&[1; 17]), sum]);
    write(
        "weights.onnx",
        &[constant("w", &[1 << 20, 1 << 20], &[1]), node("Add", &["x", "w"], "y", &[])],
    );
    let inner = [input("b"), input("j"), output("b")];
    write("steps.onnx", &[expansion(&[(1 << 17) + 1, 3]), scan("x", "y", &inner)]);
    let outer = [input("a"), input("i"), scan("a", "c", &inner), output("c")];
    write("loops.onnx", &[expansion(&[1 << 17, 3]), scan("x", "y", &outer)]);
    let nest = |inner: Vec<u8>, _| node("If", &["x"], "y", &[("then_branch", field(6, inner))]);
    write("nested.onnx", &[(0..1000).fold(Vec::new(), nest)]);
    write("cycle.onnx", &[node("Relu", &["z"], "y", &[]), node("Relu", &["y"], "z", &[])]);
    std::fs::File::create(folder.path("file.onnx")).unwrap().set_len(1 << 31).unwrap();
    let cases = [
        ("tensor", "limit of 2^27 elements"),
        ("axes", "the limit is 16"),
        ("weights", "limit of 2^27 elements"),
        ("steps", "must have 1 to 2^17"),
        ("loops", "limit of 2^22 nodes"),
        ("nested", "recursion limit"),
        ("cycle", "depends on itself"),
        ("file", "2 GiB"),
    ];
    for (name, words) in cases {
        assert_refused(&folder, &[(&format!("transform {name}.onnx data.csv --out y.csv"), words)]);
    }
}

#[test]
fn a_chain_of_50_000_nodes_is_evaluated_and_differentiated() {
    let folder = Folder::new();
    let name = |at: usize| match at {
        0 => "x".to_owned(),
        50_000 => "y".to_owned(),
        _ => at.to_string(),
    };
    let chain = (0..50_000).map(|at| node("Neg", &[&name(at)], &name(at + 1), &[]));
    folder.write("chain.onnx", model(&chain.collect::<Vec<_>>()));
    folder.write("row.csv", "a,b,c\n1,2,3\n");
    let (status, stderr) =
        capped(&folder, "transform chain.onnx row.csv --out y.csv --jacobian j.npy");
    assert_eq!(status, Some(0), "{stderr}");
    assert_eq!(folder.matrix("y.csv"), folder.matrix("row.csv"));
}

#[test]
fn formulas_are_limited_in_nesting_and_length() {
    let folder = Folder::with_formulas();
    for (formula, words) in [
        (["(".repeat(4000), "a".into(), ")".repeat(4000)].concat(), "100"),
        (["sin(".repeat(101), "a".into(), ")".repeat(101)].concat(), "100"),
        (format!("a*{}a", "-".repeat(9000)), "100"),
        (format!("{}a", "a^".repeat(4000)), "100"),
        (format!("{}a", "a+".repeat(5000)), "10000"),
    ] {
        folder.write("depends.csv", format!("{TABLE}{formula},1,0,0\n"));
        assert_refused(&folder, &[("disentangle data.csv --depends depends.csv", words)]);
    }
}
