//! ONNX models against onnxruntime, PyTorch's derivatives and differences.

mod compare;
mod real_data;
