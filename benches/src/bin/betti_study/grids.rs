//! Regular grids, whose tied distances no random sample has.

pub struct Grid {
    pub name: &'static str,
    pub betti_1: usize,
    /// Where the point in this column and row of a grid with this side lies, unless it is left out.
    place: fn(f64, f64, f64) -> Option<[f64; 2]>,
}

impl Grid {
    pub fn points(&self, side: u32) -> Vec<[f64; 2]> {
        let cells = (0..side).flat_map(|row| (0..side).map(move |column| (column, row)));
        cells.filter_map(|(x, y)| (self.place)(x.into(), y.into(), side.into())).collect()
    }
}

pub const GRIDS: [Grid; 5] = [
    Grid { name: "Square grid", betti_1: 0, place: |x, y, _| Some([x, y]) },
    Grid {
        name: "Oblong grid, half as high",
        betti_1: 0,
        place: |x, y, side| (2.0 * y < side).then_some([x, y]),
    },
    Grid { name: "Oblong grid, cells of 2 × 1", betti_1: 0, place: |x, y, _| Some([2.0 * x, y]) },
    Grid {
        name: "Hexagonal grid",
        betti_1: 0,
        place: |x, y, _| Some([x + y % 2.0 / 2.0, y * 0.75_f64.sqrt()]),
    },
    Grid {
        name: "Square grid, hole of 0.6 sides",
        betti_1: 1,
        place: |x, y, side| {
            let middle = (side - 1.0) / 2.0;
            ((x - middle).hypot(y - middle) > 0.3 * side).then_some([x, y])
        },
    },
];
