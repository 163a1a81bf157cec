//! Primitives that work element by element, with broadcasting.

use levelset_core::Result;
use levelset_core::simd::vectorised;

use super::element::{Element, Kind, Real};
use super::layout::{Layout, Lines, broadcast_shape};
use super::run::Run;
use super::tensor::Tensor;

/// Applies `f` to each element. No derivative flows through the result.
pub fn map<A: Element, B: Element>(run: &Run, x: &Tensor, f: impl Fn(A) -> B) -> Result<Tensor> {
    let (values, mut out) = (x.values::<A>()?, run.zeros::<B>(x.shape())?);
    vectorised(
        #[inline(always)]
        || {
            for (out, &value) in out.iter_mut().zip(values) {
                *out = f(value);
            }
        },
    );
    Tensor::new(x.shape(), out)
}

/// [`map`] for three tensors of one shape.
pub fn map3<T: Element>(
    run: &Run,
    [a, b, c]: [&Tensor; 3],
    f: impl Fn(T, T, T) -> T,
) -> Result<Tensor> {
    let mut out = run.zeros::<T>(a.shape())?;
    let (first, second, third) = (a.values::<T>()?, b.values::<T>()?, c.values::<T>()?);
    vectorised(
        #[inline(always)]
        || {
            for (((out, &a), &b), &c) in out.iter_mut().zip(first).zip(second).zip(third) {
                *out = f(a, b, c);
            }
        },
    );
    Tensor::new(a.shape(), out)
}

/// A function of one real variable, given by its value and by its slope at `x` with value `y`.
///
/// The `f64` variables in brackets take the tensor's type, which is `T`. A zero gradient stays
/// zero even where the slope is infinite, as in the branch that a `Where` leaves out.
macro_rules! curve {
    ($run:expr, $input:expr, [$($parameter:ident),*], |$x:ident| $value:expr,
     |$at:pat_param, $y:pat_param| $slope:expr) => {{
        use $crate::onnx::engine::{map, map3};
        let (run, input): (&$crate::onnx::engine::Run, &$crate::onnx::engine::Tensor) =
            ($run, $input);
        with_real!(input.kind(), {
            $(let $parameter = <T as $crate::onnx::engine::Element>::of($parameter);)*
            let output = map(run, input, #[inline(always)] move |$x: T| -> T { $value })?;
            let (x, y) = (input.clone(), output.clone());
            levelset_core::Result::Ok(run.link(output, input, move |run, gradient| {
                map3(run, [gradient, &x, &y], #[inline(always)] move |g: T, $at: T, $y: T| {
                    let slope: T = $slope;
                    if g == 0.0 { 0.0 } else { g * slope }
                })
            }))
        })
    }};
}

/// Compares two tensors of any types.
macro_rules! compare {
    ($run:expr, $a:expr, $b:expr, $method:ident) => {{
        let run: &$crate::onnx::engine::Run = $run;
        let (a, b) = run.unify($a, $b)?;
        with_any!(a.kind(), run.zip(&a, &b, |a: T, b: T| a.$method(&b)))
    }};
}

/// One of the four operations, without its derivative. Integers wrap.
macro_rules! arithmetic {
    ($run:expr, $a:expr, $b:expr, $operator:tt, $integer:ident) => {
        match $a.kind() {
            Kind::Int => $run.zip($a, $b, i64::$integer)?,
            kind => with_real!(kind, $run.zip($a, $b, |a: T, b: T| a $operator b)?),
        }
    };
}

