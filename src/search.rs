//! Finding presets by name.

use crate::import::presets::{self, Preset};

const SUGGESTIONS: usize = 3;

/// Those with every word of the query, however it is spaced: `llama3.1 8b`, `Qwen 3`.
pub fn matching(query: &str) -> Vec<Preset> {
    let wanted = words(query);
    let by = |fits: fn(&str, &str) -> bool| -> Vec<Preset> {
        let has_all = |preset: &Preset| {
            let known = [words(preset.name), words(preset.id)].concat();
            wanted.iter().all(|wanted| known.iter().any(|known| fits(known, wanted)))
        };
        presets::all().filter(has_all).collect()
    };
    // Whole words come first, so that `qwen 3` leads with Qwen3 and not with Qwen2.5 32B.
    let mut found = by(|known, wanted| known == wanted);
    for preset in by(|known, wanted| known.starts_with(wanted)) {
        if found.iter().all(|earlier| earlier.id != preset.id) {
            found.push(preset);
        }
    }
    found
}

/// Those that a repository of this name may be a copy or a tuning of.
pub fn resembling(name: &str) -> Vec<Preset> {
    let given = words(name);
    let is_size = |word: &&String| word.starts_with(char::is_numeric) && word.ends_with(['b', 'm']);
    let by = |fits: &dyn Fn(&[String]) -> bool| -> Vec<Preset> {
        presets::all().filter(|preset| fits(&words(preset.id))).take(SUGGESTIONS).collect()
    };
    let same_name = by(&|known| known.iter().all(|word| given.contains(word)));
    if !same_name.is_empty() {
        return same_name;
    }
    // Releases of one family at one size mostly share a shape.
    by(&|known| {
        let family_and_size = [known.first(), known.iter().find(is_size)];
        family_and_size.iter().all(|word| word.is_some_and(|word| given.contains(word)))
    })
}

/// `Qwen2.5-7B` is `qwen`, `2.5` and `7b`.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.chars().map(|letter| letter.to_ascii_lowercase()) {
        if letter.is_ascii_digit() && spaced.ends_with(char::is_alphabetic) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() || letter == '.' { letter } else { ' ' });
    }
    spaced.split(' ').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
