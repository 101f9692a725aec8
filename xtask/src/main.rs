//! Benchmarks and repository checks.

fn main() {}
