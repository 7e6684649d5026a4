//! Finds the least few of a list of vectors in every lane at once, with no shuffle and no branch on
//! the data.
//!
//! Tiles are sorted in registers by Batcher's odd-even network. Longer runs are merged through memory
//! by his bitonic one, without the comparators that would reach past a run.

use fearless_simd::prelude::*;

use super::slots::{Slot, get, set};

/// The vectors in a tile.
pub(super) const TILE: usize = 16;

/// The length that a list of `len` vectors is padded to, with `u32::MAX`.
#[inline(always)]
pub(super) fn padded(len: usize, k: usize) -> usize {
    match k {
        ..=4 => len,
        5..=8 => len.next_multiple_of(4).max(8),
        _ => len.next_multiple_of(TILE),
    }
}

/// Puts the `k` least of each lane of `list` first in `best`, in order. `best` holds two runs of k,
/// each rounded up to whole tiles.
#[inline(never)]
pub(super) fn least<S: Simd>(simd: S, list: &[Slot], k: usize, best: &mut [Slot]) {
    simd.vectorize(
        #[inline(always)]
        || match k {
            1 => by_insertion::<S, 1>(simd, list).store(best),
            2 => by_insertion::<S, 2>(simd, list).store(best),
            3 | 4 => by_insertion::<S, 4>(simd, list).store(best),
            5..=8 => least_eight(simd, list).store(best),
            _ => by_runs(simd, list, k.next_multiple_of(TILE), best),
        },
    );
}

#[inline(always)]
fn by_insertion<S: Simd, const N: usize>(simd: S, list: &[Slot]) -> Tile<S, N> {
    let mut best = [S::u32s::splat(simd, u32::MAX); N];
    for slot in list {
        let vector = get(simd, slot);
        for place in (1..N).rev() {
            best[place] = best[place].min(best[place - 1].max(vector));
        }
        best[0] = best[0].min(vector);
    }
    Tile(best)
}

#[inline(always)]
fn least_eight<S: Simd>(simd: S, list: &[Slot]) -> Tile<S, 8> {
    let mut best = Tile::<S, 8>::load(simd, list).sort();
    let (eights, four) = list[8..].as_chunks::<8>();
    for eight in eights {
        best = best.admit(Tile::<S, 8>::load(simd, eight).sort());
    }
    if four.is_empty() { best } else { best.admit(Tile::<S, 4>::load(simd, four).sort()) }
}

/// Sorts each run of `list`, and merges it into the first.
#[inline(always)]
fn by_runs<S: Simd>(simd: S, list: &[Slot], run: usize, best: &mut [Slot]) {
    let (best, spare) = best.split_at_mut(run);
    sort(simd, &list[..run], best);
    for next in list[run..].chunks(run) {
        let spare = &mut spare[..next.len()];
        sort(simd, next, spare);
        for (place, rival) in best.iter_mut().rev().zip(&*spare) {
            set::<S>(place, get(simd, place).min(get(simd, rival)));
        }
        clean(simd, best, run.next_power_of_two() - run);
    }
}

#[inline(never)]
fn sort<S: Simd>(simd: S, list: &[Slot], sorted: &mut [Slot]) {
    simd.vectorize(
        #[inline(always)]
        || {
            for (from, to) in
                list.as_chunks::<TILE>().0.iter().zip(sorted.as_chunks_mut::<TILE>().0)
            {
                Tile::<S, TILE>::load(simd, from).sort().store(to);
            }
            let mut run = TILE;
            while run < sorted.len() {
                for pair in sorted.chunks_mut(2 * run).filter(|pair| pair.len() > run) {
                    let (low, high) = pair.split_at_mut(run);
                    for (a, b) in low.iter_mut().rev().zip(&mut *high) {
                        order(simd, a, b);
                    }
                    clean(simd, low, 0);
                    clean(simd, high, 0);
                }
                run *= 2;
            }
        },
    );
}

