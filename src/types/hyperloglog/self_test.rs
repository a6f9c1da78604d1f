//! PFSELFTEST: this machine's kernels against the register-by-register code, and estimates against
//! the truth. The elements are fixed, so that a sound server never fails by bad luck.

use super::{EMPTY, Flaw, REGISTERS, Sketch, Union, observe};

const LARGEST_SET: u64 = 100_000;
/// The estimator's standard error is 1.04 over the root of the number of registers.
const TOLERANCE: f64 = 5.0 * 1.04 / REGISTERS.isqrt() as f64;

/// Says what is wrong, if anything is.
pub fn self_test(max_sparse_len: usize) -> Result<(), &'static str> {
    match find_fault(max_sparse_len) {
        Ok(fault) => fault.map_or(Ok(()), Err),
        Err(_) => Err("a sketch became corrupt"),
    }
}

fn find_fault(max_sparse_len: usize) -> Result<Option<&'static str>, Flaw> {
    let (mut growing, mut dense) = (EMPTY.to_vec(), EMPTY.to_vec());
    let (mut growing, mut dense) = (Sketch::new(&mut growing)?, Sketch::new(&mut dense)?);
    dense.make_dense()?;
    let mut expected = [0; REGISTERS];
    for size in 1..=LARGEST_SET {
        let element = size.to_le_bytes();
        let (register, rank) = observe(&element);
        expected[register] = rank.max(expected[register]);
        if growing.add(&element, max_sparse_len)? != dense.add(&element, max_sparse_len)? {
            return Ok(Some("the encodings disagree on a change"));
        }
        if !size.is_power_of_two() {
            continue;
        }
        for sketch in [&growing, &dense] {
            let mut union = Union::default();
            union.absorb(sketch)?;
            if union.registers != expected {
                return Ok(Some("a register lost its value"));
            }
        }
        let count = dense.count()?;
        if growing.count()? != count {
            return Ok(Some("the encodings disagree on an estimate"));
        }
        if count.abs_diff(size) as f64 > (size as f64 * TOLERANCE).ceil() {
            return Ok(Some("an estimate is too far off"));
        }
    }
    Ok(None)
}
