//! Lists the files of this folder for `lib.rs` to embed.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");

    let mut paths = Vec::new();
    for entry in walkdir::WalkDir::new(".") {
        let entry = entry?;
        // Editors leave hidden lock files such as `.#fs.tn`.
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if !is_hidden
            && (entry.path().extension().is_some_and(|it| it == "tn")
                || entry.path().parent() == Some("./boards".as_ref()))
        {
            paths.push(entry.path().strip_prefix(".")?.to_string_lossy().replace('\\', "/"));
        }
    }
    // Load order decides the order of generated code, so it must not depend on the file system.
    paths.sort();

    let [mut files, mut boards] = [String::new(), String::new()];
    for path in &paths {
        let (list, name) = path.strip_prefix("boards/").map_or((&mut files, &**path), |name| (&mut boards, name));
        writeln!(list, r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))),"#)?;
    }
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("files.rs"), format!("&[{files}]"))?;
    std::fs::write(out.join("boards.rs"), format!("&[{boards}]"))?;
    Ok(())
}