/// Sorts a bitonic run as if its length were a power of two. One that rises and then falls is given
/// `lead` least keys before it, and one that falls and then rises is given greatest keys after it.
#[inline(never)]
fn clean<S: Simd>(simd: S, run: &mut [Slot], lead: usize) {
    simd.vectorize(
        #[inline(always)]
        || {
            let (tiles, lead) = (run.as_chunks_mut::<TILE>().0, lead / TILE);
            let mut distance = tiles.len().next_power_of_two() / 2;
            while distance > 0 {
                for low in (0..tiles.len() - distance).filter(|low| (lead + low) & distance == 0) {
                    let (before, after) = tiles.split_at_mut(low + distance);
                    for (a, b) in before[low].iter_mut().zip(&mut after[0]) {
                        order(simd, a, b);
                    }
                }
                distance /= 2;
            }
            for tile in tiles {
                Tile::<S, TILE>::load(simd, tile).clean().store(tile);
            }
        },
    );
}

#[inline(always)]
fn order<S: Simd>(simd: S, low: &mut Slot, high: &mut Slot) {
    let (a, b) = (get(simd, low), get(simd, high));
    set::<S>(low, a.min(b));
    set::<S>(high, a.max(b));
}

/// Up to 16 vectors.
struct Tile<S: Simd, const N: usize>([S::u32s; N]);

impl<S: Simd, const N: usize> Tile<S, N> {
    #[inline(always)]
    fn load(simd: S, list: &[Slot]) -> Self {
        let (list, mut vectors) = (&list[..N], [S::u32s::splat(simd, 0); N]);
        for number in 0..N {
            vectors[number] = get(simd, &list[number]);
        }
        Self(vectors)
    }

    #[inline(always)]
    fn store(self, list: &mut [Slot]) {
        for (number, slot) in list[..N].iter_mut().enumerate() {
            set::<S>(slot, self.0[number]);
        }
    }

    /// One half is finished before the other is begun, since AVX2 has no registers for both.
    #[inline(always)]
    fn sort(self) -> Self {
        let halves = self.sort_half::<0>().sort_half::<8>();
        halves.step::<0, 8, 8>().step::<0, 8, 4>().step::<0, 8, 2>().step::<0, 8, 1>()
    }

    #[inline(always)]
    fn sort_half<const FROM: usize>(self) -> Self {
        let fours = self.step::<FROM, 1, 1>().step::<FROM, 2, 2>().step::<FROM, 2, 1>();
        fours.step::<FROM, 4, 4>().step::<FROM, 4, 2>().step::<FROM, 4, 1>()
    }

    /// One step of the odd-even merge of runs of `RUN`, in the half that starts at `FROM`.
    #[inline(always)]
    fn step<const FROM: usize, const RUN: usize, const DISTANCE: usize>(mut self) -> Self {
        if const { FROM < N && RUN < N } {
            for low in FROM..const { if RUN == 8 || N < 8 { N } else { FROM + 8 } } {
                let is_first = (low & DISTANCE == 0) == (DISTANCE == RUN);
                if is_first && low / (2 * RUN) == (low + DISTANCE) / (2 * RUN) {
                    self.order(low, low + DISTANCE);
                }
            }
        }
        self
    }

    /// The least `N` of two sorted tiles, sorted.
    #[inline(always)]
    fn admit<const M: usize>(mut self, other: Tile<S, M>) -> Self {
        for number in 0..M {
            self.0[N - 1 - number] = self.0[N - 1 - number].min(other.0[number]);
        }
        self.clean()
    }

    /// Sorts a tile that is bitonic.
    #[inline(always)]
    fn clean(self) -> Self {
        let first = self.halve::<0, 8>().halve::<0, 4>().halve::<0, 2>().halve::<0, 1>();
        first.halve::<8, 4>().halve::<8, 2>().halve::<8, 1>()
    }

    #[inline(always)]
    fn halve<const FROM: usize, const DISTANCE: usize>(mut self) -> Self {
        if const { FROM < N && DISTANCE < N } {
            for low in FROM..FROM + 8 {
                if low & DISTANCE == 0 {
                    self.order(low, low + DISTANCE);
                }
            }
        }
        self
    }

    #[inline(always)]
    fn order(&mut self, low: usize, high: usize) {
        let (a, b) = (self.0[low], self.0[high]);
        (self.0[low], self.0[high]) = (a.min(b), a.max(b));
    }
}
