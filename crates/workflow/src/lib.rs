//! Scaling and pipelines for tuidao's models.
