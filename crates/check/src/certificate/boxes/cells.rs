//! The points in nested cells, so that a node of the search can treat many of them at once.

use std::ops::Range;

/// A sum with the rounding errors of its additions, by Knuth's exact two-sum.
#[derive(Clone, Copy)]
struct Sum(f64, f64);

impl Sum {
    #[inline(always)]
    fn add(&mut self, term: f64) {
        let sum = self.0 + term;
        let added = sum - self.0;
        *self = Self(sum, self.1 + ((self.0 - (sum - added)) + (term - added)));
    }

    fn value(self) -> f64 {
        self.0 + self.1
    }
}

/// The number, the sum and the sum of squares of some points.
#[derive(Clone, Copy)]
pub(super) struct Totals<const D: usize> {
    pub(super) count: f64,
    sums: [Sum; D],
    squares: Sum,
}

impl<const D: usize> Totals<D> {
    pub(super) const EMPTY: Self =
        Self { count: 0.0, sums: [Sum(0.0, 0.0); D], squares: Sum(0.0, 0.0) };

    #[inline(always)]
    pub(super) fn add(&mut self, x: &[f64; D]) {
        self.count += 1.0;
        self.sums.iter_mut().zip(x).for_each(|(sum, &x)| sum.add(x));
        self.squares.add(x.iter().map(|x| x * x).sum());
    }

    #[inline(always)]
    pub(super) fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        let sums = self.sums.iter_mut().chain([&mut self.squares]);
        for (sum, other) in sums.zip(other.sums.iter().chain([&other.squares])) {
            sum.add(other.0);
            sum.1 += other.1;
        }
    }

    pub(super) fn squares(&self) -> f64 {
        self.squares.value()
    }

    pub(super) fn mean(&self) -> [f64; D] {
        self.sums.map(|sum| sum.value() / self.count.max(1.0))
    }

    /// The sum of squares about the mean.
    pub(super) fn scatter(&self) -> f64 {
        self.squares() - self.count * self.mean().iter().map(|x| x * x).sum::<f64>()
    }
}

/// A box with its sides along the axes.
#[derive(Clone, Copy)]
pub(super) struct Extent<const D: usize> {
    pub(super) low: [f64; D],
    pub(super) high: [f64; D],
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl<const D: usize> Extent<D> {
    pub(super) fn point(x: [f64; D]) -> Self {
        Self { low: x, high: x }
    }

    /// The coordinate of its widest side, and that side's length.
    pub(super) fn widest(&self) -> (usize, f64) {
        let sides = (0..D).map(|j| (j, self.high[j] - self.low[j]));
        sides.fold((0, 0.0), |widest, side| if side.1 > widest.1 { side } else { widest })
    }

    /// How far the `other` reaches below this box, and above it, in each coordinate.
    #[inline(always)]
    pub(super) fn exceeded_by(&self, other: &Self) -> [[f64; D]; 2] {
        [
            std::array::from_fn(|j| larger(self.low[j] - other.low[j], 0.0)),
            std::array::from_fn(|j| larger(other.high[j] - self.high[j], 0.0)),
        ]
    }

    /// The least and the greatest squared distance between a point of each box.
    #[inline(always)]
    pub(super) fn reach(&self, other: &Self) -> [f64; 2] {
        (0..D).fold([0.0; 2], |[near, far], j| {
            let (below, above) = (self.low[j] - other.high[j], other.low[j] - self.high[j]);
            let (least, most) = (larger(larger(below, above), 0.0), larger(-below, -above));
            [near + least * least, far + most * most]
        })
    }
}

/// Some of the points, which are consecutive in [`Cells::points`].
pub(super) struct Cell<const D: usize> {
    pub(super) extent: Extent<D>,
    pub(super) width: f64,
    pub(super) totals: Totals<D>,
    /// The cluster of all its points, as the present node or an ancestor decided it. `None` if that split the cell.
    pub(super) label: Option<u8>,
    places: Range<usize>,
    /// The first of its two halves, once they exist.
    halves: Option<u32>,
}

/// A tree of cells, which grows where the search looks. Cell 0 holds all the points.
pub(super) struct Cells<const D: usize> {
    /// Each with its row.
    points: Vec<([f64; D], u32)>,
    pub(super) all: Vec<Cell<D>>,
}

impl<const D: usize> Cells<D> {
    pub(super) fn new(points: Vec<[f64; D]>) -> Self {
        let mut cells = Self { points: points.into_iter().zip(0..).collect(), all: Vec::new() };
        cells.push(0..cells.points.len());
        cells
    }

    fn push(&mut self, places: Range<usize>) {
        let (mut extent, mut totals) = (Extent::point(self.points[places.start].0), Totals::EMPTY);
        for (x, _) in &self.points[places.clone()] {
            extent.low = std::array::from_fn(|j| extent.low[j].min(x[j]));
            extent.high = std::array::from_fn(|j| extent.high[j].max(x[j]));
            totals.add(x);
        }
        self.all.push(Cell {
            extent,
            width: extent.widest().1,
            totals,
            label: None,
            places,
            halves: None,
        });
    }

    /// The two halves of a `cell` of several points, across its widest side.
    pub(super) fn split(&mut self, cell: u32) -> [u32; 2] {
        let (next, own) = (self.all.len() as u32, &mut self.all[cell as usize]);
        own.label = None;
        let first = *own.halves.get_or_insert(next);
        if first == next {
            let (places, j) = (own.places.clone(), own.extent.widest().0);
            let order = |a: &([f64; D], u32), b: &([f64; D], u32)| {
                a.0[j].total_cmp(&b.0[j]).then(a.1.cmp(&b.1))
            };
            self.points[places.clone()].select_nth_unstable_by(places.len() / 2, order);
            let middle = places.start + places.len() / 2;
            self.push(places.start..middle);
            self.push(middle..places.end);
        }
        [first, first + 1]
    }

    /// The label of each row, once every cell is decided or split.
    pub(super) fn labels(&self) -> Vec<u8> {
        let (mut labels, mut stack) = (vec![0; self.points.len()], vec![0]);
        while let Some(cell) = stack.pop() {
            let Cell { label, places, halves, .. } = &self.all[cell as usize];
            match label {
                Some(label) => self.points[places.clone()]
                    .iter()
                    .for_each(|own| labels[own.1 as usize] = *label),
                None => stack.extend(halves.iter().flat_map(|&first| [first, first + 1])),
            }
        }
        labels
    }
}
