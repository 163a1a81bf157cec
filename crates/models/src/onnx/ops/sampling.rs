//! Reading an image at given places, which run from −1 to 1 along each axis.

use levelset_core::Result;

use super::Operator::{self, One};
use super::{Call, unknown};
use crate::onnx::engine::{Kind, Run, Tensor, map, sizes};

/// Each further axis multiplies the taps by up to 4.
const MAX_AXES: usize = 4;

pub fn find(name: &str) -> Option<Operator> {
    Some(One(match name {
        "AffineGrid" => affine_grid,
        "GridSample" => grid_sample,
        _ => return None,
    }))
}

/// The pixels between −1 and 0 on an axis of `size`.
fn half_width(c: &Call, size: usize) -> f64 {
    (size as f64 - f64::from(c.node.flag("align_corners", false))) / 2.0
}

fn affine_grid(c: &Call) -> Result<Tensor> {
    let shape = sizes(c.input(1)?.values()?)?;
    let image = shape.get(2..).unwrap_or_default();
    let (count, width) = (c.run.reserve(image)?, image.len() + 1);
    let mut points = Vec::with_capacity(c.run.reserve(&[count, width])?);
    for mut pixel in 0..count {
        // A place lists the axes from the last to the first.
        for &size in image.iter().rev() {
            let from_middle = (pixel % size) as f64 - (size as f64 - 1.0) / 2.0;
            points.push(if size > 1 { from_middle / half_width(c, size) } else { 0.0 });
            pixel /= size;
        }
        points.push(1.0);
    }
    let points = c.run.cast(&Tensor::new(&[count, width], points)?, c.x()?.kind())?;
    c.run
        .product(&points, false, c.x()?, true)?
        .reshape(&[&[c.x()?.shape()[0]], image, &[image.len()]].concat())
}

/// One of the pixels that each place reads along an axis, and its weight. Outside the image there may be none.
struct Tap {
    pixels: Vec<Option<usize>>,
    weight: Tensor,
}

/// Keys' cubic kernel with a = −¾, at distances up to 2.
fn cubic(run: &Run, distance: &Tensor) -> Result<Tensor> {
    curve!(
        run,
        distance,
        [],
        |d| if d <= 1.0 {
            (1.25 * d - 2.25) * d * d + 1.0
        } else {
            ((-0.75 * d + 3.75) * d - 6.0) * d + 3.0
        },
        |d, _| if d <= 1.0 { (3.75 * d - 4.5) * d } else { (-2.25 * d + 7.5) * d - 6.0 }
    )
}

/// The taps of the `places` along an axis of `size`.
fn taps(c: &Call, places: &Tensor, size: usize) -> Result<Vec<Tap>> {
    let (run, last) = (c.run, size as i64 - 1);
    let at = run.shift(&run.scale(places, half_width(c, size))?, last as f64 / 2.0)?;
    let mode = c.node.text("mode", "linear")?;
    let rounding = if mode == "nearest" { f64::round_ties_even } else { f64::floor };
    let whole = map(run, &run.cast(&at, Kind::F64)?, rounding)?;
    let past = run.sub(&at, &run.cast(&whole, at.kind())?)?;
    let short = |of: f64| run.sub(&past.like(of), &past);
    let weights = match mode {
        "nearest" => vec![(0, past.like(1.0))],
        "linear" | "bilinear" => vec![(0, short(1.0)?), (1, past.clone())],
        "cubic" | "bicubic" => {
            let distances = [run.shift(&past, 1.0)?, past.clone(), short(1.0)?, short(2.0)?];
            (-1..)
                .zip(distances)
                .map(|(step, far)| Ok((step, cubic(run, &far)?)))
                .collect::<Result<_>>()?
        }
        other => return Err(unknown("mode", other)),
    };
    // A mirror at the middle of the outer pixel does not repeat it, and one at its edge does.
    let repeat = i64::from(!c.node.flag("align_corners", false));
    let period = (2 * (last + repeat)).max(1);
    let source: &dyn Fn(i64) -> Option<i64> = match c.node.text("padding_mode", "zeros")? {
        "zeros" => &|pixel| (0..=last).contains(&pixel).then_some(pixel),
        "border" => &|pixel| Some(pixel.clamp(0, last)),
        "reflection" => {
            &|pixel| Some(pixel.rem_euclid(period)).map(|own| own.min(period - repeat - own))
        }
        other => return Err(unknown("padding_mode", other)),
    };
    let whole = whole.values::<f64>()?;
    let tap = |(step, weight): (i64, Tensor)| {
        let pixel = |&whole: &f64| Some(source((whole as i64).saturating_add(step))? as usize);
        Tap { pixels: whole.iter().map(pixel).collect(), weight }
    };
    Ok(weights.into_iter().map(tap).collect())
}

fn grid_sample(c: &Call) -> Result<Tensor> {
    let (run, x, grid) = (c.run, c.x()?, c.input(1)?);
    let ([rows, channels, pixels], image) = (x.around(x.axis(1)?), &x.shape()[2..]);
    let fits = (1..=MAX_AXES).contains(&image.len())
        && x.count() > 0
        && grid.rank() == x.rank()
        && grid.shape()[0] == rows;
    ensure!(fits, "a grid of shape {:?} does not fit the shape {:?}", grid.shape(), x.shape());
    let sampled = &grid.shape()[1..=image.len()];
    let per_row: usize = sampled.iter().product();
    let places =
        run.cast(grid, x.kind().max(grid.kind()))?.reshape(&[rows * per_row, image.len()])?;

    // Each corner of the cell around a place is one tap of every axis. Its pixels count through all rows.
    let mut corners = vec![Tap {
        pixels: (0..rows * per_row).map(|at| Some(at / per_row)).collect(),
        weight: places.like(1.0),
    }];
    for (axis, &size) in image.iter().enumerate() {
        let column = image.len() - 1 - axis;
        let own = taps(c, &run.narrow(&places, 1, column..column + 1)?, size)?;
        let joined = |(corner, tap): (&Tap, &Tap)| {
            let pixels = corner
                .pixels
                .iter()
                .zip(&tap.pixels)
                .map(|(outer, own)| Some((*outer)? * size + (*own)?));
            Ok(Tap { weight: run.mul(&corner.weight, &tap.weight)?, pixels: pixels.collect() })
        };
        corners = corners
            .iter()
            .flat_map(|corner| own.iter().map(move |tap| (corner, tap)))
            .map(joined)
            .collect::<Result<_>>()?;
    }
    let by_pixel = run
        .transpose(&x.reshape(&[rows, channels, pixels])?, &[0, 2, 1])?
        .reshape(&[rows * pixels, channels])?;
    let and_blank = run.concat(&[by_pixel, run.expand(&x.like(0.0), &[1, channels])?], 0)?;
    let mut sum = places.like(0.0);
    for Tap { pixels: own, weight } in corners {
        let read = run.take(
            &and_blank,
            0,
            own.into_iter().map(|pixel| pixel.unwrap_or(rows * pixels)).collect(),
        )?;
        sum = run.add(&sum, &run.mul(&read, &weight)?)?;
    }
    let y = run.transpose(&sum.reshape(&[rows, per_row, channels])?, &[0, 2, 1])?;
    run.cast(&y, x.kind())?.reshape(&[&[rows, channels], sampled].concat())
}
