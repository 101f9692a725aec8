//! Small classic data sets and seeded generators.
