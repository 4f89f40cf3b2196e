//! Instruction selection in an e-graph.

mod facts;
mod graph;

pub use facts::Facts;
pub use graph::{Class, ENode, Graph, Members, Offer};
