//! A summary as text.

use std::fmt;

use tuidao_core::digits::rounded;

use super::wald::{Distribution, Term, WaldTest};

/// The text of a summary, in parts. `Display` lays it out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SummaryTable {
    /// The lines above the terms.
    pub heading: Vec<String>,
    /// The titles of the columns.
    pub header: [String; 7],
    /// Each list of terms, after its caption if it has one.
    pub sections: Vec<(Option<String>, Vec<[String; 7]>)>,
}

impl SummaryTable {
    /// `references` are those of [`Dummies`](crate::dummies::Dummies).
    pub(crate) fn new(mut heading: Vec<String>, references: &[String], test: WaldTest) -> Self {
        if !references.is_empty() {
            heading.push(format!("Reference levels: {}", references.join("; ")));
        }
        let letter = if test.distribution == Distribution::Normal { "z" } else { "t" };
        let [low, high] =
            [-1.0, 1.0].map(|side| rounded(50.0 + side * 50.0 * test.confidence, 6) + "%");
        let header = ["", "coef", "std error", letter, "p", &low, &high].map(String::from);
        Self { heading, header, sections: Vec::new() }
    }

    pub(crate) fn with_terms(mut self, caption: Option<String>, terms: &[Term]) -> Self {
        let cells = |term: &Term| {
            // An estimate has four digits, or as many as reach the second of its standard error.
            let digits = ((term.statistic.abs().log10() + 3.0) as usize).clamp(4, 10);
            [
                term.name.clone(),
                rounded(term.coef, digits),
                rounded(term.std_error, 4),
                if term.statistic.abs() < 1e6 {
                    format!("{:.2}", term.statistic)
                } else {
                    rounded(term.statistic, 3)
                },
                rounded(term.p_value, 2),
                rounded(term.interval.0, digits),
                rounded(term.interval.1, digits),
            ]
        };
        self.sections.push((caption, terms.iter().map(cells).collect()));
        self
    }
}

/// `text` with its control characters as escapes, so that a name cannot break a line.
fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

impl fmt::Display for SummaryTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = || self.sections.iter().flat_map(|section| &section.1).chain([&self.header]);
        let width =
            |j: usize| all().map(|row| printable(&row[j]).chars().count()).max().unwrap_or(0);
        let widths: [usize; 7] = std::array::from_fn(width);
        f.write_str(&Vec::from_iter(self.heading.iter().map(|line| printable(line))).join("\n"))?;
        for (caption, rows) in &self.sections {
            caption.iter().try_for_each(|caption| write!(f, "\n{}", printable(caption)))?;
            for row in [&self.header].into_iter().chain(rows) {
                write!(f, "\n{:1$}", printable(&row[0]), widths[0])?;
                (1..row.len()).try_for_each(|j| write!(f, "  {:>1$}", row[j], widths[j]))?;
            }
        }
        Ok(())
    }
}
