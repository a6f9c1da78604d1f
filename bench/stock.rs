//! Runs one test of stock `redis-benchmark`.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::contender::Contender;
use crate::options::Options;
use crate::report::{P50, P99, PER_CPU_SECOND, RATE, Sample};

pub fn measure(contender: &Contender, test: &str, options: &Options) -> Result<Sample> {
    let program = &options.redis_benchmark;
    let cpu_before = contender.cpu_time()?;
    let output = Command::new(program)
        .args(["-h", "127.0.0.1", "-p", &contender.server.address().port().to_string()])
        .args(["-n", &options.requests.to_string(), "-c", &options.clients.to_string()])
        .args(["--csv", "-t", test])
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    let cpu = contender.cpu_time()? - cpu_before;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());

    let csv = String::from_utf8(output.stdout)?;
    let results: Vec<_> = csv.lines().skip(1).collect();
    // A test's name may hold commas, so the columns are counted from the right.
    let columns = results.last().into_iter().flat_map(|line| line.rsplit(','));
    let figures: Vec<f64> = columns.map_while(|cell| cell.trim_matches('"').parse().ok()).collect();
    let [_max, p99, _p95, p50, _min, _mean, rate] = figures[..] else {
        bail!("redis-benchmark printed no result: {csv}");
    };
    let sample = Sample::default().with(RATE, rate / 1e3).with(P50, p50 * 1e3).with(P99, p99 * 1e3);
    // The LRANGE tests first fill their list, and that CPU time cannot be told from their own.
    Ok(match results.len() {
        1 => sample.with(PER_CPU_SECOND, f64::from(options.requests) / 1e3 / cpu.as_secs_f64()),
        _ => sample,
    })
}
