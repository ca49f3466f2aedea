//! Gathers the splitter's modules into a few files. It makes one for each set of parts that share
//! code, which would be dozens of requests.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex_lite::Regex;

use crate::tools::Outcome;

/// Each file, and those that must come with it. All but `common` and `shared` are parts of
/// src/ui/parts.rs. Code goes into the last file that comes with every part that uses it.
const PACKS: [(&str, &[&str]); 9] = [
    ("common", &[]),
    ("pytorch", &["common"]),
    ("engines", &["common"]),
    ("report", &["pytorch"]),
    ("details", &["report", "engines"]),
    ("shared", &["details"]),
    ("advice", &["shared"]),
    ("exports", &["shared"]),
    ("importer", &["shared"]),
];
const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";

/// Packs the modules in `pieces` into `folder`, and replaces the splitter's loader with ours.
pub fn write(pieces: &Path, folder: &Path) -> Outcome {
    let loader = pieces.join("__wasm_split.js");
    let listing = fs::read_to_string(&loader)?;
    let mut packs = PACKS.map(|_| EMPTY_MODULE.to_vec());
    let mut add = |module: &str, users: &str| -> Outcome {
        let serves =
            |&(pack, _): &(&str, _)| users.split(", ").all(|user| loaded_with(user).contains(pack));
        let index = PACKS.iter().rposition(serves).ok_or(format!("no pack serves {users}"))?;
        packs[index].extend(custom_section(&fs::read(pieces.join(module).with_extension("wasm"))?));
        Ok(())
    };
    for shared in Regex::new(r"/\* (.+) \*/\s*const __(chunk_\d+)")?.captures_iter(&listing) {
        add(&shared[2], &shared[1])?;
    }
    for own in Regex::new(r#""\./(split_(\w+))\.wasm""#)?.captures_iter(&listing) {
        add(&own[1], &own[2])?;
    }

    let mut script = "import { initSync } from './main.js';\n".to_owned();
    script += "import { loader } from '../../public/parts.js';\n";
    for ((name, _), pack) in PACKS.iter().zip(packs) {
        fs::write(folder.join(name).with_extension("wasm"), pack)?;
        let files: Vec<_> = loaded_with(name).iter().map(|pack| format!("{pack}.wasm")).collect();
        script +=
            &format!("export const __wasm_split_load_{name} = loader(initSync, {files:?});\n");
    }
    Ok(fs::write(loader, script)?)
}

fn loaded_with(part: &str) -> BTreeSet<&'static str> {
    let rows = PACKS.into_iter().filter(|row| row.0 == part);
    rows.flat_map(|(name, needs)| needs.iter().copied().flat_map(loaded_with).chain([name]))
        .collect()
}

fn custom_section(module: &[u8]) -> Vec<u8> {
    let content = [b"\x04part", module].concat();
    // The length, as five bytes of LEB128.
    let digit = |place: usize| (content.len() >> (7 * place)) as u8 & 0x7f;
    let length = (0..5).map(|place| digit(place) | if place < 4 { 0x80 } else { 0 });
    [0].into_iter().chain(length).chain(content.iter().copied()).collect()
}
