//! The plain algorithms and the figures of the book.
