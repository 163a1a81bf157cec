//! The discrete Fourier transform, whose adjoint is the transform in the other direction.

use levelset_core::Result;
use rustfft::num_complex::Complex;
use rustfft::{FftDirection, FftPlannerScalar};

use super::element::Kind;
use super::run::Run;
use super::tensor::Tensor;

impl Run<'_> {
    /// Σ x[n]·exp(∓2πi·kn/N) along the last axis but one, with + if `inverse`. The last axis has the
    /// real and the imaginary part.
    pub fn fourier(&self, x: &Tensor, inverse: bool) -> Result<Tensor> {
        let length = x.shape[x.axis(-2)?];
        ensure!(length > 0 && x.shape.last() == Some(&2), "the shape {:?} is no signal", x.shape);
        self.reserve(&x.shape)?;
        let parts = x.to_f64()?;
        let mut values =
            Vec::from_iter(parts.as_chunks().0.iter().map(|&[re, im]| Complex::new(re, im)));
        let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
        if !values.is_empty() {
            FftPlannerScalar::new().plan_fft(length, direction).process(&mut values);
        }
        let y = Tensor::new(&x.shape, values.iter().flat_map(|z| [z.re, z.im]).collect())?;
        let y = self.cast(&y, x.kind().max(Kind::F32))?;
        Ok(self.link(y, x, move |run, g| run.fourier(g, !inverse)))
    }
}
