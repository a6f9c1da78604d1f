//! Unmodified libraries do real work on default settings. Each program takes the server's port,
//! checks its own results, and gives up after a time.

use std::process::Command;

use crate::support::on_each_shard_count;

fn assert_works(interpreter: &str, program: &str) {
    on_each_shard_count(&[], |server| {
        let output = Command::new(interpreter)
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/applications"))
            .args([program, &server.address().port().to_string()])
            .output()
            .unwrap_or_else(|error| panic!("cannot run {interpreter}: {error}"));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{program} failed ({}):\n{errors}", output.status);
    });
}

#[test]
fn bullmq() {
    assert_works("node", "bullmq_jobs.js");
}

#[test]
fn celery() {
    assert_works("python3", "celery_tasks.py");
}

#[test]
fn redis_py() {
    assert_works("python3", "redis_py_client.py");
}
