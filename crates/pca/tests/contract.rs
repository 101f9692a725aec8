//! The contract that every model keeps.

use tuidao_contract::Contract;
use tuidao_pca::Pca;

#[test]
fn pca() {
    Contract::unsupervised(|monitor| Pca::new().n_components(2).monitor(monitor))
        .depends_on_units()
        .stored_as("pca")
        .run();
    Contract::unsupervised(|monitor| Pca::new().standardize(true).whiten(true).monitor(monitor))
        .run();
}
