//! Models and settings whose type is chosen at run time.
//!
//! [`Regressor`], [`Classifier`] and [`Fit`] have generic methods, so they cannot be trait objects.
//! Each has a counterpart here that can, and a `Box` of the counterpart implements the trait again.
//!
//! | Box | Holds | Is a |
//! |---|---|---|
//! | `Box<dyn DynRegressor>` | Any fitted regressor | [`Regressor`] |
//! | `Box<dyn DynClassifier<C>>` | Any fitted classifier with labels of type `C` | [`Classifier`] |
//! | `Box<dyn DynFit<Y, M>>` | Any settings that make one of those two boxes, `M`, from targets of type `Y` | [`Fit`] |

use crate::fit::Fit;
use crate::label::{Class, Classes};
use crate::loss::Link;
use crate::matrix::{Matrix, Missing, Schema, SparseVector};
use crate::model::{Classifier, Evaluate, Regressor};
use crate::{Result, TrainingData};

/// [`Evaluate`] without its constants, which a trait object cannot have.
#[doc(hidden)]
pub trait DynEvaluate: Send + Sync {
    fn dyn_missing(&self) -> Missing;
    fn dyn_takes_any_code(&self) -> bool;
    fn dyn_offset_link(&self) -> Option<Link>;
    fn dyn_schema(&self) -> &Schema;
    fn dyn_n_outputs(&self) -> usize;
    fn dyn_evaluate_row(&self, row: &[f64], out: &mut [f64]);
    fn dyn_try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()>;
    fn dyn_evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()>;
    fn dyn_evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()>;
}

impl<M: Evaluate> DynEvaluate for M {
    fn dyn_missing(&self) -> Missing {
        self.missing()
    }

    fn dyn_takes_any_code(&self) -> bool {
        self.takes_any_code()
    }

    fn dyn_offset_link(&self) -> Option<Link> {
        self.offset_link()
    }

    fn dyn_schema(&self) -> &Schema {
        self.input_schema()
    }

    fn dyn_n_outputs(&self) -> usize {
        self.n_outputs()
    }

    fn dyn_evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.evaluate_row(row, out);
    }

    fn dyn_try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.try_evaluate_row(row, out)
    }

    fn dyn_evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        self.evaluate_sparse_row(row, out)
    }

    fn dyn_evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.evaluate_matrix(x, out)
    }
}

/// Any fitted regressor, as a trait object.
pub trait DynRegressor: DynEvaluate {}

impl<M: Regressor> DynRegressor for M {}

/// Any fitted classifier with labels of type `C`, as a trait object.
pub trait DynClassifier<C = String>: DynEvaluate {
    #[doc(hidden)]
    fn dyn_classes(&self) -> &Classes<C>;
}

impl<M: Classifier> DynClassifier<M::Class> for M {
    fn dyn_classes(&self) -> &Classes<M::Class> {
        self.classes()
    }
}

/// The body of `Evaluate` for a box of either trait.
macro_rules! evaluate_the_contents {
    () => {
        const MISSING: Missing = Missing::Allowed;

        fn missing(&self) -> Missing {
            (**self).dyn_missing()
        }

        fn takes_any_code(&self) -> bool {
            (**self).dyn_takes_any_code()
        }

        fn offset_link(&self) -> Option<Link> {
            (**self).dyn_offset_link()
        }

        fn input_schema(&self) -> &Schema {
            (**self).dyn_schema()
        }

        fn n_outputs(&self) -> usize {
            (**self).dyn_n_outputs()
        }

        fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
            (**self).dyn_evaluate_row(row, out);
        }

        fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
            (**self).dyn_try_evaluate_row(row, out)
        }

        fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
            (**self).dyn_evaluate_sparse_row(row, out)
        }

        fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
            (**self).dyn_evaluate_matrix(x, out)
        }
    };
}

impl Evaluate for Box<dyn DynRegressor> {
    evaluate_the_contents!();
}

impl Regressor for Box<dyn DynRegressor> {}

impl<C> Evaluate for Box<dyn DynClassifier<C>> {
    evaluate_the_contents!();
}

impl<C: Class> Classifier for Box<dyn DynClassifier<C>> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        (**self).dyn_classes()
    }
}

/// Any settings, as a trait object. `M` is `Box<dyn DynRegressor>` or `Box<dyn DynClassifier<C>>`.
pub trait DynFit<Y, M>: Send + Sync {
    #[doc(hidden)]
    fn dyn_fit(&self, data: &TrainingData<Y>) -> Result<M>;
}

impl<Y, S> DynFit<Y, Box<dyn DynRegressor>> for S
where
    S: Fit<Y, Model: Regressor + 'static> + Send + Sync,
{
    fn dyn_fit(&self, data: &TrainingData<Y>) -> Result<Box<dyn DynRegressor>> {
        Ok(Box::new(self.fit_data(data)?))
    }
}

impl<Y, C, S> DynFit<Y, Box<dyn DynClassifier<C>>> for S
where
    S: Fit<Y, Model: Classifier<Class = C> + 'static> + Send + Sync,
{
    fn dyn_fit(&self, data: &TrainingData<Y>) -> Result<Box<dyn DynClassifier<C>>> {
        Ok(Box::new(self.fit_data(data)?))
    }
}

impl<Y, M> Fit<Y> for Box<dyn DynFit<Y, M>> {
    type Model = M;

    fn fit_data(&self, data: &TrainingData<Y>) -> Result<M> {
        (**self).dyn_fit(data)
    }
}
