//! Imports run one way: src/lib.rs declares its modules in paragraphs, lowest first.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            vec![path.with_extension("rs")].into_iter().filter(|file| file.exists()).collect()
        }
    }
}

#[test]
fn a_module_imports_only_from_lower_rows() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap().replace('\r', "");
    let mut lower = Vec::new();
    for paragraph in lib.split("\n\n") {
        let row: Vec<_> = paragraph
            .lines()
            .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
            .collect();
        for module in &row {
            let files = sources(&src.join(module));
            assert!(!files.is_empty(), "{module} has no source");
            for file in files {
                let text = fs::read_to_string(&file).unwrap();
                for path in text.split("crate::").skip(1) {
                    let named = match path.strip_prefix('{') {
                        Some(list) => list.split('}').next().unwrap().split(',').collect(),
                        None => vec![path],
                    };
                    for name in named {
                        let name = name
                            .trim()
                            .split(|c: char| !c.is_alphanumeric() && c != '_')
                            .next()
                            .unwrap();
                        assert!(
                            name == *module || lower.contains(&name),
                            "{} imports {name}",
                            file.display()
                        );
                    }
                }
            }
        }
        lower.extend(row);
    }
    assert!(lower.contains(&"ui"));
}
