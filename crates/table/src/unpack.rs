//! Taking a table out of its wrappings: gzip, zstd, a zip archive or a workbook.

use std::io::Read;

use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Result};

use crate::block_reader::{Bytes, Input};
use crate::expansion::{Archive, Codec};
use crate::file::{read_failed, temporary_file};
use crate::options::ReadOptions;
#[cfg(feature = "workbooks")]
use crate::workbook;

/// The table in `input`, after changing `options` to suit it.
pub fn unpack<'a>(input: Input<'a>, options: &mut ReadOptions) -> Result<Input<'a>> {
    let mut bytes = match input {
        Input::Bytes(bytes) => bytes,
        #[cfg(feature = "parquet")]
        folder => return Ok(folder),
    };
    // One layer of compression bounds the expansion. A workbook may lie inside it.
    for is_outermost in [true, false] {
        let head;
        (head, bytes) = bytes.peek().map_err(read_failed)?;
        let nested = || Error::input("the file is compressed twice").with_remedy("unpack it first");
        #[cfg(feature = "workbooks")]
        if head.starts_with(workbook::XLS_MAGIC) {
            let text = workbook::xls_as_text(bytes.spooled()?, options)?;
            return Ok(Input::Bytes(Bytes::File(text)));
        }
        bytes = if let Some(codec) = Codec::of(&head) {
            if !is_outermost {
                return Err(nested());
            }
            options.notes.push(format!("The file is compressed with {}.", codec.name()));
            let content: Box<dyn Read> = codec.decode(bytes.into_stream())?;
            Bytes::Stream(content)
        } else if head.starts_with(b"PK\x03\x04") {
            let archive = Archive::open(bytes.spooled()?)?;
            if archive.has("[Content_Types].xml") || archive.has("META-INF/manifest.xml") {
                #[cfg(feature = "workbooks")]
                return Ok(Input::Bytes(Bytes::File(workbook::zipped_as_text(archive, options)?)));
                #[cfg(not(feature = "workbooks"))]
                return Err(Error::input(
                    "this is a workbook, which needs the `workbooks` feature",
                ));
            }
            if !is_outermost {
                return Err(nested());
            }
            only_file(archive, options)?
        } else {
            break;
        };
    }
    Ok(Input::Bytes(bytes))
}

/// The one file of `archive`, besides folders and what a system hides in it.
fn only_file(mut archive: Archive, options: &mut ReadOptions) -> Result<Bytes<'static>> {
    let is_hidden = |part: &str| part == "__MACOSX" || (part.starts_with('.') && part != ".");
    let is_file = |name: &str| !name.ends_with('/') && !name.split('/').any(is_hidden);
    let name = |at: usize| &archive.entries[at].0;
    let files: Vec<usize> = (0..archive.entries.len()).filter(|&at| is_file(name(at))).collect();
    let [at] = files[..] else {
        let names: Vec<String> = files.iter().take(5).map(|&at| quoted(name(at))).collect();
        let problem = format!(
            "the zip archive holds {} files, and not one: {}",
            files.len(),
            names.join(", ")
        );
        return Err(Error::input(problem).with_remedy("unpack the one with the table"));
    };
    options.notes.push(format!("The file is {}, from a zip archive.", quoted(name(at))));
    let mut file = temporary_file()?;
    archive.extract(at, &mut file).map(|()| Bytes::File(file))
}