impl Run<'_> {
    /// Applies `f` to each pair of elements. No derivative flows through the result.
    pub fn zip<A: Element, B: Element>(
        &self,
        a: &Tensor,
        b: &Tensor,
        f: impl Fn(A, A) -> B,
    ) -> Result<Tensor> {
        let shape = broadcast_shape(a.shape(), b.shape())?;
        let mut out = self.zeros::<B>(&shape)?;
        let layouts =
            [Layout::broadcast(a.shape(), &shape)?, Layout::broadcast(b.shape(), &shape)?];
        let lines = Lines::new(layouts.each_ref());
        let (a, b, length, steps) = (a.values::<A>()?, b.values::<A>()?, lines.length, lines.steps);
        vectorised(
            #[inline(always)]
            || {
                for (out, [i, j]) in out.chunks_exact_mut(length).zip(lines) {
                    if steps[1] == 0 {
                        let b = b[j];
                        for (out, &a) in out.iter_mut().zip(&a[i..i + length]) {
                            *out = f(a, b);
                        }
                    } else if steps[0] == 0 {
                        let a = a[i];
                        for (out, &b) in out.iter_mut().zip(&b[j..j + length]) {
                            *out = f(a, b);
                        }
                    } else {
                        let (a, b) = (&a[i..i + length], &b[j..j + length]);
                        for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                            *out = f(a, b);
                        }
                    }
                }
            },
        );
        Tensor::new(&shape, out)
    }

    pub fn cast(&self, x: &Tensor, kind: Kind) -> Result<Tensor> {
        fn from<A: Element>(run: &Run, x: &Tensor, kind: Kind) -> Result<Tensor> {
            with_any!(kind, map(run, x, |value: A| T::of(value.as_f64())))
        }
        let original = x.kind();
        if original == kind {
            return Ok(x.clone());
        }
        let y = with_any!(original, from::<T>(self, x, kind)?);
        Ok(self.link(y, x, move |run, gradient| run.cast(gradient, original)))
    }

    /// Both tensors in the wider of their types.
    pub fn unify(&self, a: &Tensor, b: &Tensor) -> Result<(Tensor, Tensor)> {
        let kind = a.kind().max(b.kind());
        Ok((self.cast(a, kind)?, self.cast(b, kind)?))
    }

    /// [`link`](Self::link) for an operand that was broadcast to the result's shape.
    pub fn link_broadcast(
        &self,
        result: Tensor,
        operand: &Tensor,
        pullback: impl Fn(&Run, &Tensor) -> Result<Tensor> + 'static,
    ) -> Tensor {
        let shape = operand.shape.clone();
        self.link(result, operand, move |run, g| run.sum_to(&pullback(run, g)?, &shape))
    }

    pub fn add(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (a, b) = self.unify(a, b)?;
        let y = arithmetic!(self, &a, &b, +, wrapping_add);
        let y = self.link_broadcast(y, &a, |_, g| Ok(g.clone()));
        Ok(self.link_broadcast(y, &b, |_, g| Ok(g.clone())))
    }

    pub fn sub(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (a, b) = self.unify(a, b)?;
        let y = arithmetic!(self, &a, &b, -, wrapping_sub);
        let y = self.link_broadcast(y, &a, |_, g| Ok(g.clone()));
        Ok(self.link_broadcast(y, &b, |run, g| run.scale(g, -1.0)))
    }

    pub fn mul(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (a, b) = self.unify(a, b)?;
        let (y, factor) = (arithmetic!(self, &a, &b, *, wrapping_mul), b.clone());
        let y = self.link_broadcast(y, &a, move |run, g| run.mul(g, &factor));
        Ok(self.link_broadcast(y, &b, move |run, g| run.mul(g, &a)))
    }

    pub fn div(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (a, b) = self.unify(a, b)?;
        ensure!(b.is_real() || !b.values::<i64>()?.contains(&0), "an integer is divided by zero");
        let y = arithmetic!(self, &a, &b, /, wrapping_div);
        let (quotient, divisor) = (y.clone(), b.clone());
        let y = self.link_broadcast(y, &a, move |run, g| run.div(g, &divisor));
        Ok(self.link_broadcast(y, &b.clone(), move |run, g| {
            run.scale(&run.div(&run.mul(g, &quotient)?, &b)?, -1.0)
        }))
    }

    pub fn scale(&self, x: &Tensor, factor: f64) -> Result<Tensor> {
        if factor == 1.0 { Ok(x.clone()) } else { self.mul(x, &x.like(factor)) }
    }

    pub fn shift(&self, x: &Tensor, term: f64) -> Result<Tensor> {
        self.add(x, &x.like(term))
    }

    /// `a` where `condition` holds, and `b` elsewhere.
    pub fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let shape = broadcast_shape(&broadcast_shape(a.shape(), b.shape())?, condition.shape())?;
        let (a, b) = self.unify(a, b)?;
        let (a, b) = (self.expand(&a, &shape)?, self.expand(&b, &shape)?);
        let mask = self.expand(condition, &shape)?;
        self.reserve(&shape)?;
        let y = with_any!(a.kind(), {
            let choices = a.values::<T>()?.iter().zip(b.values::<T>()?).zip(mask.values::<bool>()?);
            Tensor::new(&shape, choices.map(|((&a, &b), &is)| if is { a } else { b }).collect())?
        });
        let same = mask.clone();
        let y = self.link(y, &a, move |run, g| run.select(&same, g, &g.like(0.0)));
        Ok(self.link(y, &b, move |run, g| run.select(&mask, &g.like(0.0), g)))
    }

    /// The larger of each pair. A tie or a NaN gives `a`.
    pub fn max(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.select(&compare!(self, a, b, lt)?, b, a)
    }

    /// The smaller of each pair. A tie or a NaN gives `a`.
    pub fn min(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.select(&compare!(self, a, b, gt)?, b, a)
    }

    pub fn abs(&self, x: &Tensor) -> Result<Tensor> {
        if !x.is_real() {
            return map(self, x, i64::wrapping_abs);
        }
        curve!(self, x, [], |x| x.abs(), |x, _| if x == 0.0 { 0.0 } else { x.signum() })
    }

    pub fn sqrt(&self, x: &Tensor) -> Result<Tensor> {
        curve!(self, x, [], |x| x.sqrt(), |_, y| 0.5 / y)
    }

    pub fn exp(&self, x: &Tensor) -> Result<Tensor> {
        curve!(self, x, [], |x| x.exponential(), |_, y| y)
    }

    pub fn ln(&self, x: &Tensor) -> Result<Tensor> {
        curve!(self, x, [], |x| x.ln(), |x, _| x.recip())
    }

    pub fn tanh(&self, x: &Tensor) -> Result<Tensor> {
        curve!(self, x, [], |x| x.hyperbolic_tangent(), |_, y| 1.0 - y * y)
    }

    pub fn logistic(&self, x: &Tensor) -> Result<Tensor> {
        curve!(self, x, [], |x| x.logistic(), |_, y| y * (1.0 - y))
    }

    pub fn power(&self, x: &Tensor, p: f64) -> Result<Tensor> {
        match p {
            0.0 => self.expand(&x.like(1.0), x.shape()),
            1.0 => Ok(x.clone()),
            2.0 => curve!(self, x, [], |x| x * x, |x, _| 2.0 * x),
            3.0 => curve!(self, x, [], |x| x * x * x, |x, _| 3.0 * x * x),
            _ => curve!(self, x, [p], |x| x.powf(p), |x, _| p * x.powf(p - 1.0)),
        }
    }
}
