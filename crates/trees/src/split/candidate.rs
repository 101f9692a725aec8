//! A split as the search finds it, before ranks become values.

/// A split in terms of ranks. `missing_left` is `None` if the node has no missing values.
#[derive(Clone, Debug)]
pub enum RankRule {
    /// Ranks up to `below` go left. The next in the node is `above`, which may be [`MISSING`](crate::ranks::MISSING).
    Between { below: u32, above: u32, missing_left: Option<bool> },
    /// Values up to `threshold`, which are the ranks up to `rank`, go left.
    Threshold { rank: u32, threshold: f64, missing_left: Option<bool> },
    /// The ranks of the left and the right side, each in rising order.
    Categories(Box<[Vec<u32>; 2]>),
}

impl RankRule {
    pub fn between(below: u32, above: u32, missing_left: Option<bool>) -> Self {
        Self::Between { below, above, missing_left }
    }

    pub fn categories(ranks: &[u32], goes_left: impl Fn(usize) -> bool) -> Self {
        let mut sides = Box::<[Vec<u32>; 2]>::default();
        for (number, &rank) in ranks.iter().enumerate() {
            sides[usize::from(!goes_left(number))].push(rank);
        }
        Self::Categories(sides)
    }
}

#[derive(Clone, Debug)]
pub struct SplitCandidate {
    /// In the node's rescaled units.
    pub gain: f64,
    pub rule: RankRule,
}
