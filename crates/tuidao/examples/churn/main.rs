//! From a CSV file with text and gaps to a tuned booster that answers JSON requests, one a line.
//! The customers in this folder are made up.
//!
//! ```text
//! cd crates/tuidao/examples/churn
//! cargo run --example churn -- customers.csv churn < requests.jsonl
//! ```

use serde_json::{Value, json};
use tuidao::workflow::{CrossValidation, SearchSpace, scoring};
use tuidao::{Error, boosting::BoostingClassifier, prelude::*, table::Reader};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, target] = &arguments[..] else { return Err("usage: churn CSV TARGET".into()) };
    let table = Reader::new().read(path)?.drop_missing(target)?;
    let (train, test) = table.train_test_stratified(target, 0.2, 7)?;
    let (x, y) = (train.features(target)?, train.labels(target)?);

    let space = SearchSpace::new(BoostingClassifier::new().n_estimators(60))
        .among("max_depth", [2, 3, 5], BoostingClassifier::max_depth)
        .among("learning_rate", [0.05, 0.2], BoostingClassifier::learning_rate);
    let folds = CrossValidation::new(split::KFold::new(4).shuffle(true).split_stratified(&y)?);
    let model = folds.search(space.grid()?, &x, &y, scoring::neg_log_loss)?.model;
    eprintln!(
        "held-out accuracy {:.2}",
        model.score(test.features(target)?, &test.labels(target)?)?
    );

    // The score is the probability of the last class, such as "yes".
    let score = |request: &Value| Ok(model.outputs(Frame::from_record(request)?)?.pop());
    for line in std::io::stdin().lines() {
        let answer = match serde_json::from_str(&line?).map(|request| score(&request)) {
            Ok(Ok(score)) => json!({ "score": score }),
            Ok(Err(Error::Input(bad))) => {
                json!({ "error": bad.to_string(), "field": bad.column_name })
            }
            Ok(Err(other)) => return Err(other.into()),
            Err(not_json) => json!({ "error": not_json.to_string() }),
        };
        println!("{answer}");
    }
    Ok(())
}
