//! The links of every Markdown file.
//!
//! - A relative link or image leads to a file or folder of the repository.
//! - Its anchor, if it leads to Markdown, is that of a heading there.
//! - `docs/SUMMARY.md` lists every page under `docs/`, so that the mdBook holds them all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const SUMMARY: &str = "docs/SUMMARY.md";

/// Pages by their paths from the root.
type Pages = BTreeMap<PathBuf, Page>;

#[derive(Default)]
struct Page {
    /// Each link's line and destination, but for those to other sites.
    links: Vec<(usize, String)>,
    anchors: BTreeSet<String>,
}

/// Every fault in the repository at `root`.
pub fn check(root: &Path) -> Result<Vec<String>> {
    let (mut pages, mut found) = (Pages::new(), Vec::new());
    read_pages(root, Path::new(""), &mut pages)?;
    for (path, page) in &pages {
        for (line, link) in &page.links {
            let fault = match destination(path, link) {
                None => "is not a path within the repository",
                Some((file, _)) if !root.join(&file).exists() => "leads to no file",
                Some((file, Some(anchor))) if lacks_heading(&pages, &file, anchor) => {
                    "leads to no heading"
                }
                Some(_) => continue,
            };
            found.push(format!("{}:{line}: the link {link} {fault}", path.display()));
        }
    }
    found.extend(unlisted(&pages).map(|path| format!("{SUMMARY} must list {}", path.display())));
    Ok(found)
}

fn lacks_heading(pages: &Pages, file: &Path, anchor: &str) -> bool {
    pages.get(file).is_some_and(|page| !page.anchors.contains(anchor))
}

fn unlisted(pages: &Pages) -> impl Iterator<Item = &PathBuf> {
    let summary = Path::new(SUMMARY);
    let links = pages.get(summary).into_iter().flat_map(|page| &page.links);
    let listed: BTreeSet<_> =
        links.filter_map(|(_, link)| Some(destination(summary, link)?.0)).collect();
    let manual = pages.keys().filter(move |path| path.starts_with("docs") && *path != summary);
    manual.filter(move |path| !listed.contains(*path))
}

/// Adds the pages under `folder`, but for those in hidden folders and in cargo's.
fn read_pages(root: &Path, folder: &Path, pages: &mut Pages) -> Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), folder.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            if name != "target" && !name.to_string_lossy().starts_with('.') {
                read_pages(root, &path, pages)?;
            }
        } else if path.extension().is_some_and(|extension| extension == "md") {
            let text = fs::read_to_string(entry.path());
            let text = text.with_context(|| format!("cannot read {}", path.display()))?;
            pages.insert(path, Page::parse(&text));
        }
    }
    Ok(())
}

/// The file and anchor to which `link` leads from `page`, unless it leaves the repository.
fn destination<'a>(page: &Path, link: &'a str) -> Option<(PathBuf, Option<&'a str>)> {
    let (path, anchor) = link.split_once('#').map_or((link, None), |(a, b)| (a, Some(b)));
    let mut file = if path.is_empty() { page } else { page.parent()? }.to_path_buf();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => file.push(name),
            Component::CurDir => {}
            Component::ParentDir if file.pop() => {}
            _ => return None,
        }
    }
    Some((file, anchor))
}

impl Page {
    fn parse(text: &str) -> Self {
        let (mut page, mut words) = (Self::default(), String::new());
        for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.contains(':') =>
                {
                    let line = 1 + text[..span.start].matches('\n').count();
                    page.links.push((line, dest_url.into_string()));
                }
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Text(more) | Event::Code(more) => words += &more,
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&words),
                _ => {}
            }
        }
        page
    }

    /// As on GitHub and in mdBook: lower case, hyphens for spaces, no punctuation, repeats numbered.
    fn add_anchor(&mut self, heading: &str) {
        let mut plain = heading.to_lowercase().replace(' ', "-");
        plain.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let (mut anchor, mut repeats) = (plain.clone(), 0);
        while !self.anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{plain}-{repeats}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The faults of a small repository whose `docs/a.md` is `text`, with `more` files.
    fn faults(text: &str, more: &[(&str, &str)]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        let files = [
            (SUMMARY, "- [A](a.md)\n- [B](./book/b.md)"),
            ("docs/a.md", text),
            ("docs/book/b.md", "# Choosing `ε`, twice\n## Limits\n## Limits\n```\n# Code\n```"),
            ("src/lib.rs", ""),
        ];
        for (path, text) in files.iter().chain(more) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        check(root.path()).unwrap()
    }

    #[test]
    fn links_to_files_folders_headings_and_other_sites_pass() {
        let text = "# Top\n[a](#top) [b](book/b.md#choosing-ε-twice) [c](book/b.md#limits-1)\n\
                    [d](../src/lib.rs#L3) [e](../src) [f](https://example.org/x.md) `[g](gone.md)`";
        assert_eq!(faults(text, &[]), [""; 0]);
    }

    #[test]
    fn a_missing_file_is_found_in_links_images_tables_and_references() {
        for text in ["\n\n[a](x)", "\n\n![a](x)", "|h|\n|-|\n|[a](x)|", "[a]: x\n\n[a]"] {
            assert_eq!(faults(text, &[]), ["docs/a.md:3: the link x leads to no file"]);
        }
    }

    #[test]
    fn a_missing_heading_is_found() {
        for link in ["#top", "book/b.md#limits-2", "book/b.md#code"] {
            let expected = format!("docs/a.md:1: the link {link} leads to no heading");
            assert_eq!(faults(&format!("[a]({link})"), &[]), [expected]);
        }
    }

    #[test]
    fn a_link_may_not_leave_the_repository() {
        for text in ["[a](../..)", "[a](/docs/a.md)"] {
            assert!(faults(text, &[])[0].ends_with("is not a path within the repository"));
        }
    }

    #[test]
    fn every_page_is_checked_but_those_of_tools() {
        let more = ["src/README.md", "target/a.md", ".venv/a.md"].map(|path| (path, "[a](x)"));
        assert_eq!(faults("", &more), ["src/README.md:1: the link x leads to no file"]);
    }

    #[test]
    fn the_summary_must_list_every_page_of_the_docs() {
        let found = faults("", &[("docs/book/c.md", ""), ("README.md", "")]);
        assert_eq!(found, ["docs/SUMMARY.md must list docs/book/c.md"]);
    }
}
