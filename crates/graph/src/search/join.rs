//! Lists of candidate neighbours, and the step that introduces a set of rows to each other.
//!
//! A list keeps the least keys ever offered, and a join's key depends on its pair of rows alone. So
//! the order of offers, and with it the number of threads, leaves no trace.

use pulp::{Arch, Simd, WithSimd};

use super::kernel::{Lanes, Panels, at_most, prefetch, tile, warm};
use super::keys::{Key, STEP};
use super::space::Space;
use super::tree::{LEAF, set_bits};

/// A candidate's tag is its place, and below that whether it has yet to be joined.
impl Key {
    /// A key has room for this many places.
    pub const PLACES: usize = 1 << 31;

    #[inline(always)]
    pub fn new(squared: f32, place: u32) -> Self {
        Self::tagged(squared, place << 1 | 1)
    }

    #[inline(always)]
    pub fn place(self) -> u32 {
        self.tag() >> 1
    }

    #[inline(always)]
    pub fn is_fresh(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    pub fn with_fresh(self, fresh: bool) -> Self {
        Self(self.0 & !1 | i64::from(fresh))
    }

    /// Whether `list` has a key for the same place.
    #[inline(always)]
    fn is_in(self, list: &[Self]) -> bool {
        let mut found = [0_i64; STEP];
        for keys in list.as_chunks::<STEP>().0 {
            for lane in 0..STEP {
                let same = (keys[lane].0 ^ self.0) & 0xFFFF_FFFE == 0;
                found[lane] |= i64::from(same & (keys[lane] != Self::EMPTY));
            }
        }
        found.iter().fold(0, |any, found| any | found) != 0
    }

    /// Whether it would change the sorted `list`.
    #[inline(always)]
    fn improves(self, list: &[Self]) -> bool {
        self < list[list.len() - 1] && !self.is_in(list)
    }

    /// Enters the sorted `list`, unless its place is there already.
    #[inline(always)]
    pub fn enter_once<S: Simd>(self, simd: S, list: &mut [Self]) {
        std::hint::select_unpredictable(self.is_in(list), Self::EMPTY, self).enter(simd, list);
    }
}

/// Keys, each for the list at one place.
pub(super) type Offers = Vec<(u32, Key)>;

/// Takes `offers` into the `lists` of the places from `first` on.
pub(super) fn accept(lists: &mut [Key], width: usize, first: usize, offers: &Offers) {
    Arch::new().dispatch(Accept { lists, width, first, offers });
}

struct Accept<'a> {
    lists: &'a mut [Key],
    width: usize,
    first: usize,
    offers: &'a Offers,
}

impl WithSimd for Accept<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { lists, width, first, offers } = self;
        let start = |place: u32| (place as usize - first) * width;
        for (at, &(place, key)) in offers.iter().enumerate() {
            let ahead = offers.get(at + 24).map_or(place, |offer| offer.0);
            prefetch(&lists[start(ahead)..][..width]);
            key.enter_once(simd, &mut lists[start(place)..][..width]);
        }
    }
}

/// The rows that meet a panel together.
const TILE: usize = 4;

/// One task's space for joins.
pub(super) struct Joiner {
    /// What its joins have found, for each run of `2^shift` places.
    pub offers: Vec<Offers>,
    shift: u32,
    rows: Vec<f32>,
    panels: Panels,
    /// For each panel, the squared distances of `TILE` rows.
    squares: Vec<[Lanes; TILE]>,
    limits: Vec<Lanes>,
    scratch: Vec<f64>,
}

impl Joiner {
    /// For joins of at most `most` members, out of `places`.
    pub fn new(dim: usize, most: usize, places: usize, shift: u32) -> Self {
        let panels = most.div_ceil(LEAF);
        Self {
            offers: vec![Vec::new(); places.div_ceil(1 << shift)],
            shift,
            rows: vec![0.0; most.next_multiple_of(TILE) * dim],
            panels: Panels::new(panels, dim),
            squares: vec![[[0.0; LEAF]; TILE]; panels],
            limits: vec![[0.0; LEAF]; panels],
            scratch: vec![0.0; dim],
        }
    }

    /// Introduces each of the first `fresh` of the distinct `members` to all the others, and keeps
    /// the offers that would change the `lists`, whose `width` is a multiple of [`STEP`].
    pub fn join(
        &mut self,
        space: &Space,
        lists: &[Key],
        width: usize,
        members: &[u32],
        fresh: usize,
    ) {
        Arch::new().dispatch(Join { joiner: self, space, lists, width, members, fresh });
    }
}

struct Join<'a> {
    joiner: &'a mut Joiner,
    space: &'a Space<'a>,
    lists: &'a [Key],
    width: usize,
    members: &'a [u32],
    fresh: usize,
}

impl WithSimd for Join<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { joiner, space, lists, width, members, fresh } = self;
        let Joiner { offers, shift, rows, panels, squares, limits, scratch } = joiner;
        let (dim, list) = (space.dim, |place: u32| &lists[place as usize * width..][..width]);
        warm(members.iter().filter_map(|&member| space.get(member)), |v| v.to_bits().into());
        warm(members.iter().map(|&member| list(member)), |key| key.0 as u64);
        for (out, &member) in rows.chunks_exact_mut(dim).zip(members) {
            space.read(member, out, scratch);
        }
        for (at, &member) in members[..fresh].iter().enumerate() {
            panels.set(at, &rows[at * dim..][..dim]);
            limits[at / LEAF][at % LEAF] = list(member)[width - 1].squared();
        }
        for (first, group) in (0..).step_by(TILE).zip(members.chunks(TILE)) {
            let row = |r: usize| &rows[(first + r) * dim..][..dim];
            for (panel, out) in squares[..fresh.div_ceil(LEAF)].iter_mut().enumerate() {
                let four = [row(0), row(1), row(2), row(3)];
                let (side, lanes) = (panels.get(panel), fresh - panel * LEAF);
                tile::<S, true, TILE>(simd, side, lanes, four, out, |_, _, sums| sums);
            }
            for (r, &member) in group.iter().enumerate() {
                let (own, outbox) = (list(member), member as usize >> *shift);
                for (panel, others) in members[..fresh].chunks(LEAF).enumerate() {
                    let (squares, used) = (&squares[panel][r], u32::MAX >> (LEAF - others.len()));
                    let near = at_most(simd, squares, &[0.0; LEAF], own[width - 1].squared());
                    for lane in set_bits(near & used) {
                        let key = Key::new(squares[lane], others[lane]);
                        if others[lane] != member && key.improves(own) {
                            offers[outbox].push((member, key));
                        }
                    }
                    // Two fresh members meet twice, once from each side.
                    if first + r < fresh {
                        continue;
                    }
                    for lane in set_bits(at_most(simd, squares, &limits[panel], 0.0) & used) {
                        let (other, key) = (others[lane], Key::new(squares[lane], member));
                        if key.improves(list(other)) {
                            offers[other as usize >> *shift].push((other, key));
                        }
                    }
                }
            }
        }
    }
}
