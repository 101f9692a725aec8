//! Random streams that depend on a seed and a position, never on the thread that draws them.

use rand::SeedableRng;

/// The generator behind every draw. Its values are stable across versions of `rand`.
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// The seed of every fit that is not given one.
pub const DEFAULT_SEED: u64 = 0;

/// The stream at `keys` under `seed`, such as `&[tree]` or `&[round, class]`.
pub fn stream(seed: u64, keys: &[u64]) -> Generator {
    Generator::seed_from_u64(hash(seed, keys))
}

/// 64 well-mixed bits for `keys` under `seed`: one draw with no generator to set up.
#[inline]
pub fn hash(seed: u64, keys: &[u64]) -> u64 {
    keys.iter().fold(mix(seed), |state, &key| mix(state ^ key))
}

/// One step of SplitMix64, a bijection in which each input bit flips half of the output bits.
#[inline]
fn mix(z: u64) -> u64 {
    let z = z.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seed_and_keys_do_not_stand_in_for_each_other() {
        let mut draws = Vec::new();
        for seed in 0..20 {
            for a in 0..20 {
                draws.extend((0..20).map(|b| hash(seed, &[a, b])));
            }
        }
        draws.sort_unstable();
        draws.dedup();
        assert_eq!(draws.len(), 8000);
    }
}
