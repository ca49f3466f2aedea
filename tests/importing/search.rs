use headroom::import::presets::{self, Preset};
use headroom::search::{matching, resembling};

fn ids(presets: Vec<Preset>) -> Vec<&'static str> {
    presets.iter().map(|preset| preset.id).collect()
}

#[test]
fn a_query_may_be_spaced_and_ordered_freely() {
    for query in ["llama3.1 8b", "8B LLAMA 3.1", " llama-3.1-8b", "lla 3.1 8"] {
        assert!(ids(matching(query)).contains(&"llama-3.1-8b"), "{query}");
        assert!(!ids(matching(query)).contains(&"llama-3.1-70b"), "{query}");
    }
    assert!(matching("no such thing").is_empty());
    assert_eq!(matching("").len(), presets::all().count());
}

#[test]
fn every_preset_is_found_by_its_name() {
    for preset in presets::all() {
        assert!(ids(matching(preset.name)).contains(&preset.id), "{}", preset.name);
    }
}

#[test]
fn a_repository_suggests_its_own_preset_or_else_its_family_at_that_size() {
    assert_eq!(ids(resembling("Meta-Llama-3.1-8B-Instruct-GGUF")), ["llama-3.1-8b"]);
    assert!(ids(resembling("Llama-9-405B")).contains(&"llama-3.1-405b"));
    assert!(resembling("Novel-8B").is_empty());
}
