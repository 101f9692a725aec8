//! A figure as PNG, which resvg draws from the SVG.

use std::sync::LazyLock;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{FontdbResolver, Options, Resolvers, Tree, fontdb};

use crate::{Error, Figure, Result};

/// A picture of more pixels would need over 400 MB.
const MAX_PIXELS: f64 = 1e8;

/// The system's fonts, and Noto Sans where it has neither Helvetica nor Arial, or no font at all.
static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_font_data(notosans::REGULAR_TTF.to_vec());
        fonts.load_system_fonts();
        fonts.set_sans_serif_family("Noto Sans");
        fonts
    })
});

impl Figure {
    /// The figure as a PNG file, with `scale` pixels across for each pixel of the SVG.
    ///
    /// Fails unless `scale` is positive, and the picture has at most 100 million pixels.
    pub fn to_png(&self, scale: f64) -> Result<Vec<u8>> {
        tuidao_core::check::positive("scale", scale)?;
        let failed =
            |why: &dyn std::fmt::Display| Error::input(format!("cannot draw a PNG: {why}"));
        let resolvers = Resolvers { font: &*FONTS, ..Resolvers::default() };
        let tree = Tree::from_str(&self.to_svg(), &Options::default(), &resolvers);
        let tree = tree.map_err(|why| failed(&why))?;
        let [width, height] = [tree.size().width(), tree.size().height()]
            .map(|length| (f64::from(length) * scale).round().max(1.0));
        let too_large = || {
            failed(&format!("{width} × {height} pixels are too many"))
                .with_remedy("lower the scale or the size")
        };
        let pixmap =
            (width * height <= MAX_PIXELS).then(|| Pixmap::new(width as u32, height as u32));
        let mut pixmap = pixmap.flatten().ok_or_else(too_large)?;
        let zoom = Transform::from_scale(scale as f32, scale as f32);
        resvg::render(&tree, zoom, &mut pixmap.as_mut());
        pixmap.encode_png().map_err(|why| failed(&why))
    }
}
