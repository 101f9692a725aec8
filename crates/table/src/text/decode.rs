//! Bytes into text: `chardetng` names the encoding and `encoding_rs` decodes it.
//!
//! ASCII reads alike in every encoding that can be guessed, so the guess waits for the first other
//! byte, however late that comes.

use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use tuidao_core::{Error, Remedy, Result};

use super::tokenizer::count_lines;
use crate::file::read_failed;

const CHUNK: u64 = 1 << 16;
/// The guess is made from this much further input, and from at most this many bytes of its lines.
const LOOK_AHEAD: u64 = 1 << 20;
const SAMPLE: usize = 1 << 15;

pub struct TextDecoder<'a> {
    input: Box<dyn Read + 'a>,
    bytes: Vec<u8>,
    decoder: Option<Decoder>,
    /// The encoding of an earlier file, which tells more than a few bytes that are not UTF-8.
    earlier: Option<&'static Encoding>,
    pub finished: bool,
}

impl<'a> TextDecoder<'a> {
    pub fn new(
        input: Box<dyn Read + 'a>,
        known: Option<&'static Encoding>,
        earlier: Option<&'static Encoding>,
    ) -> Self {
        let decoder = known.map(Encoding::new_decoder_with_bom_removal);
        let earlier = earlier.filter(|&earlier| earlier != UTF_8 && earlier.is_ascii_compatible());
        Self { input, bytes: Vec::new(), decoder, earlier, finished: false }
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.as_ref().map_or(UTF_8, Decoder::encoding)
    }

    /// Appends some more text to `text`, which starts at `line`.
    pub fn fill(&mut self, text: &mut String, line: usize) -> Result<()> {
        self.bytes.clear();
        self.read(CHUNK)?;
        if self.decoder.is_none() && !self.bytes.is_ascii() {
            self.read(LOOK_AHEAD)?;
            self.decoder = Some(self.guess().new_decoder_without_bom_handling());
        }
        let mut ascii = UTF_8.new_decoder_without_bom_handling();
        let decoder = self.decoder.as_mut().unwrap_or(&mut ascii);
        let room = decoder.max_utf8_buffer_length_without_replacement(self.bytes.len());
        text.reserve(room.unwrap_or_default());
        match decoder.decode_to_string_without_replacement(&self.bytes, text, self.finished).0 {
            DecoderResult::InputEmpty => Ok(()),
            _ => {
                let remedy = Remedy::new("mend them, or name the file's encoding with {}");
                Err(Error::input(format!(
                    "there are bytes that are not {} text",
                    self.encoding().name()
                ))
                .at_line((line + count_lines(text)) as u64)
                .with_remedy(remedy.setting_name("encoding")))
            }
        }
    }

    fn read(&mut self, len: u64) -> Result<()> {
        if !self.finished {
            let read = self.input.by_ref().take(len).read_to_end(&mut self.bytes);
            self.finished = (read.map_err(read_failed)? as u64) < len;
        }
        Ok(())
    }

    fn guess(&self) -> &'static Encoding {
        let lines = self.bytes.split_inclusive(|&byte| byte == b'\n' || byte == b'\r');
        let sample: Vec<u8> = lines.filter(|line| !line.is_ascii()).flatten().copied().collect();
        let len = sample.len().min(Encoding::ascii_valid_up_to(&sample) + SAMPLE);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&sample[..len], self.finished && len == sample.len());
        let guess = detector.guess(None, Utf8Detection::Allow);
        self.earlier.filter(|_| guess != UTF_8).unwrap_or(guess)
    }
}
