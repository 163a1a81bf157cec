//! Ctrl-C while a file is being read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset::Error;
use levelset::io::{ReadOptions, read_dataset};

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_read_before_the_end_of_the_file() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let folder = crate::folder::Folder::new();
    let mut command = folder.command("embed /dev/stdin --quiet");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // It is more than a pipe holds, so once it is written the command is reading.
    let (mut pipe, block) = (child.stdin.take().unwrap(), "1.5,2.5\n".repeat(1 << 17));
    pipe.write_all(block.as_bytes()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let is_cut_off = (0..200).any(|_| pipe.write_all(block.as_bytes()).is_err());
    drop(pipe);
    assert!(!child.wait().unwrap().success() && is_cut_off);
}

#[test]
fn a_cancelled_read_of_any_format_is_not_blamed_on_the_file() {
    let cx = levelset::context().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    let running = levelset::context();
    for name in ["counting.npy", "csr.npz", "snappy.parquet", "coordinate.mtx"] {
        let path = format!("{}/../io/tests/files/data/{name}", env!("CARGO_MANIFEST_DIR"));
        let read = |cx| read_dataset(&path, &ReadOptions::default(), cx);
        assert!(matches!(read(&cx), Err(Error::Cancelled)), "{name}");
        assert!(read(&running).is_ok(), "{name}");
    }
}
