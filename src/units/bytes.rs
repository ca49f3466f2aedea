use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use super::count;
use crate::choice::{Choice, choices};

/// A size. Arithmetic saturates, so an absurd input ends as "too large", never as a small number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

choices! {
    /// The unit of every size on a screen. Its smaller siblings (MiB or MB) follow from it.
    Unit {
        Gib = "gib", "GiB";
        Gb = "gb", "GB";
    }
}

impl Bytes {
    pub const ZERO: Self = Self(0);
    /// Beyond this, JSON readers lose whole bytes.
    pub const LIMIT: Self = Self(1 << 53);

    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    /// `self × numerator / denominator`, rounded down.
    pub fn share(self, numerator: u64, denominator: u64) -> Self {
        let whole = (self.0 / denominator).saturating_mul(numerator);
        Self(whole.saturating_add((self.0 % denominator).saturating_mul(numerator) / denominator))
    }

    pub fn percent(self, percent: u64) -> Self {
        self.share(percent, 100)
    }
}

impl Unit {
    fn step(self) -> u64 {
        match self {
            Self::Gib => 1024,
            Self::Gb => 1000,
        }
    }

    pub fn bytes(self) -> Bytes {
        Bytes(self.step().pow(3))
    }

    /// The number alone, in this unit: `0.42`, `79.2`, `1,204`.
    pub fn number(self, size: Bytes) -> String {
        rounded(size.0, self.bytes().0)
    }

    /// Always in this unit, so that sizes in one sentence compare at a glance: `79.2 GiB`.
    pub fn show(self, size: Bytes) -> String {
        format!("{} {}", self.number(size), self.label())
    }

    /// In whichever sibling of this unit suits the size: `16.0 KiB`.
    pub fn show_scaled(self, size: Bytes) -> String {
        let names = match self {
            Self::Gib => ["KiB", "MiB", "GiB"],
            Self::Gb => ["kB", "MB", "GB"],
        };
        match size.0.max(1).ilog(self.step()).min(3) {
            0 => format!("{} B", size.0),
            power => {
                let number = rounded(size.0, self.step().pow(power));
                format!("{number} {}", names[power as usize - 1])
            }
        }
    }
}

fn rounded(size: u64, unit: u64) -> String {
    let decimals = match size / unit {
        0..10 => 2,
        10..1000 => 1,
        _ => 0,
    };
    count::ratio(size, unit, decimals)
}

impl Add for Bytes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Bytes {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Bytes {
    type Output = Self;
    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Add::add)
    }
}
