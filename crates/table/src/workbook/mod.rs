//! A sheet of an xlsx, xls or ods workbook as CSV text, so that one set of rules reads both.
//!
//! calamine parses the file. Its cells go into a `sheet`, whose `merged` cells are resolved. Each row
//! then becomes the line of the same number.

mod merged;
mod ods;
mod sheet;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{
    Data, Dimensions, Ods, Range, Reader, SheetType, SheetVisible, Xls, XlsOptions, Xlsx,
};
use tuidao_core::cell::text::quoted;
use tuidao_core::frame::Names;
use tuidao_core::{Error, Result, memory};

use crate::expansion::{Archive, damaged_zip};
use crate::file::read_failed;
use crate::options::{ReadOptions, Separator};
use sheet::Sheet;

/// The first bytes of a compound file, in which xls and encrypted xlsx are stored.
pub const XLS_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
/// calamine holds every cell of an xls or ods file at once, in about this many bytes with its formula.
const BYTES_PER_CELL: u64 = 128;
/// The most cells of an xls file. A full sheet has 65,536 rows of 256.
const MAX_XLS_CELLS: u64 = 1 << 25;

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::input(format!("the workbook is damaged, or cannot be opened: {why}"))
}

fn ensure_memory(bytes: u64) -> Result<()> {
    memory::ensure(bytes.try_into().unwrap_or(usize::MAX))
}

fn rewound(mut file: File) -> Result<BufReader<File>> {
    file.rewind().map_err(read_failed).map(|()| BufReader::new(file))
}

pub fn xls_as_text(file: File, options: &mut ReadOptions) -> Result<File> {
    let size = file.metadata().map_err(read_failed)?.len();
    // A stored cell takes six bytes or more, but a few may lie far apart.
    let max_cells = size.saturating_mul(2).clamp(1 << 20, MAX_XLS_CELLS);
    ensure_memory(max_cells * size_of::<Data>() as u64 + 16 * size)?;
    as_text(size, options, |options, empty| {
        let mut settings = XlsOptions::default();
        settings.max_cells = max_cells as usize;
        let mut book = Xls::new_with_options(rewound(file)?, settings).map_err(|why| {
            damaged(why).with_remedy("if it has a password, save a copy without one")
        })?;
        choose(&mut book, options, |book, name, _| {
            let sheet = filled(empty.clone(), book.worksheet_range(name).map_err(damaged)?)?;
            Ok((sheet, book.merge_cells_by_sheet_name(name).map_err(damaged)?))
        })
    })
}

pub fn zipped_as_text(mut archive: Archive, options: &mut ReadOptions) -> Result<File> {
    let is_ods = archive.has("content.xml");
    if archive.has("xl/workbook.bin") {
        return Err(
            Error::input("the file is a binary workbook (xlsb)").with_remedy("save it as xlsx")
        );
    }
    // One text in a sheet may be as long as the sheet, and the other parts are held whole.
    let needed = |(name, size): &(String, u64)| match name {
        _ if !name.ends_with(".xml") => 0,
        _ if is_ods || name.contains("worksheets/") => 3 * size,
        _ => 8 * size,
    };
    let text_bytes = archive.entries.iter().map(needed).max().unwrap_or(0);
    ensure_memory(text_bytes)?;
    (0..archive.entries.len()).try_for_each(|at| archive.extract(at, &mut io::sink()))?;
    let outline = match is_ods {
        true => Some(ods::outline(archive.zip.by_name("content.xml").map_err(damaged_zip)?)?),
        false => None,
    };
    let file = archive.zip.into_inner();
    let size = file.metadata().map_err(read_failed)?.len();
    as_text(size, options, |options, empty| {
        let Some(outline) = outline else { return xlsx(rewound(file)?, options, empty) };
        crate::expansion::check_size(size, outline.text_bytes).map_err(read_failed)?;
        ensure_memory(outline.n_cells * BYTES_PER_CELL + 3 * outline.text_bytes + text_bytes)?;
        let mut book = Ods::new(rewound(file)?).map_err(damaged)?;
        choose(&mut book, options, |book, name, at| {
            let sheet = filled(empty.clone(), book.worksheet_range(name).map_err(damaged)?)?;
            Ok((sheet, outline.merged.get(at).cloned().unwrap_or_default()))
        })
    })
}

