//! Gives the binaries that load on first use names that change with their content, so that no
//! cache can pair one release's page with another's part. Trunk does that only for the main one.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// `index.html` lists each part as `<template id="part-NAME" …>`.
pub fn stamp(site: &Path) -> io::Result<()> {
    let listing = fs::read_to_string(site.join("index.html"))?;
    let mut page = listing.clone();
    for name in listing.split("id=\"part-").skip(1).filter_map(|rest| rest.split('"').next()) {
        let files = [format!("{name}.js"), format!("{name}_bg.wasm")];
        let mut hasher = DefaultHasher::new();
        for file in &files {
            fs::read(site.join(file))?.hash(&mut hasher);
        }
        for file in &files {
            let stamped = file.replacen(name, &format!("{name}-{:016x}", hasher.finish()), 1);
            fs::rename(site.join(file), site.join(&stamped))?;
            page = page.replace(&format!("\"./{file}\""), &format!("\"./{stamped}\""));
        }
    }
    fs::write(site.join("index.html"), page)
}
