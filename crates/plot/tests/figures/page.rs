use tuidao_plot::{Page, scree};

use crate::reader::*;

/// The body of a page, which is also XML.
fn body(page: &Page) -> roxmltree::Document<'static> {
    let html = page.to_html().leak();
    roxmltree::Document::parse(&html[html.find("<body>").unwrap()..html.find("</html>").unwrap()])
        .unwrap()
}

#[test]
fn text_stays_text_and_nothing_is_fetched() {
    let text = "</title></pre><script>&amp;年\0";
    let mut page = Page::new(text);
    page.heading(text);
    page.paragraph(text);
    page.preformatted(&format!(" a\t\r\n{text}"));
    page.table(&[text], &[vec![text.into()]]);
    (0..2).for_each(|_| page.figure(&scree(&[1.0]).unwrap().title(text)));

    let (body, shown) = (body(&page), text.replace('\0', "\\u{0}"));
    for tag in ["h1", "h2", "p", "th", "td"] {
        assert_eq!(contents(body.root(), tag), [&*shown]);
    }
    assert_eq!(contents(body.root(), "pre"), [format!("\n a\t\n{shown}")]);
    assert_eq!(tagged(body.root(), "svg").len(), 2);
    assert!(tagged(body.root(), "style").is_empty());
    for outside in ["<script", " id=", "href=", "src=", "url(", "@import"] {
        assert!(!page.to_html().contains(outside), "{outside}");
    }

    let folder = tempfile::tempdir().unwrap();
    page.save(folder.path().join("a.html")).unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("a.html")).unwrap(), page.to_html());
}

#[test]
fn numbers_go_right_and_ragged_rows_lose_nothing() {
    let mut page = Page::new("");
    let rows = [&["a", "0.9 ± 0.1"][..], &["7", "-", "1,200"]];
    page.table(&["Model", "Score"], &rows.map(|row| row.iter().map(|&cell| cell.into()).collect()));
    let body = body(&page);
    assert_eq!(contents(body.root(), "td"), ["a", "0.9 ± 0.1", "", "7", "-", "1,200"]);
    let classes = tagged(body.root(), "th").into_iter().map(|cell| cell.attribute("class"));
    assert_eq!(Vec::from_iter(classes), [None, Some("number"), Some("number")]);
}