fn xlsx(file: BufReader<File>, options: &mut ReadOptions, empty: &Sheet) -> Result<Sheet> {
    let monitor = options.monitor.clone();
    choose(&mut Xlsx::new(file).map_err(damaged)?, options, |book, name, _| {
        let (mut sheet, mut count) = (empty.clone(), 0u64);
        let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            sheet.push(cell.get_position(), &cell.get_value().clone().into())?;
            count += 1;
            if count.is_multiple_of(1 << 16) {
                monitor.poll()?;
            }
        }
        drop(cells);
        Ok((sheet, book.merge_cells_by_sheet_name(name).map_err(damaged)?))
    })
}

fn filled(mut sheet: Sheet, range: Range<Data>) -> Result<Sheet> {
    let (top, left) = range.start().unwrap_or_default();
    for (row, column, value) in range.used_cells() {
        sheet.push((top + row as u32, left + column as u32), value)?;
    }
    Ok(sheet)
}

/// The sheet that `options` names, or else the first visible one with values.
///
/// `read` takes a sheet's name and place, and gives its cells and its merged regions.
fn choose<F: Read + Seek, B: Reader<F>>(
    book: &mut B,
    options: &mut ReadOptions,
    read: impl Fn(&mut B, &str, usize) -> Result<(Sheet, Vec<Dimensions>)>,
) -> Result<Sheet> {
    let sheets = book.sheets_metadata().to_vec();
    let names: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
    let listed = Vec::from_iter(names.iter().take(20).map(|name| quoted(name))).join(", ");
    let is_shown = |&at: &usize| {
        sheets[at].typ == SheetType::WorkSheet && sheets[at].visible == SheetVisible::Visible
    };
    let candidates: Vec<usize> = match options.sheet.take() {
        None => (0..sheets.len()).filter(is_shown).collect(),
        Some(wanted) => {
            let numbered = wanted.parse::<usize>().ok().filter(|at| (1..=names.len()).contains(at));
            let found = Names::new(names.clone()).find(&wanted).ok().or(numbered.map(|at| at - 1));
            let unknown =
                || format!("the workbook has no sheet {}, but only {listed}", quoted(&wanted));
            vec![found.ok_or_else(|| Error::input(unknown()))?]
        }
    };
    for at in candidates {
        let (mut sheet, regions) = read(book, &names[at], at)?;
        if sheet.is_empty() {
            continue;
        }
        let others = if names.len() > 1 { format!(", of {listed}") } else { String::new() };
        options.notes.push(format!("The sheet is {}{others}.", quoted(&names[at])));
        sheet.sort();
        merged::fill_down(&mut sheet, &regions)?;
        if options.has_header() != Some(false) && options.header_rows.is_none() {
            let top = options.skip_rows.unwrap_or(0);
            options.notes.extend(merged::join_headers(&mut sheet, &regions, top)?);
        }
        return Ok(sheet);
    }
    Err(Error::input(format!("the sheet is empty; the workbook has {listed}")))
}

/// The text of the sheet that `read` fills, from a file of `size` bytes. `options` then suit that text.
fn as_text(
    size: u64,
    options: &mut ReadOptions,
    read: impl FnOnce(&mut ReadOptions, &Sheet) -> Result<Sheet>,
) -> Result<File> {
    let given =
        [("separator", options.separator.is_some()), ("encoding", options.encoding.is_some())];
    if let Some((setting, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
        return Err(Error::parameter(setting, "does not apply to a workbook"));
    }
    let empty = Sheet::new(size, options.decimal == Some(','));
    let sheet = catch_unwind(AssertUnwindSafe(|| read(options, &empty)))
        .unwrap_or_else(|_| Err(damaged("its records contradict one another")))?;
    if sheet.n_errors > 0 {
        options.notes.push(format!(
            "{} cell(s) with an error such as #DIV/0! count as missing.",
            sheet.n_errors
        ));
    }
    (options.separator, options.encoding) = (Some(Separator::COMMA), Some("utf-8".into()));
    options.is_workbook = true;
    sheet.to_csv()
}
