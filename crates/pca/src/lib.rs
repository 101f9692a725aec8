//! Principal component analysis, and its uncentred form, [`TruncatedSvd`].
//!
//! The first component is the unit vector v along which the centred rows vary most: it maximises
//! vᵀSv, where S = Σw(x − x̄)(x − x̄)ᵀ. At the maximum the gradient 2Sv is parallel to v, so Sv = λv,
//! and λ is the sum of squares along v. Each further component does the same at right angles to the
//! earlier ones. The components are thus S's eigenvectors, from the largest eigenvalue down.
//!
//! ```
//! use tuidao_pca::{Pca, prelude::*};
//!
//! let x = DMatrix::from_row_slice(4, 2, &[0.0, 0.1, 0.2, 0.0, 5.0, 5.1, 5.2, 5.0]);
//! let pca = Pca::new().n_components(1).fit(&x)?;
//! assert!(pca.explained_variance_ratio()[0] > 0.99);
//! assert_eq!(pca.transform(&x)?.shape(), (4, 1));
//! # Ok::<(), tuidao_pca::Error>(())
//! ```

mod basis;
mod deflation;
mod dots;
mod format1;
mod implicit;
mod krylov;
mod model;
mod projection;
mod settings;
mod solve;
mod spectrum;
mod truncated_svd;

pub use model::PcaModel;
pub use settings::Pca;
pub use truncated_svd::{TruncatedSvd, TruncatedSvdModel};
pub use tuidao_core::{Error, Result, prelude};
