//! ONNX models against onnxruntime, PyTorch's derivatives and differences.

mod archive;
mod compare;
mod evaluation;
mod exports;
mod fusions;
mod loading;
mod operators;
mod real_data;
mod selection;
mod writing;
