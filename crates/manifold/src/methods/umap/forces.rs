//! UMAP's gradient and the step along it, for a block of rows with one in each SIMD lane.

use pulp::Simd;

use super::{Umap, curve};

pub(super) const LANES: usize = 32;
/// One number for each row of a block.
pub(super) type Lanes = [f32; LANES];

/// No coordinate of one pair's gradient counts for more than this.
const CLIP: f32 = 4.0;
/// An edge pulls a row once from each of its ends.
const PULLS: f32 = 2.0;
/// What Adam keeps of its mean gradient and mean square, from one epoch to the next.
const MEMORY: [f32; 2] = [0.8, 0.95];

/// One coordinate of a block's rows, with the state of its descent.
#[derive(Clone, Default)]
pub(super) struct Coordinate {
    pub(super) at: Lanes,
    gradient: Lanes,
    mean: Lanes,
    square: Lanes,
}

impl Coordinate {
    pub(super) fn new(at: Lanes) -> Self {
        Self { at, ..Self::default() }
    }

    /// Takes Adam's step along the gradient gathered, and clears that.
    #[inline(always)]
    pub(super) fn advance(&mut self, step: f32) {
        let [first, second] = MEMORY;
        for lane in 0..LANES {
            let gradient = std::mem::take(&mut self.gradient[lane]);
            self.mean[lane] = first * self.mean[lane] + (1.0 - first) * gradient;
            self.square[lane] = second * self.square[lane] + (1.0 - second) * gradient * gradient;
            self.at[lane] += step * self.mean[lane] / (self.square[lane].sqrt() + 1e-7);
        }
    }
}

/// The step of each epoch: `rate` falling to 0, with Adam's correction for starting from rest.
pub(super) fn steps(rate: f32, epochs: usize) -> impl Iterator<Item = f32> {
    (0..epochs).scan([1.0_f32; 2], move |kept, epoch| {
        *kept = [kept[0] * MEMORY[0], kept[1] * MEMORY[1]];
        Some(rate * (1.0 - epoch as f32 / epochs as f32) * (1.0 - kept[1]).sqrt() / (1.0 - kept[0]))
    })
}

pub(super) struct Forces {
    power: Power,
    b: f32,
    repulsion: f32,
    pub(super) learning_rate: f32,
    pub(super) negative_sample_rate: f32,
}

impl Forces {
    pub(super) fn new(settings: &Umap) -> Self {
        let (a, b) = curve::fit(settings.min_dist, settings.spread);
        Self {
            power: Power::new(a, b),
            b: b as f32,
            repulsion: settings.repulsion_strength as f32,
            learning_rate: settings.learning_rate as f32,
            negative_sample_rate: settings.negative_sample_rate as f32,
        }
    }

    /// Adds the gradient of ln(likeness) to the `others`, which have an entry for each coordinate.
    #[inline(always)]
    pub(super) fn attract<S: Simd>(
        &self,
        simd: S,
        own: &mut [Coordinate],
        others: &[Lanes],
        weights: &Lanes,
    ) {
        let mut factors = squared_distances(simd, own, others);
        for square in S::as_mut_simd_f32s(&mut factors).0 {
            let unlike = self.power.of(simd, *square);
            let above = simd.mul_f32s(simd.splat_f32s(-2.0 * self.b), unlike);
            *square = simd.div_f32s(above, simd.mul_add_e_f32s(*square, unlike, *square));
        }
        add_gradient(simd, own, others, &factors, weights, PULLS);
    }

    /// As [`attract`](Self::attract), for ln(1 − likeness), whose pole at 0 is softened.
    #[inline(always)]
    pub(super) fn repel<S: Simd>(
        &self,
        simd: S,
        own: &mut [Coordinate],
        others: &[Lanes],
        weights: &Lanes,
        share: f32,
    ) {
        let mut factors = squared_distances(simd, own, others);
        let strength = simd.splat_f32s(2.0 * self.repulsion * self.b);
        for square in S::as_mut_simd_f32s(&mut factors).0 {
            let softened = simd.add_f32s(*square, simd.splat_f32s(0.001));
            let below = simd.mul_add_e_f32s(softened, self.power.of(simd, *square), softened);
            *square = simd.div_f32s(strength, below);
        }
        add_gradient(simd, own, others, &factors, weights, share);
    }
}

