//! Short sorted lists of single-precision squared distances, each with a number that says whose.

use pulp::Simd;

/// A list's length is a multiple of this, which fills any vector.
pub(super) const STEP: usize = 8;

/// The bits of a squared distance above those of a tag. Read as a double, it keeps its order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub i64);

impl Key {
    pub const EMPTY: Self = Self((f32::INFINITY.to_bits() as i64) << 32);

    /// A square that rounding has put below zero counts as zero.
    #[inline(always)]
    pub fn tagged(squared: f32, tag: u32) -> Self {
        Self(i64::from((squared.to_bits() as i32).max(0)) << 32 | i64::from(tag))
    }

    #[inline(always)]
    pub fn tag(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn squared(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    /// Joins a sorted `list`, whose last key falls off unless this one is greater. Without a branch:
    /// each entry becomes the median of itself, the one before it and the new key.
    #[inline(always)]
    pub fn enter<S: Simd>(self, simd: S, list: &mut [Self]) {
        const LANES: [f64; STEP] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
        let (key, zero) = (simd.splat_f64s(f64::from_bits(self.0 as u64)), simd.splat_f64s(0.0));
        let (first, mut carried) = (simd.equal_f64s(S::as_simd_f64s(&LANES).0[0], zero), zero);
        for keys in list.as_chunks_mut::<STEP>().0 {
            let mut values = [0.0; STEP];
            for lane in 0..STEP {
                values[lane] = f64::from_bits(keys[lane].0 as u64);
            }
            for own in S::as_mut_simd_f64s(&mut values).0 {
                let turned = simd.rotate_right_f64s(*own, 1);
                let before = simd.select_f64s(first, carried, turned);
                (carried, *own) = (turned, simd.min_f64s(simd.max_f64s(before, key), *own));
            }
            for lane in 0..STEP {
                keys[lane] = Self(values[lane].to_bits() as i64);
            }
        }
    }
}
