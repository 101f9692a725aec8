//! Decision trees and random forests with exact splits.
