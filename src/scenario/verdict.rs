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
/// How far all but the weights may be off, either way, where no trace stands behind them.
pub const APPROXIMATE_PERCENT: u64 = 30;

impl Verdict {
    /// `doubt` widens the band in which the verdict is `Tight`.
    pub fn of(total: Bytes, doubt: Bytes, capacity: Bytes) -> Self {
        if total + doubt + total.percent(MAY_NEED_MORE_PERCENT) <= capacity {
            Self::Fits
        } else if total - doubt - total.percent(MAY_NEED_LESS_PERCENT) <= capacity {
            Self::Tight
        } else {
            Self::TooBig
        }
    }
}
