//! Keeps each row's count of draws when the batch changes, or goes back to the CPU.

use std::ffi::c_void;

use super::Decoder;
use crate::Error;
use crate::decoding::Sampler;

impl Decoder {
    /// Makes later calls take only the first `rows` rows, whose logits are `stride` elements apart.
    /// The other rows stay where they are. It neither allocates nor waits.
    pub fn reshape(&mut self, rows: usize, stride: usize) -> Result<(), Error> {
        let most = self.recipes.len();
        if !(1..=most).contains(&rows) {
            return Err(Error::Invalid(format!("the decoder takes 1 to {most} rows, not {rows}")));
        }
        let logits = self.logits.clone().with_rows(rows).with_stride(stride);
        logits.validate()?;
        (self.logits, self.drawn) = (logits, self.drawn.clone().with_rows(rows));
        Ok(())
    }

    /// Makes the first rows go on from where the rows of `earlier` are when `stream` gets here, with
    /// their settings and constraints. `earlier` has as many logits in a row, and no more rows.
    ///
    /// It only queues copies. `earlier` is left with what those rows pointed to before, and is fit
    /// only to be dropped.
    ///
    /// # Safety
    /// Both decoders and the stream belong to one context, and the stream is not capturing. The
    /// decoders' other calls do not overlap with the copies.
    pub unsafe fn take_over(
        &mut self,
        earlier: &mut Self,
        stream: *mut c_void,
    ) -> Result<(), Error> {
        let rows = earlier.recipes.len();
        if rows > self.recipes.len() || earlier.logits.n() != self.logits.n() {
            return Err(Error::Mismatch(
                "a decoder takes over only from one with as many logits and no more rows".into(),
            ));
        }
        self.recipes.copy_from(&earlier.recipes, stream.cast())?;
        self.biases[..rows].swap_with_slice(&mut earlier.biases);
        self.cursors.copy_from(&earlier.cursors, stream.cast())?;
        #[cfg(feature = "constraints-core")]
        self.constraints[..rows].swap_with_slice(&mut earlier.constraints);
        Ok(())
    }

    /// Gives each row's count of draws to `sampler`, which then goes on to make the draws that this
    /// would. It is the sampler that the decoder was made from. This waits for the device.
    pub fn hand_back(&self, sampler: &mut Sampler) -> Result<(), Error> {
        self.context.synchronize()?;
        let rows = self.recipes.len();
        let recipes = self.context.aside(|stream| self.recipes.download(0, rows, stream))?;
        sampler.set_draws(recipes.iter().map(|recipe| recipe.draws));
        Ok(())
    }
}
