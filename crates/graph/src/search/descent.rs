//! Neighbour descent: a neighbour's neighbour is worth a look.

use levelset_core::{Context, Result, Seed};
use rayon::prelude::*;

use super::join::{Joiner, accept};
use super::keys::Key;
use super::space::Space;
use super::tree::LEAF;

/// The most fresh, and the most other, neighbours that one row introduces in a round.
const SAMPLED: usize = LEAF;
/// The rows that one task takes.
const CHUNK: usize = 512;

/// The `width` best candidates so far for each place.
pub(super) struct Candidates {
    pub keys: Vec<Key>,
    pub width: usize,
}

impl Candidates {
    pub fn new(places: usize, width: usize) -> Self {
        Self { keys: rayon::iter::repeat_n(Key::EMPTY, places * width).collect(), width }
    }

    fn places(&self) -> usize {
        self.keys.len() / self.width
    }

    /// Offers are taken in parts, each for `2^shift` places.
    pub fn shift(&self) -> u32 {
        self.places().div_ceil(16 * rayon::current_num_threads()).next_power_of_two().ilog2()
    }

    /// Whether every list has at least `count` candidates.
    pub fn all_hold(&self, count: usize) -> bool {
        self.keys.par_chunks(self.width).all(|list| list[count - 1] != Key::EMPTY)
    }

    /// The whole list of `place`, with its empty keys.
    #[inline(always)]
    pub fn keys_of(&self, place: u32) -> &[Key] {
        &self.keys[place as usize * self.width..][..self.width]
    }

    /// The squared distance past which the list of `place` takes nothing.
    #[inline(always)]
    pub fn limit(&self, place: u32) -> f32 {
        self.keys_of(place)[self.width - 1].squared()
    }

