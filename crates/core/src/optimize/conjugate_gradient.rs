//! Conjugate gradients: solving Hx = b from products with a positive definite H alone.
//!
//! The solution minimises ½xᵀHx − bᵀx. Each search direction is made H-orthogonal to the earlier
//! ones, so minimising along it undoes none of their work. A preconditioner M ≈ H changes
//! coordinates so that the steps needed grow with the root of M⁻¹H's condition number, not H's.

use crate::Result;
use crate::simd::{add_scaled, dot};

/// Writes x, starting from 0, until the residual is `reduction` times as long as `b` in M⁻¹'s norm.
///
/// `multiply(v, out)` writes Hv, and `precondition(v)` turns v into M⁻¹v. Returns the number of steps.
pub fn conjugate_gradient(
    mut multiply: impl FnMut(&[f64], &mut [f64]) -> Result<()>,
    precondition: impl Fn(&mut [f64]),
    b: &[f64],
    x: &mut [f64],
    reduction: f64,
    max_steps: usize,
) -> Result<usize> {
    x.fill(0.0);
    let (mut residual, mut direction, mut product) = (b.to_vec(), b.to_vec(), vec![0.0; b.len()]);
    precondition(&mut direction);
    let mut residual_square = dot(&residual, &direction);
    let threshold = reduction * reduction * residual_square;
    for step in 0..max_steps {
        if residual_square <= threshold {
            return Ok(step);
        }
        multiply(&direction, &mut product)?;
        let curvature = dot(&direction, &product);
        if curvature <= 0.0 {
            return Ok(step);
        }
        add_scaled(x, residual_square / curvature, &direction);
        add_scaled(&mut residual, -residual_square / curvature, &product);
        product.copy_from_slice(&residual);
        precondition(&mut product);
        let next_square = dot(&residual, &product);
        add_scaled(&mut product, next_square / residual_square, &direction);
        std::mem::swap(&mut direction, &mut product);
        residual_square = next_square;
    }
    Ok(max_steps)
}
