//! Makes a function of each chapter, whose body is the chapter's Rust blocks in order.
//!
//! Every other line becomes blank, so an error at line 80 of `ridge.rs` is at line 80 of `ridge.md`.

#[expect(dead_code, reason = "only the tests read the prose")]
#[path = "src/chapter.rs"]
mod chapter;

use std::path::PathBuf;
use std::{env, fs, io};

use chapter::{Chapter, END_OF_OUTPUT, Line};

fn main() -> io::Result<()> {
    let watch = |file: &str| {
        println!("cargo::rerun-if-changed={}", chapter::folder().join(file).display());
    };
    // A new chapter shows in the summary. To watch the folder would rebuild after every figure.
    watch("../SUMMARY.md");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut list = String::new();
    for chapter in Chapter::all() {
        let code = chapter.lines().map(|line| match line {
            Line::Code("rust", code) => format!("{code}\n"),
            Line::Open("output") => format!("print!({END_OF_OUTPUT:?});\n"),
            _ => "\n".into(),
        });
        let (name, code) = (&chapter.name, code.collect::<String>());
        watch(&format!("{name}.md"));
        let path = out.join(format!("{name}.rs"));
        fs::write(&path, format!("|| {{ {code} Ok(()) }}"))?;
        list += &format!("({name:?}, include!({path:?})),");
    }
    fs::write(out.join("chapters.rs"), format!("&[{list}]"))
}
