use crate::choice::choices;
use crate::units::Bytes;

choices! {
    /// From best to worst.
    #[derive(PartialOrd, Ord)]
    Verdict {
        Fits = "fits", "Fits";
        /// The capacity lies within the estimate's error.
        Tight = "tight", "Tight";
        TooBig = "too-big", "Too big";
    }
}

/// The allocator's slack is allowed its median of 2%, but is over 6% one time in four; the last
/// 1% is for the tensors themselves.
const MAY_NEED_MORE_PERCENT: u64 = 5;
/// There may be no slack at all.
const MAY_NEED_LESS_PERCENT: u64 = 2;
/// How far all but the weights may be off, either way, in an approximate estimate.
const APPROXIMATE_PERCENT: u64 = 30;

impl Verdict {
    /// For a job under PyTorch's allocator. `doubt` widens the band in which it is `Tight`.
    pub fn of(total: Bytes, doubt: Bytes, capacity: Bytes) -> Self {
        let band = [MAY_NEED_LESS_PERCENT, MAY_NEED_MORE_PERCENT]
            .map(|percent| doubt + total.percent(percent));
        Self::within(total, band, capacity)
    }

    pub(super) fn within(total: Bytes, [less, more]: [Bytes; 2], capacity: Bytes) -> Self {
        if total + more <= capacity {
            Self::Fits
        } else if total - less <= capacity {
            Self::Tight
        } else {
            Self::TooBig
        }
    }

    /// `working` is all but the weights.
    pub(super) fn doubt_of(working: Bytes, is_approximate: bool) -> Bytes {
        working.percent(if is_approximate { APPROXIMATE_PERCENT } else { 0 })
    }
}
