//! What results say of the choices that `topk tune` had stored.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::contender::{Contender, Params};

/// What `auto` meant for some of a plugin's parameters, on one device and one class of shapes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChoiceRecord {
    /// The name of the GPU, or `cpu`.
    pub device: String,
    pub plugin: String,
    /// Such as `bits=32 sorted rows=64 n=131072 k=64`.
    pub class: String,
    pub params: Params,
}

impl fmt::Display for ChoiceRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contender = Contender { algo: self.plugin.clone(), params: self.params.clone() };
        write!(f, "{contender} for {}", self.class)
    }
}
