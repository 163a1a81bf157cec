//! Functions with derivatives: closures, formulas, networks and ONNX files.
