//! Figures of fitted models, as SVG.
