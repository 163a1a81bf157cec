//! Trajectories as a vector field.

use levelset_core::batch::check_shape;
use levelset_core::{Error, Matrix, Partition, Points, Result, Row, message};

/// The velocity at each row of some trajectories, from the rows before and after it on its track.
///
/// Rows follow one another by their `times`, or else in the order given, one unit apart. The tracks
/// may be interleaved, and rows repeated. A track of one point has no velocity, and gets a row of NaN.
///
/// # Errors
/// If the lengths disagree, a time is not finite, or a track is in two places at one time.
pub fn track_velocities(
    points: Points,
    tracks: &Partition,
    times: Option<&[f64]>,
) -> Result<Matrix> {
    let (n, width) = (points.nrows(), points.ncols());
    check_shape("the column of tracks", (tracks.len(), 1), (n, 1))?;
    let mut order: Vec<usize> = (0..n).collect();
    if let Some(times) = times {
        check_shape("the column of times", (times.len(), 1), (n, 1))?;
        if let Some(row) = times.iter().position(|time| !time.is_finite()) {
            let name = message!["the time of row ", Row(row)];
            return Err(Error::parameter(name, times[row], "finite"));
        }
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    }
    let labels = tracks.labels();
    order.sort_by_key(|&row| labels[row]);
    let mut velocities = Matrix::from_elem((n, width), f64::NAN);
    let (mut from, mut to) = (vec![0.0; width], vec![0.0; width]);
    let simultaneous = |&a: &usize, &b: &usize| times.is_some_and(|times| times[a] == times[b]);
    for track in order.chunk_by(|&a, &b| labels[a] == labels[b]) {
        let moments: Vec<&[usize]> = track.chunk_by(simultaneous).collect();
        let time = |at: usize| times.map_or(at as f64, |times| times[moments[at][0]]);
        for (at, rows) in moments.iter().enumerate() {
            let moved = |row: &&usize| points.gather(&[**row]) != points.gather(&rows[..1]);
            if let Some(other) = rows[1..].iter().find(moved) {
                return Err(Error::input(message![
                    "rows ",
                    Row(rows[0]),
                    " and ",
                    Row(*other),
                    " (counting from 0) put one track in two places at one time; remove one of \
                     them, or use a finer time"
                ]));
            }
            let (before, after) = (at.saturating_sub(1), (at + 1).min(moments.len() - 1));
            if before == after {
                continue;
            }
            points.copy_row(moments[before][0], &mut from);
            points.copy_row(moments[after][0], &mut to);
            let elapsed = time(after) - time(before);
            for &row in *rows {
                (0..width).for_each(|k| velocities[[row, k]] = (to[k] - from[k]) / elapsed);
            }
        }
    }
    Ok(velocities)
}
