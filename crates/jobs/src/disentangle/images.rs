//! Rows that are images.

use levelset_core::stats::correlation;
use levelset_core::{Error, Result, Setting, View};
use ndarray::{Array3, ArrayView1, s};

/// A shorter axis is more likely coordinates than pixels.
const MIN_SIDE: usize = 6;
const CHANNELS: [usize; 3] = [1, 3, 4];
/// How much more a pixel correlates with the one below it than with one half a line on.
const MIN_CONTRAST: f64 = 0.15;

/// How the numbers of a row make an image.
#[derive(Debug, Clone, Copy)]
pub(super) struct Image {
    /// Height, width and channels.
    sizes: [usize; 3],
    has_channels_first: bool,
}

impl Image {
    fn of_shape(shape: &[usize]) -> Option<Self> {
        let (sizes, has_channels_first) = match *shape {
            [height, width] => ([height, width, 1], false),
            [height, width, channels] if CHANNELS.contains(&channels) => {
                ([height, width, channels], false)
            }
            [channels, height, width] if CHANNELS.contains(&channels) => {
                ([height, width, channels], true)
            }
            _ => return None,
        };
        Some(Self { sizes, has_channels_first })
    }

    /// A square, if the columns of the flat rows `x` are alike as its pixels would be.
    fn square(x: View) -> Option<Self> {
        let (side, x) = (x.ncols().isqrt(), x.slice(s![..x.nrows().min(200), ..]));
        let likeness = |lag: usize| {
            let firsts = (0..x.ncols() - lag).step_by(x.ncols().div_ceil(1000));
            let each = Vec::from_iter(
                firsts
                    .map(|at| correlation(x.column(at), x.column(at + lag)))
                    .filter(|own| own.is_normal()),
            );
            each.iter().sum::<f64>() / each.len() as f64
        };
        let is_square = side >= MIN_SIDE
            && side * side == x.ncols()
            && likeness(side) > likeness(side / 2).max(0.0) + MIN_CONTRAST;
        Self::of_shape(&[side, side]).filter(|_| is_square)
    }

    /// The image of the shape that the user has `given`, or else of the `arrays` that the rows `x` come from, or else a square.
    pub(super) fn of(
        given: &[usize],
        arrays: &[(String, Vec<usize>)],
        x: View,
    ) -> Result<Option<Self>> {
        if !given.is_empty() {
            let fits = |_: &Self| {
                given.iter().try_fold(1_usize, |count, &size| count.checked_mul(size))
                    == Some(x.ncols())
            };
            let expected = format!(
                "a height and a width, with 1, 3 or 4 channels before or after, whose product is the {} columns",
                x.ncols()
            );
            let wrong = || Error::parameter(Setting::new("image"), format!("{given:?}"), expected);
            return Self::of_shape(given).filter(fits).ok_or_else(wrong).map(Some);
        }
        Ok(match arrays {
            [(_, shape)] if shape.len() > 1 => {
                Self::of_shape(shape).filter(|image| image.sizes[0].min(image.sizes[1]) >= MIN_SIDE)
            }
            _ => Self::square(x),
        })
    }

    /// The `row` as pixels, with black at the first of `range` and white at the second.
    pub(super) fn pixels(self, row: ArrayView1<f64>, [black, white]: [f64; 2]) -> Array3<f64> {
        let [height, width, channels] = self.sizes;
        Array3::from_shape_fn(self.sizes, |(y, x, channel)| {
            let at = if self.has_channels_first {
                (channel * height + y) * width + x
            } else {
                (y * width + x) * channels + channel
            };
            (row[at] - black) / (white - black)
        })
    }
}
