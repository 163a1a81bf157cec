//! Randomly damaged files give an error or a well-formed result, never a panic.

use levelset_core::Seed;
use levelset_io::{ReadOptions, read_dataset, read_text_table};

use crate::context;
use crate::fixture;

#[test]
fn damaged_files_never_panic() {
    let samples = [
        "Title\n\n,id,name,x\n0,1,\"a, é\",1.5\n1,2,b,-2\n,,,\n".as_bytes().to_vec(),
        b"sep=;\nx;y\n\"1\";1,5;2\n\"2\";3;4\n".to_vec(),
        b"# x y\n0 1\n2 3\n".to_vec(),
        b"x\n1\n".to_vec(),
        std::fs::read(fixture("counting.npy")).unwrap(),
        std::fs::read(fixture("mixed.npz")).unwrap(),
    ];
    let alphabet = b",,;\t \"\"\n\n\r#.-019ex'(\0\xff";
    let folder = tempfile::tempdir().unwrap();
    let mut accepted = 0;
    for case in 0..6000 {
        let mut random = Seed::new(case as u64).random();
        let mut bytes = samples[case % samples.len()].clone();
        for _ in 0..=random.index(6) {
            let (at, byte) = (random.index(bytes.len()), alphabet[random.index(alphabet.len())]);
            let end = bytes.len().min(at + random.index(3));
            bytes.splice(at..end, vec![byte; random.index(3)]);
        }
        let path = folder.path().join(case.to_string());
        std::fs::write(&path, &bytes).unwrap();
        let missing_allowed = random.index(2) == 0;
        let options = ReadOptions::default().with_missing_allowed(missing_allowed);
        if let Ok(data) = read_dataset(&path, &options, &context()) {
            let (rows, width) = data.values.dim();
            assert!(rows > 0 && width > 0 && data.names.is_none_or(|names| names.len() == width));
            assert!(data.identifiers.iter().all(|column| column.cells.len() == rows));
            assert!(data.values.iter().all(|v| v.is_finite() || (missing_allowed && v.is_nan())));
            accepted += 1;
        }
        if let Ok(table) = read_text_table(&path, &context()) {
            assert!(table.rows.iter().all(|row| row.cells.len() == table.header.len()));
        }
    }
    assert!(accepted > 500, "only {accepted} files reached the checks");
}