/// Kept within a range where no power or product of them leaves single precision.
#[inline(always)]
fn squared_distances<S: Simd>(simd: S, own: &[Coordinate], others: &[Lanes]) -> Lanes {
    let mut squares = [1e-12; LANES];
    for (own, others) in own.iter().zip(others) {
        let ends = S::as_simd_f32s(&own.at).0.iter().zip(S::as_simd_f32s(others).0);
        for (square, (&own, &other)) in S::as_mut_simd_f32s(&mut squares).0.iter_mut().zip(ends) {
            let apart = simd.sub_f32s(own, other);
            *square = simd.mul_add_e_f32s(apart, apart, *square);
        }
    }
    for square in S::as_mut_simd_f32s(&mut squares).0 {
        *square = simd.min_f32s(*square, simd.splat_f32s(1e8));
    }
    squares
}

#[inline(always)]
fn add_gradient<S: Simd>(
    simd: S,
    own: &mut [Coordinate],
    others: &[Lanes],
    factors: &Lanes,
    weights: &Lanes,
    share: f32,
) {
    let (factors, weights) = (S::as_simd_f32s(factors).0, S::as_simd_f32s(weights).0);
    for (own, others) in own.iter_mut().zip(others) {
        let (at, others) = (S::as_simd_f32s(&own.at).0, S::as_simd_f32s(others).0);
        for (part, sum) in S::as_mut_simd_f32s(&mut own.gradient).0.iter_mut().enumerate() {
            let gradient = simd.mul_f32s(factors[part], simd.sub_f32s(at[part], others[part]));
            let raised = simd.max_f32s(gradient, simd.splat_f32s(-CLIP));
            let weight = simd.mul_f32s(simd.splat_f32s(share), weights[part]);
            *sum = simd.mul_add_e_f32s(weight, simd.min_f32s(raised, simd.splat_f32s(CLIP)), *sum);
        }
    }
}

/// a·xᵇ to 0.3%, for a result that is a normal number. A float's bits, read as an integer, are its
/// logarithm but for a bump over each octave, which one cubic takes off and another puts back.
struct Power {
    b: f32,
    /// The cubic in the mantissa that gives b times the bump, and all the constant terms.
    bump: [f32; 4],
}

impl Power {
    /// A float of this size counts in steps of 2⁻¹⁵, so 8 whole bits and 15 more fill its mantissa.
    const HOLDER: f32 = 256.0;
    /// log₂ m − (m − 1) for m from 1 to 2.
    const BUMP: [f64; 4] = [-1.158_52, 2.050_17, -1.048_04, 0.156_39];
    /// 2^(m − 1) / m.
    const DIP: [f32; 4] = [1.754_65, -1.332_86, 0.677_00, -0.099_67];

    fn new(a: f64, b: f64) -> Self {
        let (mut bump, bias) = (Self::BUMP.map(|term| b * term), f64::from(Self::HOLDER) + 127.0);
        bump[0] += a.log2() + (1.0 - b) * bias;
        Self { b: b as f32, bump: bump.map(|term| term as f32) }
    }

    #[inline(always)]
    fn of<S: Simd>(&self, simd: S, x: S::f32s) -> S::f32s {
        let (shift, holder) = (simd.splat_u32s(8), simd.splat_u32s(Self::HOLDER.to_bits()));
        let bits = simd.wrapping_dyn_shr_u32s(simd.transmute_u32s_f32s(x), shift);
        let held = simd.transmute_f32s_u32s(simd.or_u32s(bits, holder));
        let held = simd.mul_add_e_f32s(simd.splat_f32s(self.b), held, cubic(simd, self.bump, x));
        let bits = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(held), shift);
        // The last bit of the holder's exponent has reached the sign.
        let rough = simd.abs_f32s(simd.transmute_f32s_u32s(bits));
        simd.mul_f32s(rough, cubic(simd, Self::DIP, rough))
    }
}

/// The cubic with these ascending `terms`, at the mantissa of `x`.
#[inline(always)]
fn cubic<S: Simd>(simd: S, terms: [f32; 4], x: S::f32s) -> S::f32s {
    let fraction = simd.and_f32s(x, simd.splat_f32s(f32::from_bits(0x007f_ffff)));
    let mantissa = simd.or_f32s(fraction, simd.splat_f32s(1.0));
    let mut sum = simd.splat_f32s(terms[3]);
    for power in [2, 1, 0] {
        sum = simd.mul_add_e_f32s(sum, mantissa, simd.splat_f32s(terms[power]));
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_power_is_within_its_stated_error() {
        for (a, b) in [(1.93, 0.79), (1.58, 0.895), (1e-6, 1.0), (0.115, 1.93), (4e10, 1.93)] {
            for x in (-2700..1800).map(|i| (i as f32 / 100.0).exp()) {
                let found = f64::from(Power::new(a, b).of(pulp::Scalar::new(), x));
                assert!((found / (a * f64::from(x).powf(b)) - 1.0).abs() < 3e-3, "{x} {a} {b}");
            }
        }
    }
}
