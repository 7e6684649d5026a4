//! The one place that turns a name or a file into a plugin: built in, a peer, or the user's own.

mod entry;
mod lookup;
mod peer_cache;
mod peer_list;
mod peers;
mod starter;

pub(crate) use entry::{Entry, Origin};
pub(crate) use lookup::Catalog;
pub(crate) use peer_cache::cuda_peers_finding;
pub(crate) use starter::{Language, Starter};
