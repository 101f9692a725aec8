//! The levels of a frame's categorical columns, which XGBoost saves since 3.1.

use tuidao_core::label::AnyLabel;

use super::file::{ColumnLevels, Version};
use crate::Result;
use crate::import::refusal::{refusal, require};

/// The levels in the order of their codes. None if the column is a number, or they were lost.
pub fn levels(column: &ColumnLevels, version: Version) -> Result<Vec<AnyLabel>> {
    let Some(offsets) = &column.offsets else {
        // UBJSON has no wide unsigned types, so XGBoost writes their bits as signed ones.
        let integer = |&value: &i64| match column.value_kind {
            Some(U16_ARRAY) => i128::from(value as u16),
            Some(U32_ARRAY) => i128::from(value as u32),
            Some(U64_ARRAY) => i128::from(value as u64),
            _ => i128::from(value),
        };
        return Ok(column.values.iter().map(integer).map(AnyLabel::Integer).collect());
    };
    // Bytes are signed before 3.5.
    let bytes: Vec<u8> = column.values.iter().map(|&byte| byte as u8).collect();
    // Before 3.4, the offsets of a pandas column count characters, and the bytes are cut short at
    // the last offset. Beyond ASCII, the levels cannot be recovered from that.
    if version < Version([3, 4, 0]) && !bytes.is_ascii() {
        return Ok(Vec::new());
    }
    let is_in_range = offsets.is_sorted() && offsets.last().is_none_or(|&end| end <= bytes.len());
    require(is_in_range, "the offsets of its categories are wrong")?;
    let text = |ends: &[usize]| {
        let text = String::from_utf8(bytes[ends[0]..ends[1]].to_vec());
        text.map(AnyLabel::Text).map_err(|_| refusal("a category's name is not UTF-8"))
    };
    offsets.windows(2).map(text).collect()
}

// XGBoost's `ValueKind`s.
const U16_ARRAY: u8 = 12;
const U32_ARRAY: u8 = 14;
const U64_ARRAY: u8 = 16;
