//! Squared distances, by products, between some seated rows and groups of guests.
//!
//! Both are taken about an origin among the seated rows, so that an offset costs few digits.

use pulp::{Arch, Simd, WithSimd};

use super::kernel::{Lanes, Panels, dot, squares_by_products};
use super::space::Space;
use super::tree::LEAF;

#[derive(Default)]
pub(super) struct Hall {
    origin: Vec<f32>,
    seated: usize,
    panels: Panels,
    /// The squared distance of each seated row from the origin, and infinity for an empty seat.
    pub norms: Vec<Lanes>,
    admitted: usize,
    guests: Vec<f32>,
    /// The same for the guests.
    pub guest_norms: Lanes,
    squares: [Lanes; LEAF],
    scratch: Vec<f64>,
}

impl Hall {
    /// Seats the rows at `places`, `LEAF` to a panel.
    pub fn seat(&mut self, space: &Space, places: &[u32], origin: &[f32]) {
        (self.origin, self.seated) = (origin.to_vec(), places.len());
        self.panels.resize(self.panels(), space.dim);
        self.norms = vec![[f32::INFINITY; LEAF]; self.panels()];
        self.guests.resize(LEAF * space.dim, 0.0);
        self.scratch.resize(space.dim, 0.0);
        Arch::new().dispatch(Seat { hall: self, space, places });
    }

    pub fn seated(&self) -> usize {
        self.seated
    }

    pub fn panels(&self) -> usize {
        self.seated.div_ceil(LEAF)
    }

    /// A bit for each row of `panel`.
    #[inline(always)]
    pub fn taken(&self, panel: usize) -> u32 {
        u32::MAX >> ((panel + 1) * LEAF).saturating_sub(self.seated)
    }

    /// Lets in the rows at `places`, at most `LEAF`, in place of the last guests.
    #[inline(always)]
    pub fn admit<S: Simd>(&mut self, simd: S, space: &Space, places: &[u32]) {
        self.admitted = places.len();
        for (row, &place) in self.guests.chunks_exact_mut(space.dim).zip(places) {
            space.read_about(place, &self.origin, row, &mut self.scratch);
        }
        let rows = self.guests.chunks_exact(space.dim).take(places.len());
        for (row, norm) in rows.zip(&mut self.guest_norms) {
            *norm = dot(simd, row, row);
        }
    }

    /// For each guest, its squared distances to the rows of `panel`.
    #[inline(always)]
    pub fn squares<S: Simd>(&mut self, simd: S, panel: usize) -> &[Lanes] {
        let seated = (self.panels.get(panel), &self.norms[panel], self.seated - panel * LEAF);
        let guests = (&self.guests[..], &self.guest_norms, self.admitted);
        squares_by_products(simd, seated, guests, &mut self.squares);
        &self.squares[..self.admitted]
    }
}

struct Seat<'a> {
    hall: &'a mut Hall,
    space: &'a Space<'a>,
    places: &'a [u32],
}

impl WithSimd for Seat<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { hall, space, places } = self;
        for (panel, group) in places.chunks(LEAF).enumerate() {
            places.iter().skip((panel + 1) * LEAF).take(LEAF).for_each(|&at| space.prefetch(at));
            hall.admit(simd, space, group);
            hall.panels.fill(panel, &hall.guests);
            hall.norms[panel][..group.len()].copy_from_slice(&hall.guest_norms[..group.len()]);
        }
    }
}
