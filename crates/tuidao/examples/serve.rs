//! Serves a saved model or pipeline of any kind, one row at a time:
//!
//! ```text
//! echo "5.1 3.5 1.4 0.2" | cargo run --example serve -- model.tuidao
//! ```

use std::error::Error;
use std::io::{self, Write};

use tuidao::AnyPipeline;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: serve MODEL_FILE < ROWS")?;
    let model = AnyPipeline::load(path)?;
    let mut out = vec![0.0; model.last().n_outputs()];
    for line in io::stdin().lines() {
        let row: Vec<f64> = line?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        model.outputs_row(&row, &mut out)?;
        writeln!(io::stdout(), "{out:?}")?;
    }
    Ok(())
}
