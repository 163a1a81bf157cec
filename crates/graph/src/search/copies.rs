//! Equal rows. Only the first of each kind is searched, so that a heap of them costs nothing.

use rayon::prelude::*;

use super::rows::Rows;

const NONE: u32 = u32::MAX;

/// For each row, the next row equal to it. Empty if all rows differ.
#[derive(Debug, Clone, Default)]
pub(crate) struct Copies(Vec<u32>);

impl Copies {
    /// The copies among `rows`, and the first row of each kind, ascending.
    pub fn find(rows: &Rows) -> (Self, Vec<u32>) {
        let all = 0..rows.len() as u32;
        let keyed = |scratch: &mut Vec<f64>, i| {
            let hash = match rows.single(i) {
                Some(row) => hash(row),
                None => hash(rows.get(i, scratch)),
            };
            u64::from(hash) << 32 | u64::from(i)
        };
        let mut keys: Vec<u64> =
            all.clone().into_par_iter().map_init(|| rows.scratch(), keyed).collect();
        keys.par_sort_unstable();

        let (mut next, mut is_first) = (vec![NONE; rows.len()], vec![true; rows.len()]);
        let (mut first, mut second) = (rows.scratch(), rows.scratch());
        for run in keys.chunk_by(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1) {
            let mut order = |a: u32, b: u32| {
                let (a, b) = (rows.get(a, &mut first), rows.get(b, &mut second));
                a.partial_cmp(b).expect("rows are finite")
            };
            let mut run: Vec<u32> = run.iter().map(|&key| key as u32).collect();
            run.sort_by(|&a, &b| order(a, b));
            for pair in run.windows(2).filter(|pair| order(pair[0], pair[1]).is_eq()) {
                next[pair[0] as usize] = pair[1];
                is_first[pair[1] as usize] = false;
            }
        }
        let firsts: Vec<u32> = all.filter(|&i| is_first[i as usize]).collect();
        (if firsts.len() == rows.len() { Self::default() } else { Self(next) }, firsts)
    }

    /// `row` and the later rows equal to it, ascending.
    #[inline(always)]
    pub fn of(&self, row: u32) -> impl Iterator<Item = u32> + '_ {
        let next = |&row: &u32| self.0.get(row as usize).copied().filter(|&next| next != NONE);
        std::iter::successors(Some(row), next)
    }
}

fn hash<T: Copy + Into<f64>>(row: &[T]) -> u32 {
    let mix = |state: u64, bits: u64| {
        let product = u128::from(state ^ bits) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    };
    // Adding zero turns −0 into +0.
    let bits = |&value: &T| (value.into() + 0.0).to_bits();
    let ((fours, rest), mut states) = (row.as_chunks::<4>(), [1, 2, 3, 4]);
    for values in fours {
        (0..4).for_each(|lane| states[lane] = mix(states[lane], bits(&values[lane])));
    }
    (rest.iter().map(bits).chain(states).fold(5, mix) >> 32) as u32
}
