//! Users' text: making it safe, bounding its width, and fitting it into a given room.

use std::collections::BTreeSet;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

/// The font size of all text but titles, in pixels.
pub const FONT_SIZE: f64 = 12.0;
/// The distance between lines of that size.
pub const LINE_HEIGHT: f64 = 18.0;

/// One line to draw.
#[derive(Clone, Debug)]
pub struct Text {
    pub shown: String,
    /// The whole text, if some is left out.
    pub tooltip: Option<String>,
}

impl Text {
    /// All of `text`.
    pub fn whole(text: impl AsRef<str>) -> Self {
        Self { shown: visible(text.as_ref()), tooltip: None }
    }

    /// As much of the two ends of `text` as fits in `room`.
    pub fn fit(text: &str, room: f64) -> Self {
        Self::whole(text).fitted(room)
    }

    fn fitted(self, room: f64) -> Self {
        if self.width() <= room {
            return self;
        }
        let room = room - width("…");
        let start = head(&self.shown, 0.6 * room);
        let shown = format!("{start}…{}", tail(&self.shown, room - width(start)));
        Self { shown, tooltip: Some(self.shown) }
    }

    /// This text, then `suffix`.
    pub fn followed_by(self, suffix: &str) -> Self {
        Self { shown: self.shown + suffix, tooltip: self.tooltip.map(|whole| whole + suffix) }
    }

    pub fn width(&self) -> f64 {
        width(&self.shown)
    }
}

/// The width of the widest of `texts`.
pub fn widest<'a>(texts: impl IntoIterator<Item = &'a Text>) -> f64 {
    texts.into_iter().map(Text::width).fold(0.0, f64::max)
}

/// `text` with the characters spelled out that XML forbids, or that break or reorder a line.
pub fn visible(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        let disturbs = matches!(c, '\u{2028}'..='\u{202e}' | '\u{fffe}' | '\u{ffff}');
        if disturbs || c.is_control() { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain
}

/// `name`, or a placeholder if it is empty.
pub fn name(name: &str) -> &str {
    if name.is_empty() { "(empty)" } else { name }
}

/// A bound on the width of `text`, in pixels.
///
/// The shares of an em hold for Helvetica and Arial, which figures ask for, and for DejaVu Sans,
/// the wider font that stands in for them on Linux.
pub fn width(text: &str) -> f64 {
    let ems = |c: char| match c {
        'i' | 'j' | 'l' | 'I' | '\'' | ' ' | ',' | '.' => 0.32,
        'f' | 't' | 'r' | '(' | ')' | '[' | ']' | '-' | '/' | '\\' | ':' | ';' | '|' | '!' => 0.41,
        'm' | 'M' | 'W' | '%' | '@' | '…' => 1.02,
        'w' | '<' | '=' | '>' | '+' | '~' | '#' | '^' | '&' | '−' | '±' | '≤' => 0.84,
        'A'..='Z' => 0.79,
        ' '..='~' => 0.64,
        '\u{1f000}'..='\u{1faff}' => 1.4,
        _ => match c.width() {
            Some(0) => 0.0,
            Some(2) => 1.02,
            _ if c.is_lowercase() => 0.9,
            _ => 1.1,
        },
    };
    FONT_SIZE * text.chars().map(ems).sum::<f64>()
}

/// The bytes in as many of `graphemes` as fit in `room`.
fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, mut room: f64) -> usize {
    let fits = |grapheme: &&str| {
        room -= width(grapheme);
        room >= 0.0
    };
    graphemes.take_while(fits).map(str::len).sum()
}

fn head(text: &str, room: f64) -> &str {
    &text[..fitting(text.graphemes(true), room)]
}

fn tail(text: &str, room: f64) -> &str {
    &text[text.len() - fitting(text.graphemes(true).rev(), room)..]
}

/// `text` on at most `max_count` lines of width `room`, broken between words where it can be.
pub fn wrap(text: &str, room: f64, max_count: usize) -> Vec<Text> {
    let text = visible(text);
    let (mut lines, mut rest) = (Vec::new(), text.trim());
    while lines.len() + 1 < max_count && width(rest) > room {
        let line = head(rest, room);
        let gap = line.rfind([' ', '_']).filter(|&gap| gap > line.len() / 2);
        let end = gap.map_or(line.len(), |gap| gap + 1);
        lines.push(Text::whole(rest[..end].trim_end()));
        rest = rest[end..].trim_start();
    }
    if !rest.is_empty() {
        let last = Text::fit(rest, room);
        lines.push(Text { tooltip: last.tooltip.map(|_| text.clone()), ..last });
    }
    lines
}

/// Each of `names` in `room`, such that names that differ still do.
///
/// A long name keeps its two ends. If another has the same ends, it keeps the place where they
/// first differ instead, and if even that is not enough, it is numbered.
pub fn fit_names(names: impl IntoIterator<Item: AsRef<str>>, room: f64) -> Vec<Text> {
    let names: Vec<String> = names.into_iter().map(|given| visible(name(given.as_ref()))).collect();
    let distinct = Vec::from_iter(names.iter().map(String::as_str).collect::<BTreeSet<_>>());
    let mut texts: Vec<Text> = distinct.iter().map(|name| Text::fit(name, room)).collect();
    for i in clashes(&texts) {
        // In sorted order, the name that shares the longest start is a neighbour.
        let neighbours = [i.wrapping_sub(1), i + 1].into_iter().filter_map(|j| distinct.get(j));
        let shared = neighbours.map(|other| shared_start(distinct[i], other)).max();
        texts[i].shown = around(distinct[i], shared.unwrap_or(0), room);
    }
    for (i, number) in clashes(&texts).into_iter().zip(1..) {
        let number = format!(" #{number}");
        texts[i].shown = Text::fit(distinct[i], room - width(&number)).shown + &number;
    }
    let text_of =
        |name: &String| texts[distinct.partition_point(|&other| other < name.as_str())].clone();
    names.iter().map(text_of).collect()
}

/// The shortened texts that look like another.
fn clashes(texts: &[Text]) -> Vec<usize> {
    let is_repeated = |text: &Text| texts.iter().filter(|t| t.shown == text.shown).count() > 1;
    (0..texts.len()).filter(|&i| texts[i].tooltip.is_some() && is_repeated(&texts[i])).collect()
}

fn shared_start(a: &str, b: &str) -> usize {
    let pairs = a.graphemes(true).zip(b.graphemes(true));
    pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len()).sum()
}

/// The start of `name`, and the part about its byte `at`.
fn around(name: &str, at: usize, room: f64) -> String {
    let room = room - 2.0 * width("…");
    let start = head(name, 0.3 * room);
    let from = (at - tail(&name[..at], 0.3 * room).len()).max(start.len());
    let middle = head(&name[from..], room - width(start));
    let gap = |is_there: bool| if is_there { "…" } else { "" };
    format!("{start}{}{middle}{}", gap(from > start.len()), gap(from + middle.len() < name.len()))
}
