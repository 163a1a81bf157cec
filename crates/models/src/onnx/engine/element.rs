//! The types that tensors hold, and dispatch on them.

use levelset_core::{Backend, Result};
use ndarray::{ArrayView2, ArrayViewMut2, NdFloat};

/// An element type, from narrowest to widest. All integers are `i64`, and 16-bit floats are `f32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Int,
    F32,
    F64,
}

pub enum Data {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

pub trait Element: Copy + Default + PartialOrd + 'static {
    fn wrap(values: Vec<Self>) -> Data;
    fn peek(data: &Data) -> Option<&[Self]>;
    fn of(value: f64) -> Self;
    fn as_f64(self) -> f64;
}

macro_rules! element {
    ($type:ty, $variant:ident, $of:expr, $as_f64:expr) => {
        impl Element for $type {
            fn wrap(values: Vec<Self>) -> Data {
                Data::$variant(values)
            }
            fn peek(data: &Data) -> Option<&[Self]> {
                if let Data::$variant(values) = data { Some(values) } else { None }
            }
            #[inline(always)]
            fn of(value: f64) -> Self {
                $of(value)
            }
            #[inline(always)]
            fn as_f64(self) -> f64 {
                $as_f64(self)
            }
        }
    };
}

element!(bool, Bool, |value| value != 0.0, f64::from);
element!(i64, Int, |value| value as i64, |value| value as f64);
element!(f32, F32, |value| value as f32, f64::from);
element!(f64, F64, f64::from, f64::from);

/// Evaluates `$body` with `T` as the type of `$kind`, which must be floating-point.
macro_rules! with_real {
    ($kind:expr, $body:expr) => {
        match $kind {
            $crate::onnx::engine::Kind::F32 => with_type!(f32, $body),
            $crate::onnx::engine::Kind::F64 => with_type!(f64, $body),
            other => {
                return Err(fault!("floating-point values are needed, but these are {other:?}"))
            }
        }
    };
}

/// Evaluates `$body` with `T` as the type of `$kind`.
macro_rules! with_any {
    ($kind:expr, $body:expr) => {
        match $kind {
            $crate::onnx::engine::Kind::Bool => with_type!(bool, $body),
            $crate::onnx::engine::Kind::Int => with_type!(i64, $body),
            $crate::onnx::engine::Kind::F32 => with_type!(f32, $body),
            $crate::onnx::engine::Kind::F64 => with_type!(f64, $body),
        }
    };
}

macro_rules! with_type {
    ($type:ty, $body:expr) => {{
        type T = $type;
        $body
    }};
}

pub trait Real: Element + NdFloat {
    /// `c ← a·b + beta·c`.
    fn gemm(
        backend: &dyn Backend,
        a: ArrayView2<Self>,
        b: ArrayView2<Self>,
        beta: Self,
        c: ArrayViewMut2<Self>,
    ) -> Result<()>;

    /// `exp`, which in single precision has no calls, so that loops over it vectorise.
    fn exponential(self) -> Self;

    /// `tanh`, likewise.
    fn hyperbolic_tangent(self) -> Self;

    /// `erf`, likewise.
    fn error_function(self) -> Self;

    #[inline(always)]
    fn logistic(self) -> Self {
        (Self::one() + (-self).exponential()).recip()
    }

    fn softplus(self) -> Self {
        self.max(Self::zero()) + (-self.abs()).exponential().ln_1p()
    }
}

impl Real for f64 {
    fn gemm(
        backend: &dyn Backend,
        a: ArrayView2<Self>,
        b: ArrayView2<Self>,
        beta: Self,
        c: ArrayViewMut2<Self>,
    ) -> Result<()> {
        backend.gemm(1.0, a, b, beta, c)
    }

    fn exponential(self) -> Self {
        self.exp()
    }

    fn hyperbolic_tangent(self) -> Self {
        self.tanh()
    }

    fn error_function(self) -> Self {
        libm::erf(self)
    }
}

/// Splits `x` into `n·ln 2 + r` with `|r| ≤ ln 2 / 2`, and returns `n` and `exp(r) − 1`.
#[inline(always)]
fn reduced_exp_m1(x: f32) -> (i32, f32) {
    // Adding 1.5·2²³ rounds to an integer and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The high part of ln 2 has so few bits that its product with n is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = x - n * LN_2_HIGH - n * LN_2_LOW;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let exponent = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    (exponent, r + r * r * (0.5 + r * (1.0 / 6.0 + r * tail)))
}

/// The highest power comes first.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

impl Real for f32 {
    fn gemm(
        backend: &dyn Backend,
        a: ArrayView2<Self>,
        b: ArrayView2<Self>,
        beta: Self,
        c: ArrayViewMut2<Self>,
    ) -> Result<()> {
        backend.gemm_f32(1.0, a, b, beta, c)
    }

    #[inline(always)]
    fn exponential(self) -> Self {
        let (n, rest) = reduced_exp_m1(self.clamp(-105.0, 89.0));
        // With two factors, the result overflows and underflows where it should.
        (1.0 + rest) * power_of_two(n >> 1) * power_of_two(n - (n >> 1))
    }

    #[inline(always)]
    fn hyperbolic_tangent(self) -> Self {
        let (n, rest) = reduced_exp_m1(2.0 * self.clamp(-10.0, 10.0));
        let scale = power_of_two(n);
        let exp_m1 = scale * rest + (scale - 1.0);
        exp_m1 / (exp_m1 + 2.0)
    }

    /// The power series near zero, and elsewhere formula 7.1.26 of Abramowitz and Stegun, which is
    /// within 1.5e-7.
    #[inline(always)]
    fn error_function(self) -> Self {
        const SERIES: [f32; 6] = [-1.0 / 1320.0, 1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0];
        const TAIL: [f32; 5] = [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6];
        let (square, t) = (self * self, (1.0 + 0.327_591_1 * self.abs()).recip());
        let near = std::f32::consts::FRAC_2_SQRT_PI * self * polynomial(SERIES, square);
        let far = 1.0 - t * polynomial(TAIL, t) * (-square).exponential();
        if square < 0.25 { near } else { far.copysign(self) }
    }
}