    #[inline]
    fn list(&self, place: usize) -> impl Iterator<Item = Key> + '_ {
        let list = self.keys[place * self.width..][..self.width].iter().copied();
        list.take_while(|&key| key != Key::EMPTY)
    }

    /// The candidates of `place`, nearest first.
    pub fn of(&self, place: usize) -> impl Iterator<Item = usize> + '_ {
        self.list(place).map(|key| key.place() as usize)
    }

    /// The same candidates in longer lists, all to be joined again.
    pub fn widened(self, width: usize) -> Self {
        let mut wider = Self::new(self.places(), width);
        wider.keys.par_chunks_mut(width).enumerate().for_each(|(place, list)| {
            list.iter_mut()
                .zip(self.list(place))
                .for_each(|(out, key)| *out = key.with_fresh(true));
        });
        wider
    }

    /// Lists of `width` for descent, begun by introducing each row and its candidates to each other.
    /// The next places make up for candidates that are lacking, so that the lists fill up.
    pub fn rejoined(self, space: &Space, width: usize, cx: &Context) -> Result<Self> {
        let (places, most) = (self.places(), self.width + 1);
        let mut joined = Self::new(places, width);
        joined.join_all(space, places, most, cx, |place, members| {
            members.push(place as u32);
            members.extend(self.list(place).map(Key::place));
            let mut next = place;
            while members.len() <= self.width {
                next = (next + 1) % places;
                members.extend(Some(next as u32).filter(|next| !members.contains(next)));
            }
            members.len().min(LEAF)
        })?;
        Ok(joined)
    }

    /// One round of descent. Returns the share of the candidates that have yet to be joined.
    pub fn descend(&mut self, space: &Space, seed: Seed, cx: &Context) -> Result<f64> {
        let chosen = self.choose(seed, cx)?;
        self.join_all(space, self.places(), 2 * SAMPLED, cx, |place, members| {
            let chosen = &chosen[place];
            members.extend(&chosen.members[..usize::from(chosen.len)]);
            usize::from(chosen.fresh)
        })?;
        Ok(self.keys.par_iter().filter(|key| key.is_fresh()).count() as f64
            / self.keys.len() as f64)
    }

    /// For each row, a sample of those that it lists or that list it. These are no longer fresh.
    fn choose(&mut self, seed: Seed, cx: &Context) -> Result<Vec<Chosen>> {
        let (starts, listers) = self.listers();
        cx.check_cancelled()?;
        let salt = seed.random().index(1 << 31) as u32;
        let lists = self.keys.par_chunks_mut(self.width).enumerate().with_min_len(CHUNK);
        let chosen = lists.map_init(<[Vec<u64>; 2]>::default, |pools, (place, list)| {
            let listers = &listers[starts[place]..starts[place + 1]];
            let listed = list.iter().take_while(|&&key| key != Key::EMPTY);
            let mutual = |other: u32| listers.binary_search_by_key(&other, |l| l >> 1).is_ok();
            let own = listed.filter(|key| !mutual(key.place()));
            let own = own.map(|key| key.place() << 1 | u32::from(key.is_fresh()));
            pools.iter_mut().for_each(Vec::clear);
            for entry in own.chain(listers.iter().copied()) {
                let priority = scramble(scramble(place as u32 ^ salt) ^ entry);
                pools[entry as usize & 1].push(u64::from(priority) << 32 | u64::from(entry >> 1));
            }
            let mut chosen = Chosen { members: [0; 2 * SAMPLED], fresh: 0, len: 0 };
            for pool in pools.iter_mut().rev() {
                if pool.len() > SAMPLED {
                    pool.select_nth_unstable(SAMPLED);
                }
                chosen.fresh = chosen.len;
                for &entry in pool.iter().take(SAMPLED) {
                    chosen.members[usize::from(chosen.len)] = entry as u32;
                    chosen.len += 1;
                }
            }
            for key in list.iter_mut().filter(|key| key.is_fresh()) {
                let taken = chosen.members[..usize::from(chosen.len)].contains(&key.place());
                *key = key.with_fresh(!taken);
            }
            chosen
        });
        Ok(chosen.collect())
    }

    /// For each place, those that list it, ascending, each doubled and plus one if that is fresh.
    fn listers(&self) -> (Vec<usize>, Vec<u32>) {
        let places = self.places();
        let mut starts = vec![0; places + 2];
        (0..places).for_each(|place| self.of(place).for_each(|other| starts[other + 2] += 1));
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut listers = vec![0; starts[places + 1]];
        for place in 0..places {
            for key in self.list(place) {
                let next = &mut starts[key.place() as usize + 1];
                listers[*next] = (place as u32) << 1 | u32::from(key.is_fresh());
                *next += 1;
            }
        }
        (starts, listers)
    }

    /// Runs `count` joins. `members` lists at most `most` rows for one, and says how many are fresh.
    fn join_all(
        &mut self,
        space: &Space,
        count: usize,
        most: usize,
        cx: &Context,
        members: impl Fn(usize, &mut Vec<u32>) -> usize + Sync,
    ) -> Result<()> {
        // The lists are only read while a batch of joins runs, and then take its offers in parts.
        let (places, width, shift) = (self.places(), self.width, self.shift());
        let (tasks, each) =
            (4 * rayon::current_num_threads(), (CHUNK * LEAF * LEAF / most.pow(2)).max(1));
        let mut joiners: Vec<_> =
            (0..tasks).map(|_| Joiner::new(space.dim, most, places, shift)).collect();
        for batch in (0..count).step_by(tasks * each) {
            joiners.par_iter_mut().enumerate().try_for_each(|(task, joiner)| {
                joiner.offers.iter_mut().for_each(Vec::clear);
                let mut chosen = Vec::with_capacity(most);
                for index in (batch + task * each..count).take(each) {
                    chosen.clear();
                    let fresh = members(index, &mut chosen);
                    if fresh > 0 {
                        joiner.join(space, &self.keys, width, &chosen, fresh);
                    }
                }
                cx.check_cancelled()
            })?;
            self.keys.par_chunks_mut(width << shift).enumerate().for_each(|(part, lists)| {
                for joiner in &joiners {
                    accept(lists, width, part << shift, &joiner.offers[part]);
                }
            });
        }
        Ok(())
    }
}

struct Chosen {
    members: [u32; 2 * SAMPLED],
    fresh: u8,
    len: u8,
}

fn scramble(value: u32) -> u32 {
    let product = u64::from(value).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((product ^ product >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}
