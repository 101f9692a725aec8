//! Class labels. Models work on class indices; labels are only looked up at the two ends.

mod class_weight;
mod classes;
mod types;

pub use class_weight::{ClassWeight, class_totals};
pub use classes::{Classes, MAX_CLASSES};
pub use types::{AnyLabel, Class, EnumLabel, Label, printable};
