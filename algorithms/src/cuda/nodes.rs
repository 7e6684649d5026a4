//! Reads the nodes of a captured graph: their order, and their names.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr};

use cudarc::driver::sys::{self, CUDA_KERNEL_NODE_PARAMS, CUgraph, CUgraphNode, CUresult};

use super::driver::{call, check};
use crate::Error;

/// The graph's nodes, each after those that it depends on. The driver lists them in no set order.
pub(super) fn in_order(graph: CUgraph) -> Result<Vec<CUgraphNode>, Error> {
    // SAFETY: the graph is live, and `list` gives room for the count.
    let all = list(|room, count| unsafe { call!(cuGraphGetNodes(graph, room, count)) })?;
    let (mut ordered, mut placed) = (Vec::new(), HashSet::new());
    let mut stack = Vec::from_iter(all.into_iter().rev());
    while let Some(node) = stack.pop() {
        let mut earlier = dependencies(node)?;
        earlier.retain(|earlier| !placed.contains(earlier));
        if !earlier.is_empty() {
            stack.push(node);
            stack.extend(earlier);
        } else if placed.insert(node) {
            ordered.push(node);
        }
    }
    Ok(ordered)
}

/// The call of CUDA 12.0 refuses a kernel that may start before the last one ends, so this uses a
/// later one, which also describes each edge in 8 bytes.
fn dependencies(node: CUgraphNode) -> Result<Vec<CUgraphNode>, Error> {
    const NAME: &str = "cuGraphNodeGetDependencies_v2";
    type Ask =
        unsafe extern "C" fn(CUgraphNode, *mut CUgraphNode, *mut u64, *mut usize) -> CUresult;
    // SAFETY: cuda.h gives the function this type.
    let ask = unsafe { sys::culib().get::<Ask>(NAME) }.map_err(|_| {
        Error::Unsupported("timing each kernel needs a driver for CUDA 12.3 or later".to_owned())
    })?;
    list(|room, count| {
        let mut edges = vec![0; *count];
        let edges = if room.is_null() { ptr::null_mut() } else { edges.as_mut_ptr() };
        // SAFETY: the node is live, and both lists have room for the count.
        check(NAME, unsafe { ask(node, room, edges, count) })
    })
}

/// Asks the driver for the length of a list of nodes, and then for the list.
fn list(
    ask: impl Fn(*mut CUgraphNode, &mut usize) -> Result<(), Error>,
) -> Result<Vec<CUgraphNode>, Error> {
    let mut count = 0;
    ask(ptr::null_mut(), &mut count)?;
    let mut nodes = vec![ptr::null_mut(); count];
    if count > 0 {
        ask(nodes.as_mut_ptr(), &mut count)?;
    }
    Ok(nodes)
}

/// The name of a node's kernel, or else its kind.
pub(super) fn name(node: CUgraphNode) -> Result<String, Error> {
    // A number from cuda.h, since a newer driver has kinds that cudarc's enum lacks.
    let mut kind = 0_u32;
    // SAFETY: the node is live, and the enum has the size of this number.
    unsafe { call!(cuGraphNodeGetType(node, (&raw mut kind).cast())) }?;
    let name = match kind {
        0 => symbol(node).map_or("kernel", plain_name),
        1 => "copy",
        2 => "memset",
        _ => "other",
    };
    Ok(name.to_owned())
}

/// The symbol of a kernel's node, if the driver can tell it.
fn symbol<'a>(node: CUgraphNode) -> Option<&'a str> {
    type GetName = unsafe extern "C" fn(*mut *const c_char, *mut c_void) -> u32;
    // SAFETY: zeros are valid parameters, both functions have this type, and a name lasts as long
    // as its kernel is loaded.
    unsafe {
        let mut params: CUDA_KERNEL_NODE_PARAMS = mem::zeroed();
        call!(cuGraphKernelNodeGetParams_v2(node, &mut params)).ok()?;
        let (getter, handle) = match params.func.is_null() {
            false => ("cuFuncGetName", params.func.cast()),
            true => ("cuKernelGetName", params.kern.cast()),
        };
        let (getter, mut name) = (sys::culib().get::<GetName>(getter).ok()?, ptr::null());
        let is_named = getter(&mut name, handle) == 0 && !name.is_null();
        is_named.then(|| CStr::from_ptr(name).to_str().ok())?
    }
}

/// A function's own name, without the namespaces and types that C++ puts in its symbol. There each
/// part of a name follows its length, and only a name in a namespace has several parts.
fn plain_name(symbol: &str) -> &str {
    let Some(rest) = symbol.strip_prefix("_Z") else { return symbol };
    let (is_nested, mut rest, mut name) = (rest.starts_with('N'), rest, symbol);
    loop {
        rest = rest.trim_start_matches(['N', 'L']);
        let (length, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        match length.parse().ok().and_then(|length| after.split_at_checked(length)) {
            Some(parts) if is_nested => (name, rest) = parts,
            Some((only, _)) => return only,
            None => return name,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_symbol_gives_its_functions_name() {
        for symbol in ["scan", "_Z4scan5Batch", "_ZL4scanPf", "_ZN3cub6detail4scanIfLi8EEEvPT_"] {
            assert_eq!(super::plain_name(symbol), "scan");
        }
        assert_eq!(super::plain_name("_Z99scan"), "_Z99scan");
    }
}
