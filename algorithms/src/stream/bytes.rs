//! A partial result as bytes, for another process to merge or to go on with.
//!
//! The bytes are little-endian 64-bit words: the magic, the type's name, k, the direction, the rows,
//! the number of runs of positions, each run's start and length, and then each row's best values,
//! as a position and the value's bits.

use super::StreamSelector;
use crate::order::{Encoding, Lane};
use crate::shortlist::Shortlist;
use crate::{Element, Error};

/// Its last character is the format's version.
const MAGIC: u64 = u64::from_le_bytes(*b"topkstr1");

impl<T: Element> StreamSelector<T> {
    /// The settings and the partial result, in 16 bytes for each value of the answer and for each
    /// run of positions. Any machine and any later release can read them.
    ///
    /// ```
    /// use topk_lab::StreamSelector;
    ///
    /// let mut here = StreamSelector::new(1);
    /// here.push(&[3, 8])?;
    /// let mut there = StreamSelector::<i32>::from_bytes(&here.to_bytes())?;
    /// there.push(&[9])?;
    /// assert_eq!(there.best().indices(), [2]);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let (best, runs) = (self.best(), self.coverage.runs());
        let (k, largest) = (self.goal.k as u64, self.goal.direction.is_largest().into());
        let head = [MAGIC, name::<T>(), k, largest, self.rows as u64, runs.len() as u64];
        let values = best.values().iter().map(|&value| to_word(value));
        let pairs = runs.chain(best.indices().iter().copied().zip(values));
        head.into_iter()
            .chain(pairs.flat_map(<[u64; 2]>::from))
            .flat_map(u64::to_le_bytes)
            .collect()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote for the same element type. A stream of `i32`
    /// can also be read as a narrower integer type, if that holds its best values.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (words, odd) = bytes.as_chunks();
        let words: Vec<_> = words.iter().map(|&word| u64::from_le_bytes(word)).collect();
        match words[..] {
            [MAGIC, dtype, ref rest @ ..] if dtype != name::<T>() && !narrows::<T>(dtype, rest) => {
                Err(Error::Mismatch(format!("the stored stream is not of {} values", T::DTYPE)))
            }
            [MAGIC, _, ref rest @ ..] if odd.is_empty() => {
                Self::from_words(rest).ok_or_else(damaged)
            }
            _ => Err(damaged()),
        }
    }

    fn from_words(words: &[u64]) -> Option<Self> {
        let (&[k, largest @ (0 | 1), rows, runs], rest) = words.split_first_chunk()? else {
            return None;
        };
        let (pairs, []) = rest.as_chunks::<2>() else { return None };
        let (runs, best) = pairs.split_at_checked(runs.try_into().ok()?)?;
        let mut stream = Self::new(k.try_into().unwrap_or(usize::MAX))
            .with_largest(largest == 1)
            .with_rows(rows.try_into().ok()?);
        runs.iter().try_for_each(|&[start, len]| stream.coverage.add(start, len)).ok()?;
        if stream.width().checked_mul(stream.rows)? != best.len() {
            return None;
        }
        for row in best.chunks(stream.width().max(1)) {
            let mut positions: Vec<_> = row.iter().map(|&[position, _]| position).collect();
            positions.sort_unstable();
            let all_seen = positions.iter().all(|&position| stream.coverage.contains(position));
            if !all_seen || !positions.is_sorted_by(|a, b| a < b) {
                return None;
            }
            let mut list = Shortlist::new();
            for &[position, word] in row {
                stream.goal.offer(&mut list, position, from_word(word));
            }
            stream.lists.push(list);
        }
        Some(stream)
    }
}

/// Whether `words`, which follow the name `dtype`, are a stream of `i32` whose values all fit in `T`.
fn narrows<T: Element>(dtype: u64, words: &[u64]) -> bool {
    let range = match T::ENCODING {
        _ if dtype != name::<i32>() || T::KEY_BITS >= i32::BITS => return false,
        Encoding::Signed => T::Lane::MIN.into()..=T::Lane::MAX.into(),
        Encoding::Unsigned => 0..=(1 << T::KEY_BITS.min(i32::BITS)) - 1,
        Encoding::Float { .. } => return false,
    };
    let [_, _, _, runs, pairs @ ..] = words else { return false };
    let mut best = pairs.as_chunks().0.iter().skip(*runs as usize);
    best.all(|&[_, word]| range.contains(&(word as i64)))
}

fn damaged() -> Error {
    Error::Invalid("the bytes are not a stored stream, or are cut off or damaged".into())
}

fn name<T: Element>() -> u64 {
    T::DTYPE.name().bytes().rfold(0, |later, byte| later << 8 | u64::from(byte))
}

fn to_word<T: Element>(value: T) -> u64 {
    Into::<i64>::into(bytemuck::cast::<T, T::Lane>(value)) as u64
}

fn from_word<T: Element>(word: u64) -> T {
    bytemuck::cast(T::Lane::wrap(word as i64))
}
