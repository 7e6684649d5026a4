//! The `decoding` task. A call is one step on one row of logits: find the constraint's mask, draw a
//! token, and advance the constraint. The problem's k is top-k.
//!
//! A plugin keeps its text from call to call, and starts a new one after end of text or when it is
//! full. Its answer is the text so far, padded with n, which tells the checker what state it was in.
//!
//! On a GPU a call takes a batch of rows, each with its own text. With no constraint, a text there
//! has one place, so that no kernel is timed for keeping it.

mod checker;
mod cuda;
mod native;
mod step;
mod task;

pub(super) use task::Decoding;
