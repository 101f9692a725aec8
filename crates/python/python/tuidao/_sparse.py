"""SciPy's sparse arrays and matrices, to Rust and back."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from tuidao._job import Sparse


def from_scipy(X: Any) -> Sparse:
    """`X` as Rust takes it. The values of a CSR or CSC matrix of floats are not copied."""
    if X.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but this sparse array has the shape {X.shape}. "
            "Reshape your data with X.reshape(1, -1) if it is one row."
        )
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    data = X.data
    if data.dtype not in (np.float32, np.float64):
        # Repeated booleans add up to True, and small integers wrap, so SciPy's own sum goes first.
        X = X.copy()
        X.check_format(full_check=True)
        X.sum_duplicates()
        data = X.data.astype(np.float64)
    index_type = np.int32 if X.indices.dtype == np.int32 else np.int64
    return Sparse(
        X.shape,
        X.format == "csr",
        np.ascontiguousarray(X.indptr, np.int64),
        np.ascontiguousarray(X.indices, index_type),
        np.ascontiguousarray(data),
    )


def as_scipy(x: Sparse) -> Any:
    """The inverse of `from_scipy`."""
    kind = sparse.csr_array if x.by_rows else sparse.csc_array
    return kind((x.data, x.indices, x.indptr), shape=x.shape)


def to_scipy(arrays: tuple[Any, ...], like: Any = None) -> Any:
    """Rust's rows as CSR: an array or a matrix as `like` is, or else as scikit-learn would give."""
    data, indices, indptr, width = arrays
    if sparse.issparse(like):
        is_array = not isinstance(like, sparse.spmatrix)
    else:
        is_array = get_config().get("sparse_interface") == "sparray"
    indptr = indptr.astype(np.int32 if len(data) < 2**31 else np.int64)
    kind = sparse.csr_array if is_array else sparse.csr_matrix
    return kind((data, indices.view(np.int32), indptr), shape=(len(indptr) - 1, width))
