//! A WebAssembly module that scores rows with a model file. `www/tuidao.js` is its other half.
//!
//! The two exchange bytes through one buffer. JavaScript asks for room with [`buffer_resize`], writes a
//! request there, and calls [`load`] or [`score`]. That replaces the request by an answer in JSON, which is
//! `{"ok": …}` or `{"error": "…"}`, and returns its address.

mod scorer;

use std::cell::RefCell;

use serde_json::{Value, json};
use tuidao_core::{Error, Result};
use tuidao_models::AnyPipeline;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static MODEL: RefCell<Option<AnyPipeline>> = const { RefCell::new(None) };
}

fn answer(work: impl FnOnce(&[u8]) -> Result<Value>) -> *const u8 {
    BUFFER.with_borrow_mut(|buffer| {
        let answer = match work(buffer) {
            Ok(value) => json!({ "ok": value }),
            Err(error) => json!({ "error": error.to_string() }),
        };
        *buffer = answer.to_string().into_bytes();
        buffer.as_ptr()
    })
}

/// Makes the buffer `len` bytes long, and returns its address; or null if memory runs out.
#[expect(unsafe_code, reason = "no other symbol of the module has this name")]
#[unsafe(no_mangle)]
pub extern "C" fn buffer_resize(len: usize) -> *mut u8 {
    let Ok(mut zeros) = tuidao_core::memory::zeros(len) else { return std::ptr::null_mut() };
    let address = zeros.as_mut_ptr();
    BUFFER.set(zeros);
    address
}

/// The length of the buffer.
#[expect(unsafe_code, reason = "no other symbol of the module has this name")]
#[unsafe(no_mangle)]
pub extern "C" fn buffer_len() -> usize {
    BUFFER.with_borrow(Vec::len)
}

/// Loads the model file in the buffer, and answers with its columns and classes.
#[expect(unsafe_code, reason = "no other symbol of the module has this name")]
#[unsafe(no_mangle)]
pub extern "C" fn load() -> *const u8 {
    answer(|file| {
        let model = AnyPipeline::from_bytes(file)?;
        let description = scorer::describe(&model);
        MODEL.set(Some(model));
        Ok(description)
    })
}

/// Scores the list of rows in the buffer, which is JSON.
#[expect(unsafe_code, reason = "no other symbol of the module has this name")]
#[unsafe(no_mangle)]
pub extern "C" fn score() -> *const u8 {
    answer(|rows| {
        MODEL.with_borrow(|model| match model {
            Some(model) => scorer::score(model, rows),
            None => Err(Error::input("no model has been loaded")),
        })
    })
}
