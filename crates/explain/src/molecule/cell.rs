//! The periodic box of one frame.

use levelset_core::small::{cholesky, cholesky_solve};
use levelset_core::{Error, Result, Row, Trajectory, message};
use serde::{Deserialize, Serialize};

use super::geometry::{Point, dot, length, sum};

/// Which periodic image of an atom is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Images {
    /// The one in the box as it is given, which in a tilted box may not be the nearest. Stored features that
    /// name no rule were made so.
    #[default]
    InBox,
    Nearest,
}

/// A direction that is not periodic has zero vectors in both bases.
#[derive(Debug, Default)]
pub(super) struct Cell {
    sides: [Point; 3],
    duals: [Point; 3],
    images: Images,
}

/// The 27 sums of −1, 0 or 1 times each side.
fn shifts(sides: [Point; 3]) -> impl Iterator<Item = Point> {
    (0..27).map(move |code| {
        let times = [code / 9, code / 3 % 3, code % 3].map(|digit| f64::from(digit - 1));
        (0..3).fold([0.0; 3], |shift, side| sum(shift, times[side], sides[side]))
    })
}

/// Sides of the same lattice that no sum of the others shortens (Minkowski's reduction). The nearest image is then
/// at most one side from the one in the box.
fn untilted(mut sides: [Point; 3]) -> [Point; 3] {
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for own in 0..3 {
            let (side, others) = (sides[own], [1, 2].map(|next| sides[(own + next) % 3]));
            // A side that is not periodic gives NaN here, which is never shorter.
            let along = others
                .map(|other| sum(side, -(dot(side, other) / dot(other, other)).round(), other));
            let across =
                shifts([others[0], others[1], [0.0; 3]]).map(|shift| sum(side, 1.0, shift));
            for shorter in along.into_iter().chain(across) {
                if length(shorter) < (1.0 - 1e-9) * length(sides[own]) {
                    (sides[own], has_changed) = (shorter, true);
                }
            }
        }
    }
    sides
}

impl Cell {
    /// The sides of a frame's box, if it has one.
    pub(super) fn sides(trajectory: &Trajectory, frame: usize) -> Option<[Point; 3]> {
        let cells = trajectory.cells.as_ref()?;
        Some([0, 3, 6].map(|first| [0, 1, 2].map(|axis| cells[[frame, first + axis]])))
    }

    pub(super) fn of(trajectory: &Trajectory, frame: usize, images: Images) -> Result<Self> {
        let Some(sides) = Self::sides(trajectory, frame) else { return Ok(Self::default()) };
        Self::new(sides, images).ok_or_else(|| {
            Error::input(message![
                "the box of frame ",
                Row(frame),
                " is flat; correct its vectors, or remove them"
            ])
        })
    }

    /// `None` if the box is flat.
    pub(super) fn new(sides: [Point; 3], images: Images) -> Option<Self> {
        let given = Self::with_sides(sides, images)?;
        let is_upright = (0..3).all(|side| dot(sides[side], sides[(side + 1) % 3]) == 0.0);
        if images == Images::InBox || is_upright {
            Some(given)
        } else {
            Self::with_sides(untilted(sides), images)
        }
    }

    fn with_sides(sides: [Point; 3], images: Images) -> Option<Self> {
        let mut gram: [f64; 9] = std::array::from_fn(|at| dot(sides[at / 3], sides[at % 3]));
        [0, 4, 8].into_iter().for_each(|at| gram[at] += f64::from(gram[at] == 0.0));
        if !cholesky(&mut gram, 3) {
            return None;
        }
        let columns = [0, 1, 2].map(|axis| {
            let mut column = sides.map(|side| side[axis]);
            cholesky_solve(&gram, &mut column);
            column
        });
        Some(Self {
            sides,
            duals: [0, 1, 2].map(|side| columns.map(|column| column[side])),
            images,
        })
    }

    /// The image of `step` in the box about the origin.
    pub(super) fn in_box(&self, step: Point) -> Point {
        (0..3).fold(step, |out, side| {
            sum(out, -dot(self.duals[side], step).round(), self.sides[side])
        })
    }

    /// The image of `step` that the cell's rule takes.
    pub(super) fn reduced(&self, step: Point) -> Point {
        let in_box = self.in_box(step);
        // Within half of the box's thickness, which is 1 over a dual's length, no other image is nearer.
        let is_nearest =
            self.duals.iter().all(|&dual| 4.0 * dot(in_box, in_box) * dot(dual, dual) <= 1.0);
        if is_nearest || self.images == Images::InBox {
            return in_box;
        }
        let others = shifts(self.sides).map(|shift| sum(in_box, 1.0, shift));
        others.fold(in_box, |best, other| if length(other) < length(best) { other } else { best })
    }

    /// The other images of a `point` in the box that lie within `margin` of the box.
    pub(super) fn images(&self, point: Point, margin: f64) -> Vec<Point> {
        let mut images = vec![point];
        for (&side, &dual) in self.sides.iter().zip(&self.duals) {
            let share = dot(dual, point);
            if length(side) > 0.0 && 0.5 - share.abs() <= margin * length(dual) {
                let moved: Vec<Point> =
                    images.iter().map(|&at| sum(at, -share.signum(), side)).collect();
                images.extend(moved);
            }
        }
        images.split_off(1)
    }
}

#[cfg(test)]
mod tests {
    use levelset_core::Seed;

    use super::*;

    #[test]
    fn the_nearest_image_is_that_of_a_search_in_any_tilted_box() {
        let mut random = Seed::new(0).random();
        for _ in 0..50 {
            let mut tilt = || random.uniform(-30.0, 30.0);
            let sides = [[10.0, 0.0, 0.0], [tilt(), 9.0, 0.0], [tilt(), tilt(), 8.0]];
            let step = [tilt(), tilt(), tilt()].map(|own| own / 3.0);
            let times = || (-40..=40).map(f64::from);
            let rows = times()
                .flat_map(|b| times().map(move |c| sum(sum(step, b, sides[1]), c, sides[2])));
            let shortest = rows
                .flat_map(|row| times().map(move |a| length(sum(row, a, sides[0]))))
                .fold(f64::MAX, f64::min);
            let found = length(Cell::new(sides, Images::Nearest).unwrap().reduced(step));
            assert!((found - shortest).abs() < 1e-9, "{found}, not {shortest}");
        }
    }
}
