//! K-Means and DBSCAN.
