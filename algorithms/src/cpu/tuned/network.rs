//! Sorts lanes with Batcher's bitonic network, which takes no branch on the data.
//!
//! A *tile* of up to eight vectors is sorted in registers. Within a tile, neighbours in the order sit
//! in the same lane of successive vectors, so the steps that recur most need no shuffle. Sorted tiles
//! are merged through memory, and transposed at the end.
//!
//! Every comparator puts the lesser key first, so those that would reach past the last tile can be
//! left out, and the number of tiles need not be a power of two.

use fearless_simd::prelude::*;

use crate::order::{Lane, Vector, blend, load, store};

/// Eight vectors, and the four more that a step needs, fit in the sixteen registers of AVX2.
pub(super) const TILE: usize = 8;
/// The most lanes in a tile, of any type and instruction set.
pub(super) const TILE_LANES: usize = TILE * 64;

/// The length that `len` keys are padded to, with `L::MAX`, before they are sorted.
#[inline(always)]
pub(super) fn padded<L: Lane, S: Simd>(len: usize) -> usize {
    let width = Vector::<L, S>::LEN;
    if len <= TILE * width {
        len.next_power_of_two().max(width)
    } else {
        len.next_multiple_of(TILE * width)
    }
}

/// Sorts `keys`, whose length is a result of [`padded`].
#[inline(never)]
pub(super) fn sort<L: Lane, S: Simd>(simd: S, keys: &mut [L]) {
    simd.vectorize(
        #[inline(always)]
        || match keys.len() / Vector::<L, S>::LEN {
            1 => Tile::<L, S, 1>::load(simd, keys).sort().transpose().store(keys),
            2 => Tile::<L, S, 2>::load(simd, keys).sort().transpose().store(keys),
            4 => Tile::<L, S, 4>::load(simd, keys).sort().transpose().store(keys),
            _ => sort_tiles(simd, keys),
        },
    );
}

#[inline(always)]
fn sort_tiles<L: Lane, S: Simd>(simd: S, keys: &mut [L]) {
    let (len, tile_len) = (keys.len(), TILE * Vector::<L, S>::LEN);
    for tile in keys.chunks_exact_mut(tile_len) {
        Tile::<L, S, TILE>::load(simd, tile).sort().finish(tile, tile_len == len);
    }
    let mut run = tile_len;
    while run < len {
        for pair in keys.chunks_mut(2 * run).filter(|pair| pair.len() > run) {
            flip_runs(simd, pair, run);
            let mut distance = run / 2;
            while distance >= tile_len {
                halve_runs(simd, pair, distance);
                distance /= 2;
            }
            for tile in pair.chunks_exact_mut(tile_len) {
                Tile::<L, S, TILE>::load(simd, tile).clean().finish(tile, 2 * run >= len);
            }
        }
        run *= 2;
    }
}

/// Orders each key of the second run against its mirror image in the first.
#[inline(always)]
fn flip_runs<L: Lane, S: Simd>(simd: S, pair: &mut [L], run: usize) {
    let width = Vector::<L, S>::LEN;
    let (first, second) = pair.split_at_mut(run);
    for (low, high) in first.rchunks_exact_mut(width).zip(second.chunks_exact_mut(width)) {
        let (a, b) = (load(simd, low, 0), load(simd, high, 0).reverse());
        a.min(b).store_slice(low);
        a.max(b).reverse().store_slice(high);
    }
}

/// Orders each key against the one `distance` after it, in every stretch of twice that.
#[inline(always)]
fn halve_runs<L: Lane, S: Simd>(simd: S, keys: &mut [L], distance: usize) {
    let width = Vector::<L, S>::LEN;
    for stretch in keys.chunks_mut(2 * distance) {
        let Some((first, second)) = stretch.split_at_mut_checked(distance) else { break };
        for (low, high) in first.chunks_exact_mut(width).zip(second.chunks_exact_mut(width)) {
            let (a, b) = (load(simd, low, 0), load(simd, high, 0));
            a.min(b).store_slice(low);
            a.max(b).store_slice(high);
        }
    }
}

/// `N` vectors, where place `p` of the order is lane `p / N` of vector `p % N`.
struct Tile<L: Lane, S: Simd, const N: usize>([Vector<L, S>; N]);

impl<L: Lane, S: Simd, const N: usize> Tile<L, S, N> {
    const WIDTH: usize = Vector::<L, S>::LEN;

    #[inline(always)]
    fn load(simd: S, keys: &[L]) -> Self {
        let keys = &keys[..N * Self::WIDTH];
        let mut vectors = [load(simd, keys, 0); N];
        for (number, vector) in vectors.iter_mut().enumerate() {
            *vector = load(simd, keys, number * Self::WIDTH);
        }
        Self(vectors)
    }

