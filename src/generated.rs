//! What `build.rs` makes of `patterns/`: the tables, and a constant or function for each name.

include!(concat!(env!("OUT_DIR"), "/generated.rs"));
