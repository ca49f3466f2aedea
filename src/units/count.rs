//! Numbers as people type and read them: `70B`, `7e9`, `8,192`, `32k`. No float is involved, so
//! `params=7.1B` is exactly 7,100,000,000.

use std::fmt;

/// Why some text is not the number asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotACount {
    Empty,
    Negative,
    Malformed,
    AmbiguousComma,
    Fractional,
    TooLarge,
}

impl fmt::Display for NotACount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Empty => "it is empty",
            Self::Negative => "it is negative",
            Self::Malformed => "it is not a number",
            Self::AmbiguousComma => "its separator is ambiguous; write decimals with a point",
            Self::Fractional => "it is not a whole number",
            Self::TooLarge => "it is too large",
        })
    }
}

/// A whole number, where `k` stands for `kilo`: 1,024 for tokens and 1,000 for all else.
pub fn parse(text: &str, kilo: u64) -> Result<u64, NotACount> {
    let text = text.trim().to_ascii_lowercase();
    let suffixes = [('k', kilo), ('m', 10u64.pow(6)), ('b', 10u64.pow(9)), ('t', 10u64.pow(12))];
    let suffixed = |&(suffix, scale): &(char, u64)| Some((text.strip_suffix(suffix)?, scale));
    let (number, scale) = suffixes.iter().find_map(suffixed).unwrap_or((&text, 1));
    if number.is_empty() && scale > 1 {
        return Err(NotACount::Malformed);
    }
    match scaled(number, scale)? {
        (count, true) => Ok(count),
        (_, false) => Err(NotACount::Fractional),
    }
}

/// A decimal number times `scale`, rounded down: `23.5` GiB in bytes.
pub fn parse_decimal(text: &str, scale: u64) -> Result<u64, NotACount> {
    Ok(scaled(&text.to_ascii_lowercase(), scale)?.0)
}

/// The number times `scale`, and whether that is whole.
fn scaled(text: &str, scale: u64) -> Result<(u64, bool), NotACount> {
    let text = text.trim();
    if text.is_empty() {
        return Err(NotACount::Empty);
    }
    if text.starts_with(['-', '−']) {
        return Err(NotACount::Negative);
    }
    let text = text.strip_prefix('+').unwrap_or(text);
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    // In a link, the plus of `7e+9` arrives as a space.
    let exponent: i32 = exponent.trim().parse().or(Err(NotACount::Malformed))?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = if fraction.len() > 1 { fraction.trim_end_matches('0') } else { fraction };
    let digits = ungrouped(whole)? + fraction;
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return Err(NotACount::Malformed);
    }
    let value = digits.parse::<u64>().or(Err(NotACount::TooLarge))?;
    let value = u128::from(value) * u128::from(scale);
    let exponent = exponent.saturating_sub(fraction.len() as i32);
    let power = 10u128.saturating_pow(exponent.unsigned_abs());
    let (value, whole) = if exponent < 0 {
        (value / power, value % power == 0)
    } else {
        (value.saturating_mul(power), true)
    };
    Ok((u64::try_from(value).or(Err(NotACount::TooLarge))?, whole))
}

/// Removes thousands separators. One that is not followed by three digits may be a decimal comma.
fn ungrouped(whole: &str) -> Result<String, NotACount> {
    let groups: Vec<_> = whole.split([',', '_', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let leads = matches!(groups[0].len(), 1..=3) && !groups[0].starts_with('0');
    if groups.len() == 1 || leads && groups[1..].iter().all(|group| group.len() == 3) {
        Ok(groups.concat())
    } else if groups.concat().bytes().all(|digit| digit.is_ascii_digit()) {
        Err(NotACount::AmbiguousComma)
    } else {
        Err(NotACount::Malformed)
    }
}

/// `8,192`
pub fn grouped(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `count / unit` to so many decimals, rounded to the nearest.
pub fn ratio(count: u64, unit: u64, decimals: u32) -> String {
    let scale = 10u128.pow(decimals);
    let value = (u128::from(count) * scale + u128::from(unit / 2)) / u128::from(unit);
    let whole = grouped((value / scale) as u64);
    match decimals as usize {
        0 => whole,
        width => format!("{whole}.{:0width$}", (value % scale) as u64),
    }
}

/// As [`ratio`], with no trailing zero: `23.5`, `24`.
pub fn trimmed_ratio(count: u64, unit: u64, decimals: u32) -> String {
    let text = ratio(count, unit, decimals.max(1));
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Three significant digits: `8.03B`, `124M`.
pub fn short(count: u64) -> String {
    let power = (count.max(1).ilog10() / 3).min(4);
    let unit = 1000u64.pow(power);
    let decimals = 2u32.saturating_sub((count / unit).max(1).ilog10());
    let number = match decimals {
        0 => ratio(count, unit, 0),
        _ => trimmed_ratio(count, unit, decimals),
    };
    number + ["", "k", "M", "B", "T"][power as usize]
}

/// The short form where it loses nothing, else every digit.
pub fn exact(count: u64) -> String {
    let text = short(count);
    if parse(&text, 1000) == Ok(count) { text } else { count.to_string() }
}

/// `1 GPU`, `8 GPUs`
pub fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The largest count from 1 to `most` that `holds`, which must be true of all below it too.
pub fn largest(most: u64, holds: &dyn Fn(u64) -> bool) -> Option<u64> {
    let (mut holding, mut failing) = (0u64, most + 1);
    while holding + 1 < failing {
        let middle = holding.midpoint(failing);
        *(if holds(middle) { &mut holding } else { &mut failing }) = middle;
    }
    (holding > 0).then_some(holding)
}
