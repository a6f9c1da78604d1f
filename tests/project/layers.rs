//! Each folder of `src` uses only those that `lib.rs` lists before it.

use std::fs;

const SRC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

#[test]
fn folders_depend_one_way() {
    let lib = fs::read_to_string(format!("{SRC}/lib.rs")).unwrap();
    let folders: Vec<_> =
        lib.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    for (place, folder) in folders.iter().enumerate() {
        let files: Vec<_> = glob::glob(&format!("{SRC}/{folder}/**/*.rs")).unwrap().collect();
        assert!(!files.is_empty(), "{folder} has no files");
        for file in files.into_iter().map(Result::unwrap) {
            let code = fs::read_to_string(&file).unwrap();
            assert!(!code.contains("crate::{"), "{} hides what it uses", file.display());
            for later in &folders[place + 1..] {
                assert!(
                    !code.contains(&format!("crate::{later}")),
                    "{} uses {later}",
                    file.display()
                );
            }
        }
    }
}
