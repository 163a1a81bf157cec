//! `export`. Python's tests run each kind of factor in onnxruntime.

use crate::folder::Folder;
use crate::stored::sample;

#[test]
fn the_exported_file_gives_what_transform_gives() {
    let folder = Folder::new();
    folder.run("example pebbles --out . --run");
    let said = folder.run("export result/model.json --out factors.onnx");
    assert!(
        said.starts_with("Wrote factors.onnx, which maps") && said.contains("float32"),
        "{said}"
    );
    folder.run("transform factors.onnx data.csv --out again.csv");
    let misses = folder.matrix("again.csv") - folder.matrix("result/factors.csv");
    assert!(misses.iter().all(|miss| miss.abs() < 1e-4));
}

#[test]
fn only_factors_are_exported_and_only_to_onnx() {
    let folder = Folder::new();
    folder.write("map.json", std::fs::read(sample("v2/edit/linear.json")).unwrap());
    folder.refuses("export map.json --out map.onnx", &["map.json", "only factors"]);
    folder.refuses("export map.json --out map.json", &[".onnx file"]);
}
