//! Matrix views, losses, optimizers, metrics and model storage for tuidao.
