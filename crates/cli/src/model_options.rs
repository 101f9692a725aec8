//! The options of `fit` that set up the model.

use clap::Args;
use tuidao::tabular::{Algorithm, Recipe};

#[derive(Args)]
#[command(next_help_heading = "Model options")]
pub struct ModelOptions {
    /// ridge, lasso, poisson, gamma, tweedie: the penalty, on standardised columns [default: tuned]
    #[arg(long)]
    alpha: Option<f64>,
    /// logistic: the inverse penalty, on standardised columns; `inf` is none [default: tuned]
    #[arg(long, alias = "C")]
    c: Option<f64>,
    /// tweedie: the variance is in proportion to this power of the mean [default: 1.5]
    #[arg(long)]
    power: Option<f64>,
    /// logistic, poisson, gamma, tweedie: the L1 share of the penalty [default: 0]
    #[arg(long, value_name = "SHARE")]
    l1_ratio: Option<f64>,
    /// tree: the price of a leaf [default: tuned]
    #[arg(long, value_name = "ALPHA")]
    ccp_alpha: Option<f64>,
    /// tree, forest, boosting: the most splits from root to leaf [default: none; boosting tuned]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// tree, forest: the fewest rows in a leaf [default: 1]
    #[arg(long, value_name = "N")]
    min_samples_leaf: Option<usize>,
    /// tree, forest, boosting: the share of the columns that a node looks at [default: all; √p of p in a
    /// classification forest; boosting tuned]
    #[arg(long, value_name = "SHARE")]
    max_features: Option<f64>,
    /// forest, boosting: the trees or rounds. Given them, boosting tunes nothing and has XGBoost's
    /// defaults [default: 100; boosting tuned]
    #[arg(long, value_name = "N")]
    n_estimators: Option<usize>,
    /// boosting: the factor on each leaf [default: tuned]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// boosting: the share of the rows that a round learns from [default: tuned]
    #[arg(long, value_name = "SHARE")]
    subsample: Option<f64>,
    /// boosting: the L2 penalty on leaves [default: tuned]
    #[arg(long, value_name = "LAMBDA")]
    reg_lambda: Option<f64>,
    /// classifiers: weigh every class the same, however rare
    #[arg(long)]
    balanced: bool,
    /// Any parameter of the model's Python class, with a value in JSON or a bare word; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    set: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().replace('-', "_"), value.trim().into()))
}

impl ModelOptions {
    pub fn recipe(&self, algorithm: Algorithm) -> Recipe {
        let recipe = Recipe::new(algorithm)
            .alpha(self.alpha)
            .c(self.c)
            .power(self.power)
            .l1_ratio(self.l1_ratio)
            .ccp_alpha(self.ccp_alpha)
            .max_depth(self.max_depth)
            .min_samples_leaf(self.min_samples_leaf)
            .max_features(self.max_features)
            .n_estimators(self.n_estimators)
            .learning_rate(self.learning_rate)
            .subsample(self.subsample)
            .reg_lambda(self.reg_lambda)
            .balanced(self.balanced);
        self.set.iter().fold(recipe, |recipe, (name, value)| recipe.set_text(name, value))
    }
}
