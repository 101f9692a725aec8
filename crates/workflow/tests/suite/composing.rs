//! What a Rust program that takes the crates one by one can write, with their preludes alone.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use tuidao_contract::assert_error;
use tuidao_linear_models::{
    GlmModel, LinearModel, LinearRegression, LogisticModel, LogisticRegression, Ridge,
    TweedieRegressor,
};
use tuidao_pca::Pca;
use tuidao_trees::{DecisionTreeClassifier, DecisionTreeRegressor};
use tuidao_workflow::prelude::*;
use tuidao_workflow::*;

fn text(words: &[&str]) -> Vec<AnyLabel> {
    words.iter().map(|&word| AnyLabel::Text(word.into())).collect()
}

/// A size and a town for six rows.
fn houses() -> Matrix<'static> {
    const VALUES: [f64; 12] = [1.0, 0.0, 2.0, 1.0, 4.0, 2.0, 8.0, 0.0, 16.0, 1.0, 32.0, 2.0];
    let x = Matrix::from_rows(&VALUES, 6, 2).unwrap().with_names(["size", "town"]).unwrap();
    x.with_levels([Vec::new(), text(&["Ely", "Rye", "Wem"])]).unwrap()
}

const PRICES: [f64; 6] = [0.0, 11.0, 22.0, 3.0, 14.0, 25.0];

#[test]
fn settings_come_from_toml_or_json_and_go_into_the_file() -> Result<()> {
    let data = tuidao_datasets::diabetes();
    let source = "[step]\nwith_mean = false\n[last]\nalpha = 100";
    let read: Pipeline<StandardScaler, Ridge> = toml::from_str(source).unwrap();
    let built = Pipeline::new(StandardScaler::new().with_mean(false), Ridge::new().alpha(100.0));
    let model = read.fit(&data.x, &data.y)?;
    assert_eq!(model, built.fit(&data.x, &data.y)?);

    let loaded = LinearModel::from_bytes(&model.last().to_bytes()?)?;
    let z = model.step().transform(&data.x)?;
    assert_eq!(
        loaded.settings::<Ridge>()?.fit(&z, &data.y)?.to_bytes()?.len(),
        loaded.to_bytes()?.len()
    );
    assert_eq!(loaded.saved_settings().values::<serde_json::Value>()?["alpha"], 100.0);
    assert_error(loaded.settings::<LinearRegression>(), &["fitted by Ridge"]);

    let misspelled = serde_json::from_str::<Pca>(r#"{"n_component": 2}"#).unwrap_err();
    assert!(misspelled.to_string().contains("unknown field `n_component`"));
    Ok(())
}

#[test]
fn class_weights_in_a_file_match_labels_that_are_numbers() -> Result<()> {
    let read: DecisionTreeClassifier = toml::from_str("class_weight = { 7 = 3.0 }").unwrap();
    let probabilities = read.fit([[0.0], [0.0]], &[5, 7])?.predict_proba([[0.0]])?;
    assert_eq!(probabilities.as_slice(), [0.25, 0.75]);
    Ok(())
}

#[test]
fn models_and_settings_of_any_family_go_in_boxes() -> Result<()> {
    let iris = tuidao_datasets::iris();
    let tree = DecisionTreeClassifier::new().fit(&iris.x, &iris.y)?;
    let logistic = LogisticRegression::new().fit(&iris.x, &iris.y)?;
    let boxed: [Box<dyn DynClassifier>; 2] = [Box::new(tree.clone()), Box::new(logistic.clone())];
    assert_eq!(boxed[0].predict(&iris.x)?, tree.predict(&iris.x)?);
    assert_eq!(boxed[1].predict_proba(&iris.x)?, logistic.predict_proba(&iris.x)?);
    assert!(boxed[0].predict_row(&[f64::NAN; 4]).is_ok());
    assert_error(boxed[1].predict_row(&[f64::NAN; 4]), &["NaN"]);

    let data = tuidao_datasets::diabetes();
    let folds = CrossValidation::new(split::KFold::new(3).split(data.y.len())?);
    let candidates: [Box<dyn DynFit<f64, Box<dyn DynRegressor>>>; 2] =
        [Box::new(Ridge::new()), Box::new(DecisionTreeRegressor::new())];
    assert_eq!(
        folds.score(&candidates[0], &data.x, &data.y, scoring::r2)?,
        folds.score(&Ridge::new(), &data.x, &data.y, scoring::r2)?
    );
    assert_eq!(candidates[1].fit(&data.x, &data.y)?.score(&data.x, &data.y)?, 1.0);
    Ok(())
}

fn place<T>(result: Result<T>) -> (Option<usize>, Option<String>) {
    match result {
        Err(Error::Input(bad)) => (bad.row, bad.column_name),
        _ => panic!("expected bad input"),
    }
}

#[test]
fn an_error_gives_the_row_and_the_name_of_the_column() -> Result<()> {
    let encoder = OneHotEncoder::new().handle_unknown(HandleUnknown::Error);
    let model = Pipeline::new(encoder, Ridge::new()).fit(houses(), &PRICES)?;
    let model = PipelineModel::<OneHotModel, LinearModel>::from_bytes(&model.to_bytes()?)?;
    assert_eq!(place(model.predict([[1.0, 0.0], [1.0, 9.0]])), (Some(1), Some("town".into())));
    assert_eq!(place(model.predict_row(&[1.0, 9.0])), (Some(0), Some("town".into())));
    assert_eq!(place(model.predict([[1.0, 0.0], [f64::NAN, 1.0]])), (Some(1), Some("size".into())));
    assert_eq!(place(model.predict_row(&[f64::NAN, 1.0])), (Some(0), Some("size".into())));

    // In a fold, the row is still that of the whole table.
    let mut prices = PRICES;
    prices[4] = f64::NAN;
    let folds = CrossValidation::new(split::KFold::new(2).split(6)?);
    assert_eq!(
        place(folds.score(&DecisionTreeRegressor::new(), houses(), &prices, scoring::r2)).0,
        Some(4)
    );
    Ok(())
}

#[test]
fn levels_make_a_category_whose_codes_are_checked() -> Result<()> {
    assert_eq!(houses().kinds(), Some(&[ColumnKind::Number, ColumnKind::Category][..]));
    assert_error(houses().with_kinds([ColumnKind::Number; 2]), &["levels for a number", "town"]);
    let tree = DecisionTreeRegressor::new().fit(houses(), &PRICES)?;
    for code in [-1.0, 1.5] {
        assert_error(
            tree.predict([[1.0, 0.0], [1.0, code]]),
            &["no category code", "row 1", "town"],
        );
        assert_error(tree.predict_row(&[1.0, code]), &["no category code", "town"]);
    }
    assert_eq!(tree.predict_row(&[1.0, 9.0])?, tree.predict_row(&[1.0, f64::NAN])?);
    Ok(())
}

/// Replaces the first column by its base 2 logarithm, less that of its least value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Doublings {
    least: f64,
}

