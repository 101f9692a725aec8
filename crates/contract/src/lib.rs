//! The checks that every tuidao model must pass.
