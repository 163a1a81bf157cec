//! Removes a molecule's position and orientation.

use levelset_core::small::eigh_descending;

use super::geometry::{Point, atom, dot, sum};

/// Centres the atoms of `group`, and turns them onto the centred `reference` without a reflection,
/// by Horn's quaternion (1987). Returns the rows of the rotation.
pub(super) fn align(frame: &mut [f64], group: &[usize], reference: &[f64]) -> [Point; 3] {
    let share = 1.0 / group.len() as f64;
    let centre = group.iter().fold([0.0; 3], |centre, &a| sum(centre, share, atom(frame, a)));
    let mut moments = [[0.0; 3]; 3];
    for &a in group {
        let own = sum(atom(frame, a), -1.0, centre);
        (0..3).for_each(|axis| moments[axis] = sum(moments[axis], own[axis], atom(reference, a)));
    }
    let [[xx, xy, xz], [yx, yy, yz], [zx, zy, zz]] = moments;
    let mut form = [
        [xx + yy + zz, yz - zy, zx - xz, xy - yx],
        [yz - zy, xx - yy - zz, xy + yx, zx + xz],
        [zx - xz, xy + yx, yy - xx - zz, yz + zy],
        [xy - yx, zx + xz, yz + zy, zz - xx - yy],
    ];
    eigh_descending(form.as_flattened_mut(), &mut [0.0; 4]);
    let [w, x, y, z] = form[0];
    let rotation: [Point; 3] = [
        [w * w + x * x - y * y - z * z, 2.0 * (x * y - w * z), 2.0 * (x * z + w * y)],
        [2.0 * (x * y + w * z), w * w - x * x + y * y - z * z, 2.0 * (y * z - w * x)],
        [2.0 * (x * z - w * y), 2.0 * (y * z + w * x), w * w - x * x - y * y + z * z],
    ];
    for &a in group {
        let own = sum(atom(frame, a), -1.0, centre);
        frame[3 * a..3 * a + 3].copy_from_slice(&rotation.map(|row| dot(row, own)));
    }
    rotation
}
