//! Cutting a sequence of loads into consecutive parts so that the fullest is least.

use std::ops::Range;

use crate::units::Bytes;

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub held: Bytes,
    /// Needed only while it runs, so a part needs just the largest.
    pub passing: Bytes,
}

impl Load {
    fn with(self, other: Self) -> Self {
        Self { held: self.held + other.held, passing: self.passing.max(other.passing) }
    }

    fn peak(self) -> Bytes {
        self.held + self.passing
    }
}

/// The fullest of at most `parts` parts.
pub fn fullest(loads: &[Load], parts: u64) -> Range<usize> {
    let heaviest = loads.iter().map(|load| load.peak()).max().unwrap_or_default();
    let mut limit = heaviest.max(loads.iter().map(|load| load.held).sum::<Bytes>().share(1, parts));
    loop {
        let (mut used, mut start, mut load) = (1, 0, Load::default());
        let mut fullest = (Bytes::ZERO, 0..0);
        // The least limit that would change the cuts.
        let mut next_limit = Bytes(u64::MAX);
        for (index, &next) in loads.iter().enumerate() {
            load = load.with(next);
            if load.peak() > limit {
                next_limit = next_limit.min(load.peak());
                (used, start, load) = (used + 1, index, next);
            }
            if load.peak() >= fullest.0 {
                fullest = (load.peak(), start..index + 1);
            }
        }
        if used <= parts {
            return fullest.1;
        }
        limit = next_limit;
    }
}
