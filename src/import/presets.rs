//! Well-known models, as shape figures that go through the same reader as a `config.json`.

use super::{Model, Origin, config};

/// One preset a line, between tabs: the id in links, which never changes, the name, the keys.
const TABLE: &str = include_str!("presets.tsv");

#[derive(Clone, Copy)]
pub struct Preset {
    pub id: &'static str,
    pub name: &'static str,
    pub config: &'static str,
}

pub fn all() -> impl Iterator<Item = Preset> {
    TABLE.lines().filter_map(|line| {
        let mut fields = line.split('\t');
        Some(Preset { id: fields.next()?, name: fields.next()?, config: fields.next()? })
    })
}

pub fn find(id: &str) -> Option<Model> {
    let preset = all().find(|preset| preset.id.eq_ignore_ascii_case(id))?;
    let config::Reading { architecture, notes, .. } = config::read(preset.config).ok()?;
    Some(Model::new(Origin::Preset(preset.id), preset.name.to_owned(), architecture, notes))
}
