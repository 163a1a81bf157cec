//! Matrix Market files, and SciPy's archives.

use levelset::io::{ReadOptions, read_dataset, read_sparse};

pub use crate::mutate::file as mutate;
use crate::{fixtures, in_memory, read};

pub fn seeds() -> Vec<Vec<u8>> {
    let forms = [
        "coordinate real symmetric\n% a comment\n3 3 2\n2 1 1.5D-3\n3 3 -2\n",
        "coordinate pattern general\n2 3 2\n1 3\n2 1\n",
        "coordinate integer skew-symmetric\n2 2 1\n2 1 7\n",
        "array real symmetric\n2 2\n1\n2\n3\n",
        "array integer skew-symmetric\n3 3\n1\n2\n3\n",
    ];
    let files = fixtures("crates/io/tests/files/data", &[".mtx", "coo.npz", "csc.npz", "csr.npz"]);
    let texts = forms.map(|form| format!("%%MatrixMarket matrix {form}").into_bytes());
    files.iter().map(read).chain(texts).collect()
}

/// The sparse and the dense reading agree.
pub fn check(file: &[u8]) {
    let (input, cx) = (in_memory("input", file), levelset::context());
    let (sparse, dense) =
        (read_sparse(&input, &cx), read_dataset(&input, &ReadOptions::default(), &cx));
    let Ok(sparse) = sparse else { return };
    let entries = || (0..sparse.shape().0).flat_map(|i| sparse.entries(i).map(move |e| (i, e)));
    assert!(entries().all(|(_, (j, value))| j < sparse.shape().1 && value.is_finite()));
    if let Ok(mut dense) = dense {
        assert_eq!(dense.values.dim(), sparse.shape());
        entries().for_each(|(i, (j, value))| dense.values[[i, j]] -= value);
        assert!(dense.values.iter().all(|&rest| rest == 0.0));
    }
}
