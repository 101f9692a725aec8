//! The contract that every model keeps.

use tuidao_contract::Contract;
use tuidao_pca::{Pca, TruncatedSvd};

#[test]
fn pca() {
    Contract::unsupervised(|monitor| Pca::new().n_components(2).monitor(monitor))
        .depends_on_units()
        .stored_as("pca")
        .run();
    Contract::unsupervised(|monitor| Pca::new().standardize(true).whiten(true).monitor(monitor))
        .run();
}

#[test]
fn truncated_svd() {
    Contract::unsupervised(|monitor| TruncatedSvd::new().monitor(monitor))
        .depends_on_origin()
        .depends_on_units()
        .stored_since(2, "truncated-svd")
        .run();
}
