//! Mutations that keep a file's lengths and checksums right, so that they reach past the decoder.

pub mod json;
pub mod protobuf;

use std::io::{Cursor, Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use levelset::{Random, Seed};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The most that is unpacked for a mutation.
const MOST_UNPACKED: u64 = 1 << 16;

/// Gives `None` if the file lacks the structure that it needs.
pub type Mutator = fn(&[u8], &mut Random) -> Option<Vec<u8>>;

/// Applies `mutator` to the first `size` bytes or, one time in eight, libFuzzer's own mutations.
pub fn run(mutator: Mutator, buffer: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let random = &mut Seed::new(seed.into()).random();
    let mutant = (random.index(8) > 0).then(|| mutator(&buffer[..size], random)).flatten();
    match mutant.filter(|mutant| (1..=most).contains(&mutant.len())) {
        Some(mutant) => {
            buffer[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, most),
    }
}

pub fn one_of<T: Clone>(items: &[T], random: &mut Random) -> T {
    items[random.index(items.len())].clone()
}

/// A neighbour of `old`, a small number, or one at the edge of an integer type.
pub fn integer(old: i64, random: &mut Random) -> i64 {
    match random.index(8) {
        0..=2 => old.wrapping_add(one_of(&[-1, 1], random)),
        3..=5 => random.index(10) as i64 - 2,
        6 => old.wrapping_mul(one_of(&[-1, 2, 100], random)),
        _ => (1_i64 << one_of(&[8, 12, 16, 20, 27, 31, 32, 40, 62, 63], random))
            .wrapping_sub(random.index(2) as i64)
            .wrapping_mul(one_of(&[-1, 1, 1, 1], random)),
    }
}

/// `old` changed by anything from a rounding to a thousandfold, or a number at the edge of a float.
pub fn real(old: f64, random: &mut Random) -> f64 {
    let change =
        random.uniform(-1.0, 1.0) * 10_f64.powi(one_of(&[-15, -9, -3, -1, 0, 0, 3], random));
    match random.index(4) {
        0 | 1 => old * (1.0 + change),
        2 => old + change,
        _ => {
            let edges = [0.0, 0.5, 1.0, 5e-324, 1e-160, 1e-40, 1e16, 3e38, 1e155, 1e229, f64::MAX];
            one_of(&edges, random) * one_of(&[-1.0, 1.0], random)
        }
    }
}

/// Removes, repeats or swaps items, or cuts the list short.
pub fn list<T: Clone>(items: &mut Vec<T>, random: &mut Random) {
    if items.is_empty() {
        return;
    }
    let (at, other) = (random.index(items.len()), random.index(items.len()));
    match random.index(5) {
        0 => drop(items.remove(at)),
        1 => items.insert(other, items[at].clone()),
        2 => items[at] = items[other].clone(),
        3 => items.swap(at, other),
        _ => items.truncate(at),
    }
}

/// libFuzzer's own mutations, which know the constants that the code compares with.
pub fn bytes(old: &[u8]) -> Vec<u8> {
    let mut buffer = [old, &[0; 32]].concat();
    let most = buffer.len();
    let size = libfuzzer_sys::fuzzer_mutate(&mut buffer, old.len(), most);
    buffer.truncate(size);
    buffer
}

/// Changes a line or a number of text, or what is inside gzip, an archive or an array's header.
pub fn file(old: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let inner = |old: &[u8], random: &mut Random| file(old, random).unwrap_or_else(|| bytes(old));
    match old {
        [0x1f, 0x8b, ..] => Some(gzip(&inner(&unpack(GzDecoder::new(old))?, random))),
        [b'P', b'K', ..] => {
            let mut members = members(old).filter(|members| !members.is_empty())?;
            let at = random.index(members.len());
            match random.index(8) {
                0 => drop(members.remove(at)),
                _ => members[at].1 = inner(&members[at].1, random),
            }
            archive(members)
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, 0, low, high, rest @ ..] => {
            let (header, data) = rest.split_at_checked(u16::from_le_bytes([*low, *high]).into())?;
            let header = header.trim_ascii_end();
            let (header, data) = match random.index(3) {
                0 => (header.to_vec(), bytes(data)),
                _ => (inner(header, random), data.to_vec()),
            };
            let length = (header.len() as u16 + 1).to_le_bytes();
            Some([&old[..8], &length, &header, b"\n", &data].concat())
        }
        _ if random.index(2) == 0 => {
            text(str::from_utf8(old).ok()?, random).map(String::into_bytes)
        }
        _ => None,
    }
}

fn text(old: &str, random: &mut Random) -> Option<String> {
    if random.index(3) == 0 {
        let mut lines: Vec<&str> = old.split_inclusive('\n').collect();
        list(&mut lines, random);
        return Some(lines.concat());
    }
    let is_part = |c: char| c.is_ascii_digit() || c == '.';
    let numbers: Vec<&str> = old.split(|c| !is_part(c)).filter(|word| !word.is_empty()).collect();
    // Sizes stand near the top.
    let among = 1 + random.index(numbers.len().max(1));
    let number = *numbers.get(random.index(among))?;
    let new = match number.parse() {
        _ if random.index(12) == 0 => {
            one_of(&["nan", "inf", "", "18446744073709551615"], random).into()
        }
        Ok(whole) => integer(whole, random).to_string(),
        Err(_) => format!("{:?}", real(number.parse().ok()?, random)),
    };
    let start = number.as_ptr().addr() - old.as_ptr().addr();
    Some([&old[..start], &new, &old[start + number.len()..]].concat())
}

fn unpack(packed: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    packed.take(MOST_UNPACKED).read_to_end(&mut bytes).ok().map(|_| bytes)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn members(archive: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut zip = ZipArchive::new(Cursor::new(archive)).ok()?;
    let member = |index| {
        let entry = zip.by_index(index).ok()?;
        Some((entry.name().ok()?.into_owned(), unpack(entry)?))
    };
    (0..).map_while(member).collect::<Vec<_>>().into()
}

fn archive(members: Vec<(String, Vec<u8>)>) -> Option<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, bytes) in members {
        zip.start_file(name, stored).ok()?;
        zip.write_all(&bytes).ok()?;
    }
    Some(zip.finish().ok()?.into_inner())
}
