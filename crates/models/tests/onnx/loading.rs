//! Side files, and files that must be refused.

use std::fs;
use std::panic::catch_unwind;
use std::path::PathBuf;

use levelset_core::{Differentiable, Result, TrainedModel};
use levelset_models::OnnxModel;
use ndarray::{array, s};
use tempfile::TempDir;

use crate::archive::{cases, file};
use crate::compare::{assert_says, context};

/// A folder `model` with the weights 2 and 3 beneath it, and a copy of them above it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::create_dir_all(folder.path("model/weights")).unwrap();
        for place in ["w.bin", "model/weights/w.bin"] {
            fs::write(folder.path(place), [9.0, 2.0, 3.0].map(f32::to_le_bytes).concat()).unwrap();
        }
        folder
    }

    fn path(&self, place: &str) -> PathBuf {
        self.0.path().join(place)
    }

    fn open(&self, name: &str) -> Result<OnnxModel> {
        fs::write(self.path("model/net.onnx"), file(name)).unwrap();
        OnnxModel::open(self.path("model/net.onnx"))
    }
}

#[test]
fn weights_of_a_side_file_are_read_and_then_kept_inside() {
    let model = Folder::new().open("side").unwrap();
    for model in [OnnxModel::from_bytes(&model.to_bytes()).unwrap(), model] {
        assert_eq!(
            model.eval(array![[1.0, 10.0]].view(), &context()).unwrap(),
            array![[2.0, 30.0]]
        );
    }
}

#[test]
fn a_side_file_must_be_whole_and_beneath_the_models_folder() {
    let folder = Folder::new();
    assert_says(folder.open("side above"), &["net.onnx", "leads out"]);
    assert_says(folder.open("side absolute"), &["net.onnx", "leads out"]);
    assert_says(folder.open("side too short"), &["net.onnx", "has 12 bytes"]);
    assert_says(OnnxModel::from_bytes(&file("side")), &["weights/w.bin", "by its path"]);
    fs::remove_file(folder.path("model/weights/w.bin")).unwrap();
    assert_says(folder.open("side"), &["net.onnx", "w.bin", "beside the model"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(folder.path("w.bin"), folder.path("model/weights/w.bin"))
            .unwrap();
        assert_says(folder.open("side"), &["leads out"]);
    }
}

#[test]
fn all_missing_operators_are_listed_unless_no_output_needs_them() {
    let folder = Folder::new();
    let parts = ["net.onnx", "Det, Unique, com.example.Fused", "disentangle --predictions FILE"];
    assert_says(folder.open("unsupported"), &parts);
    assert_eq!(folder.open("unsupported but unused").unwrap().output_dim(), 2);
}

#[test]
fn faulty_models_are_refused_with_the_file_and_the_reason() {
    let folder = Folder::new();
    for (name, reason) in [
        ("cyclic tree", "has a cycle"),
        ("tree without a child", "no node 7"),
        ("tree past the columns", "read 6 columns"),
        ("tree past the targets", "target is out of range"),
        ("ragged tree", "differ in length"),
        ("cyclic graph", "depends on itself"),
        ("dangling value", "nothing computes the value \"w\""),
        ("huge weights", "limit of 2^27"),
        ("short weights", "do not fit the shape [2]"),
        ("huge input", "limit of 2^27"),
        ("huge result", "limit of 2^27"),
        ("zero stride", "at least 1"),
        ("huge window", "past the limit"),
        ("random", "drawn at random"),
        ("endless function", "more than 32 deep"),
        ("text input", "takes text"),
        ("labels only", "no floating-point output"),
        ("future opset", "opset 99"),
        ("training", "training mode"),
    ] {
        assert_says(folder.open(name), &["net.onnx", reason]);
    }
    assert_says(OnnxModel::open(folder.path("absent.onnx")), &["absent.onnx"]);
    assert_says(OnnxModel::open(folder.path("model")), &["model is not an ordinary file"]);
    assert_says(OnnxModel::from_bytes(b"a,b\n1,2\n"), &["not a complete ONNX file"]);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let whole = file("tree");
    // The last 16 bytes import `ai.onnx.ml`, and the model is the same without them.
    for length in (0..whole.len()).filter(|&length| length + 16 != whole.len()) {
        assert!(OnnxModel::from_bytes(&whole[..length]).is_err(), "{length} bytes");
    }
}

#[test]
fn a_damaged_byte_gives_an_error_or_a_model_but_no_panic() {
    let (mut loaded, mut refused, mut panics) = (0, 0, Vec::new());
    for (index, case) in cases("operators.npz").iter().enumerate() {
        for (count, at) in (index % 7..case.model.len()).step_by(7).enumerate() {
            let mut bytes = case.model.clone();
            bytes[at] = [0, bytes[at].wrapping_add(1), bytes[at].wrapping_sub(1)][count % 3];
            let outcome = catch_unwind(|| {
                let model = OnnxModel::from_bytes(&bytes)?;
                // Damage can make a model that is valid but takes seconds to run.
                let x = case.x.slice(s![..usize::from(model.output_dim() < 10_000), ..]);
                model.vjp(x, model.eval(x, &context())?.view(), &context())
            });
            match outcome {
                Ok(Ok(_)) => loaded += 1,
                Ok(Err(_)) => refused += 1,
                Err(_) => panics.push(format!("{}, byte {at}", case.name)),
            }
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
    assert!(loaded > 1000 && refused > 1000, "{loaded} loaded, {refused} refused");
}
