//! Strided ways of walking through a tensor's values.

use levelset_core::Result;

/// The element at index `i` of `shape` is the value at `offset + i·strides`.
#[derive(Clone)]
pub struct Layout {
    pub offset: isize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Layout {
    pub fn row_major(shape: &[usize]) -> Self {
        let mut strides = vec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis] as isize;
        }
        Self { offset: 0, shape: shape.to_vec(), strides }
    }

    /// Reads a tensor of shape `from` as if it were repeated to fill `to`.
    pub fn broadcast(from: &[usize], to: &[usize]) -> Result<Self> {
        let fits = from.len() <= to.len()
            && from.iter().rev().zip(to.iter().rev()).all(|(&a, &b)| a == b || a == 1);
        ensure!(fits, "the shape {from:?} does not broadcast to {to:?}");
        let mut strides = vec![0; to.len() - from.len()];
        let own = Self::row_major(from).strides.into_iter().zip(from);
        strides.extend(own.map(|(stride, &size)| if size == 1 { 0 } else { stride }));
        Ok(Self { offset: 0, shape: to.to_vec(), strides })
    }

    /// Where each element is, in row-major order.
    pub fn positions(&self) -> impl Iterator<Item = usize> + use<> {
        let lines = Lines::new([self]);
        let (length, [step]) = (lines.length, lines.steps);
        lines.flat_map(move |[at]| (0..length).map(move |i| stepped(at, i, step)))
    }
}

#[inline(always)]
pub fn stepped(start: usize, count: usize, step: isize) -> usize {
    start.wrapping_add_signed(count as isize * step)
}

pub fn broadcast_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        }
        ensure!(other == *size || other == 1, "the shapes {a:?} and {b:?} do not broadcast");
    }
    Ok(shape)
}

/// Walks `N` layouts of one shape together, and yields where each line starts in each.
///
/// Axes are merged where all layouts allow it, so that lines are as long as they can be.
pub struct Lines<const N: usize> {
    /// Elements in a line, at least 1.
    pub length: usize,
    /// Each layout's stride along a line.
    pub steps: [isize; N],
    /// Index, size and strides of the other axes, innermost first.
    outer: Vec<(usize, usize, [isize; N])>,
    starts: [isize; N],
    left: usize,
}

impl<const N: usize> Lines<N> {
    pub fn new(layouts: [&Layout; N]) -> Self {
        let shape = &layouts[0].shape;
        let mut outer: Vec<(usize, usize, [isize; N])> = Vec::new();
        for (axis, &size) in shape.iter().enumerate().rev().filter(|&(_, &size)| size > 1) {
            let strides = layouts.map(|layout| layout.strides[axis]);
            match outer.last_mut() {
                Some((_, inner, steps)) if steps.map(|s| s * *inner as isize) == strides => {
                    *inner *= size;
                }
                _ => outer.push((0, size, strides)),
            }
        }
        let (_, length, steps) = if outer.is_empty() { (0, 1, [1; N]) } else { outer.remove(0) };
        let left = shape.iter().product::<usize>() / length;
        Self { length, steps, outer, starts: layouts.map(|layout| layout.offset), left }
    }
}

impl<const N: usize> Iterator for Lines<N> {
    type Item = [usize; N];

    #[inline(always)]
    fn next(&mut self) -> Option<[usize; N]> {
        self.left = self.left.checked_sub(1)?;
        let starts = self.starts.map(|start| start as usize);
        for (index, size, strides) in &mut self.outer {
            let moved = if *index + 1 < *size { 1 } else { -(*index as isize) };
            *index = index.wrapping_add_signed(moved);
            for (start, stride) in self.starts.iter_mut().zip(strides) {
                *start += moved * *stride;
            }
            if moved == 1 {
                break;
            }
        }
        Some(starts)
    }
}
