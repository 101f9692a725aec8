// Links from docs/ to the rest of the repository leave the built book. This points them at SOURCE:
// the checkout, as seen from target/book. To publish the book, put the repository's web address
// here, such as "https://HOST/OWNER/tuidao/blob/main/".
const SOURCE = "../../";

for (const link of document.querySelectorAll("main a[href]")) {
    const outside = `${path_to_root}../`;
    const href = link.getAttribute("href");
    if (href.startsWith(outside)) {
        // mdBook takes every Markdown file for a page of its own.
        const path = href.slice(outside.length).replace(/\.html(?=#|$)/, ".md");
        link.href = new URL(SOURCE + path, new URL(`${path_to_root}./`, location.href));
    }
}
