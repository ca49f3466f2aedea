//! Cutting a sequence of loads into consecutive parts so that the fullest is least.

use std::ops::Range;

use crate::units::Bytes;

/// The fullest of at most `parts` parts.
pub fn fullest(loads: &[Bytes], parts: u64) -> Range<usize> {
    let heaviest = loads.iter().copied().max().unwrap_or_default();
    let mut limit = heaviest.max(loads.iter().copied().sum::<Bytes>().share(1, parts));
    loop {
        let (mut used, mut start, mut load) = (1, 0, Bytes::ZERO);
        let mut fullest = (Bytes::ZERO, 0..0);
        // The least limit that would change the cuts.
        let mut next_limit = Bytes(u64::MAX);
        for (index, &next) in loads.iter().enumerate() {
            if load + next > limit {
                next_limit = next_limit.min(load + next);
                (used, start, load) = (used + 1, index, Bytes::ZERO);
            }
            load += next;
            if load >= fullest.0 {
                fullest = (load, start..index + 1);
            }
        }
        if used <= parts {
            return fullest.1;
        }
        limit = next_limit;
    }
}