    #[inline(always)]
    fn store(self, keys: &mut [L]) {
        let keys = &mut keys[..N * Self::WIDTH];
        for number in 0..N {
            store::<L, S>(self.0[number], keys, number * Self::WIDTH);
        }
    }

    #[inline(always)]
    fn finish(self, keys: &mut [L], is_last_step: bool) {
        if is_last_step { self.transpose().store(keys) } else { self.store(keys) }
    }

    /// Sorts each lane, and then merges runs of one lane, two lanes, and so on.
    #[inline(always)]
    fn sort(self) -> Self {
        let pairs = self.across::<1>();
        let fours = if N < 4 { pairs } else { pairs.across::<3>().across::<1>() };
        let lanes = if N < 8 { fours } else { fours.across::<7>().across::<2>().across::<1>() };
        lanes.merge::<1>().merge::<2>().merge::<4>().merge::<8>().merge::<16>().merge::<32>()
    }

    /// Merges neighbouring sorted runs of `LANES` lanes.
    #[inline(always)]
    fn merge<const LANES: usize>(mut self) -> Self {
        if LANES >= Self::WIDTH {
            return self;
        }
        let upper = const { lanes_with_bit(LANES) };
        for number in 0..N.div_ceil(2) {
            let a = self.0[number];
            let b = swap_lanes::<L, S>(self.0[N - 1 - number], 2 * LANES - 1);
            let (min, max) = (a.min(b), a.max(b));
            self.0[N - 1 - number] = swap_lanes::<L, S>(blend(upper, min, max), 2 * LANES - 1);
            self.0[number] = blend(upper, max, min);
        }
        self.clean_runs::<LANES>()
    }

    /// Sorts a tile that is bitonic.
    #[inline(always)]
    fn clean(self) -> Self {
        self.clean_runs::<64>()
    }

    /// Sorts each bitonic run of `LANES` lanes.
    #[inline(always)]
    fn clean_runs<const LANES: usize>(self) -> Self {
        let coarse =
            self.along::<32, LANES>().along::<16, LANES>().along::<8, LANES>().along::<4, LANES>();
        let lanes = coarse.along::<2, LANES>().along::<1, LANES>();
        lanes.across::<4>().across::<2>().across::<1>()
    }

    /// Orders each lane against lane `lane ^ STEP` of the same vector, if a run holds both.
    #[inline(always)]
    fn along<const STEP: usize, const LANES: usize>(mut self) -> Self {
        if const { STEP < LANES && STEP < Self::WIDTH } {
            for vector in &mut self.0 {
                let (a, b) = (*vector, swap_lanes::<L, S>(*vector, STEP));
                *vector = blend(const { lanes_with_bit(STEP) }, a.max(b), a.min(b));
            }
        }
        self
    }

    /// Orders each vector against vector `number ^ STEP`, if the tile has it.
    #[inline(always)]
    fn across<const STEP: usize>(mut self) -> Self {
        if const { STEP < N } {
            for low in 0..N {
                if low < low ^ STEP {
                    let (a, b) = (self.0[low], self.0[low ^ STEP]);
                    (self.0[low], self.0[low ^ STEP]) = (a.min(b), a.max(b));
                }
            }
        }
        self
    }

    /// Moves place `p` to lane `p % WIDTH` of vector `p / WIDTH`.
    #[inline(always)]
    fn transpose(self) -> Self {
        self.zip::<2>().zip::<4>().zip::<8>()
    }

    #[inline(always)]
    fn zip<const FROM: usize>(mut self) -> Self {
        if const { N >= FROM } {
            let old = self.0;
            for number in 0..N / 2 {
                (self.0[2 * number], self.0[2 * number + 1]) =
                    old[number].interleave(old[number + N / 2]);
            }
        }
        self
    }
}

/// The lanes whose number has `bit` set.
const fn lanes_with_bit(bit: usize) -> u64 {
    !(u64::MAX / ((1 << bit) + 1))
}

/// Exchanges each lane with lane `lane ^ xor`. Since `xor` is a constant, this is one shuffle.
#[inline(always)]
fn swap_lanes<L: Lane, S: Simd>(vector: Vector<L, S>, xor: usize) -> Vector<L, S> {
    const BYTES: [u8; 64] = {
        let (mut bytes, mut byte) = ([0; 64], 0);
        while byte < 64 {
            bytes[byte] = byte as u8;
            byte += 1;
        }
        bytes
    };
    let sources =
        S::u8s::from_slice(vector.token(), &BYTES[..S::u8s::LEN]) ^ (xor * size_of::<L>()) as u8;
    if xor * size_of::<L>() < 16 {
        vector.swizzle_dyn_within_blocks(sources & 15)
    } else {
        vector.swizzle_dyn(sources)
    }
}
