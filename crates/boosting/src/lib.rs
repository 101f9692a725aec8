//! Second-order gradient-boosted trees on histograms.
