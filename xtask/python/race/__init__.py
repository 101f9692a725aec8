"""The Python half of `cargo xtask bench`: the rows, their data, the peers and the scoring."""