impl CustomStep for Doublings {
    fn learn(&mut self, x: &Matrix, _: &Weights) -> Result<()> {
        self.least = (0..x.nrows()).map(|row| x.get(row, 0)).fold(f64::MAX, f64::min);
        Ok(())
    }

    fn apply(&self, row: &[f64], out: &mut [f64]) {
        out.copy_from_slice(row);
        out[0] = (row[0] / self.least).log2();
    }
}

#[test]
fn a_custom_step_keeps_names_and_kinds_and_is_saved() -> Result<()> {
    let chain =
        Pipeline::new(Doublings::default(), OneHotEncoder::new()).then(LinearRegression::new());
    let model = chain.fit(houses(), &PRICES)?;
    let names = ["size", "town = Ely", "town = Rye", "town = Wem"];
    assert_eq!(model.last().schema().names().unwrap(), names);
    assert!((model.predict_row(&[64.0, 1.0])? - 16.0).abs() < 1e-9);
    assert_eq!(PipelineModel::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}

/// Appends a constant: for later rows the mean target, and for each training row that of the others.
struct MeanOfOthers;

#[derive(Clone)]
struct Append(f64);

impl CustomStep for Append {
    fn output_columns(&self, input: &Schema) -> Result<Schema> {
        Schema::numbers(input.n_columns() + 1)
    }

    fn apply(&self, row: &[f64], out: &mut [f64]) {
        out[..row.len()].copy_from_slice(row);
        out[row.len()] = self.0;
    }
}

impl FitStep<f64> for MeanOfOthers {
    type Transformer = FittedStep<Append>;

    fn fit_transform(
        &self,
        data: &TrainingData<f64>,
    ) -> Result<(FittedStep<Append>, Matrix<'static>)> {
        let (sum, n) = (data.y().iter().sum::<f64>(), data.n_rows() as f64);
        let step = FittedStep::new(Append(sum / n), data.x().schema()?)?;
        let mut z = step.transform(data.x())?;
        let last = z.ncols() - 1;
        data.y().iter().enumerate().for_each(|(row, y)| z[(row, last)] = (sum - y) / (n - 1.0));
        Ok((step, z.as_matrix()?.select_rows(&Vec::from_iter(0..data.n_rows()))?))
    }
}

/// Requires its rows to have the groups and offsets that the test below gives them.
struct Inspector;

impl Fit<f64> for Inspector {
    type Model = GlmModel;

    fn fit_data(&self, data: &TrainingData<f64>) -> Result<GlmModel> {
        let groups = data.y().iter().map(|&y| y as usize / 2).collect();
        assert_eq!(*data.grouping(), split::Grouping::Groups(groups));
        assert_eq!(data.offsets(), Some(data.y()));
        let others = (data.y().iter().sum::<f64>() - data.y()[0]) / (data.n_rows() - 1) as f64;
        assert_eq!(data.x().get(0, 1), others);
        TweedieRegressor::new().fit_data(data)
    }
}

#[test]
fn supervised_steps_groups_and_offsets_pass_through_pipelines_and_folds() -> Result<()> {
    let (x, y) =
        (DVector::from_fn(12, |i, _| (i % 5) as f64), Vec::from_iter((0..12).map(f64::from)));
    let groups = Vec::from_iter((0..12).map(|row| row / 2));
    let data = TrainingData::new(&x, &y)?.with_groups(&groups)?.with_offsets(&y)?;
    let chain = Pipeline::new(StandardScaler::new(), MeanOfOthers).supervised().then(Inspector);
    let folds = CrossValidation::new(data.k_fold(&split::KFold::new(3))?);
    assert_eq!(folds.score_data(&chain, &data, scoring::r2)?.0.len(), 3);
    assert_eq!(chain.fit_data(&data)?.step().outputs([[2.0]])?[1], 5.5);

    assert_error(Ridge::new().fit_data(&data), &["no offsets"]);
    let parting = CrossValidation::new(split::KFold::new(4).split(12)?);
    assert_error(parting.score_data(&chain, &data, scoring::r2), &["fold 0", "row 2", "group"]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    Low,
    Medium,
    High,
}

impl std::fmt::Display for Risk {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

impl EnumLabel for Risk {
    const ALL: &[Self] = &[Self::Low, Self::Medium, Self::High];
}

#[test]
fn enum_labels_load_as_the_enum_or_as_text() -> Result<()> {
    let (x, words) = ([[0.0], [5.0], [10.0]], ["Low", "Medium", "High"]);
    let model = LogisticRegression::new().fit(x, Risk::ALL)?;
    let bytes = model.to_bytes()?;
    assert_eq!(LogisticModel::<Risk>::from_bytes(&bytes)?.predict(x)?, Risk::ALL);
    assert_eq!(LogisticModel::<AnyLabel>::from_bytes(&bytes)?.predict(x)?, text(&words));
    let by_text = LogisticModel::<String>::from_bytes(&bytes)?;
    assert_eq!(by_text.classes()[..], words);
    assert_eq!(
        metrics::log_loss(&words, by_text.predict_proba(x)?, by_text.classes(), None)?,
        metrics::log_loss(Risk::ALL, model.predict_proba(x)?, model.classes(), None)?
    );
    Ok(())
}

#[test]
fn labels_of_many_classes_are_picked_in_turns() -> Result<()> {
    let mut x = DMatrix::from_fn(5000, 2, |i, _| (i % 1000) as f64);
    let y = Vec::from_iter((0..5000).map(|row| row % 1000));
    let tree = DecisionTreeClassifier::new().fit(x.rows(0, 1000), &y[..1000])?;
    assert_eq!(tree.predict(&x)?, y);
    x[(4900, 1)] = f64::INFINITY;
    assert_error(tree.predict(&x), &["row 4900, column 1"]);
    Ok(())
}

#[test]
fn a_monitor_that_watches_the_threads_cancels_a_prediction() -> Result<()> {
    let model = Ridge::new().fit([[0.0], [1.0]], &[0.0, 1.0])?;
    let stop = Monitor::new(|_| ControlFlow::Break(()));
    let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| stop.watch_thread()).build();
    assert!(matches!(pool.unwrap().install(|| model.predict([[2.0]])), Err(Error::Cancelled)));
    Ok(())
}
