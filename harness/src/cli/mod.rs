//! The command line. Each verb has a file, which turns its flags into a call and the result into text.

mod axis_flags;
mod compare;
mod doctor;
mod explain;
mod export;
mod filter;
mod hunt;
mod list;
mod new;
mod pack;
mod plugin_flags;
mod report;
mod reproduce;
mod run;
mod sample;
mod select;
mod tune;
mod verbs;
mod verdict;
mod verify;

pub use verbs::main;
