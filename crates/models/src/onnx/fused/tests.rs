//! The kernels on each instruction set that this machine has. Whole models meet only the widest.

use pulp::Arch;

use super::channelwise::Channelwise;
use super::images::grid;
use super::product::{Packed, Patches};

fn instruction_sets() -> Vec<Arch> {
    #[cfg(target_arch = "x86_64")]
    let narrower = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let narrower = None;
    [Arch::Scalar, Arch::new()].into_iter().chain(narrower).collect()
}

/// Small whole numbers, whose sums are exact in any order.
fn numbers(count: usize, seed: usize) -> Vec<f32> {
    (0..count).map(|i| ((i * i + seed * i) % 11) as f32 - 5.0).collect()
}

#[test]
fn products_equal_plain_sums_for_whole_and_partial_tiles() {
    for arch in instruction_sets() {
        for (rows, depth, columns) in [(1, 1, 4), (9, 5, 37), (24, 800, 64), (15, 1700, 117)] {
            let (x, weights, bias) =
                (numbers(rows * depth, 1), numbers(columns * depth, 2), numbers(columns, 3));
            let (starts, offsets) = (grid([(rows.max(columns), depth)]), grid([(depth, 1)]));
            let matrix =
                |values, count| Patches { values, starts: &starts[..count], offsets: &offsets };
            // The last column of `out` is not the product's.
            let mut out = vec![0.5; rows * (columns + 1)];
            let packed = Packed::new(arch, matrix(&weights, columns));
            packed.multiply(matrix(&x, rows), Some(&bias), &mut out, columns + 1);
            for (row, found) in x.chunks(depth).zip(out.chunks(columns + 1)) {
                let sums = weights.chunks(depth).zip(&bias).map(|(column, bias)| {
                    bias + row.iter().zip(column).map(|(a, b)| a * b).sum::<f32>()
                });
                assert_eq!(found, Vec::from_iter(sums.chain([0.5])), "{arch:?}");
            }
        }
    }
}

#[test]
fn channelwise_windows_equal_plain_sums_and_maxima() {
    for arch in instruction_sets() {
        for channels in [3, 16, 21] {
            let (x, weights, initial) =
                (numbers(13 * channels, 1), numbers(3 * channels, 2), numbers(channels, 3));
            let (starts, offsets) = (grid([(11, channels)]), grid([(3, channels)]));
            let patches = Patches { values: &x, starts: &starts, offsets: &offsets };
            for weights in [Some(&weights[..]), None] {
                let mut out = vec![0.5; 11 * channels];
                arch.dispatch(Channelwise { patches, weights, initial: &initial, out: &mut out });
                for (at, &found) in out.iter().enumerate() {
                    let channel = at % channels;
                    let expected =
                        offsets.iter().fold(initial[channel], |result, tap| match weights {
                            Some(weights) => result + weights[tap + channel] * x[at + tap],
                            None => result.max(x[at + tap]),
                        });
                    assert_eq!(found, expected, "{arch:?}");
                }
            }
        }
    }
}
