//! Every conversation in `tests/transcripts`.

use crate::support::ringer;
use crate::support::transcript::{self, Mode};

#[test]
fn pass_with_one_shard() {
    transcript::run_all(Mode::Check, || ringer(1, &[]));
}

#[test]
fn pass_with_five_shards() {
    transcript::run_all(Mode::Check, || ringer(5, &[]));
}
