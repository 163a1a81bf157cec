//! What the fuzz targets share. Every input is an ordinary file, so the `levelset` command repeats a
//! finding. `docs/contributing.md` gives the method.

#![cfg(feature = "libfuzzer")]

mod enumeration;
mod mutate;
pub mod targets;

use std::path::{Path, PathBuf};

use levelset::io::{Contents, Input};

pub use mutate::run as run_mutator;

/// Declares the target whose `seeds`, `mutate` and `check` are in that module of [`targets`].
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        use $crate::targets::$name::{check, mutate, seeds};

        libfuzzer_sys::fuzz_target!(
            init: $crate::start(stringify!($name), seeds),
            |file: &[u8]| check(file)
        );
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::run_mutator(mutate, buffer, size, most, seed)
        });
    };
}

/// Keeps all work on this thread, and fills the target's corpus if it is empty.
pub fn start(target: &str, seeds: fn() -> Vec<Vec<u8>>) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let corpus = repository("fuzz/corpus").join(target);
    std::fs::create_dir_all(&corpus).unwrap();
    if corpus.read_dir().unwrap().next().is_none() {
        for (index, seed) in seeds().iter().enumerate() {
            std::fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
        }
    }
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The files beneath a folder of the repository whose names end in one of `endings`.
fn fixtures(folder: &str, endings: &[&str]) -> Vec<PathBuf> {
    let (mut found, mut waiting) = (Vec::new(), vec![repository(folder)]);
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if endings.iter().any(|ending| path.to_str().unwrap().ends_with(ending)) {
            found.push(path);
        }
    }
    found.sort();
    found
}

fn read(path: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

fn in_memory(name: &str, bytes: impl Into<Vec<u8>>) -> Input {
    Input::memory(name, Contents::bytes(bytes))
}
