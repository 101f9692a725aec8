//! Least squares, ridge, lasso, elastic net and logistic regression.
