//! Parting a node's rows between its children, with no branch that depends on the data.

/// Moves the rows that go left to the front of `order`, and counts them. Each side keeps its order.
///
/// `spare` is at least as long as `order`.
#[inline(always)]
pub fn partition(order: &mut [u16], spare: &mut [u16], goes_left: impl Fn(usize) -> bool) -> usize {
    let (spare, mut n_left) = (&mut spare[..order.len()], 0);
    for at in 0..order.len() {
        // The row is written to both sides, and only the right side's count moves on.
        let row = order[at];
        (order[n_left], spare[at - n_left]) = (row, row);
        n_left += usize::from(goes_left(row.into()));
    }
    let right = &mut order[n_left..];
    right.copy_from_slice(&spare[..right.len()]);
    n_left
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn each_side_keeps_its_order(mut order in prop::collection::vec(0..500u16, 0..200)) {
            let (left, right): (Vec<u16>, Vec<u16>) = order.iter().partition(|&&row| row % 3 == 0);
            prop_assert_eq!(super::partition(&mut order, &mut [0; 200], |row| row % 3 == 0), left.len());
            prop_assert_eq!(order, [left, right].concat());
        }
    }
}
