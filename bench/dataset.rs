//! Loads data and verifies replies through an ordinary client library.

use anyhow::{Result, ensure};
use fancy_regex::Regex;
use fastrand::Rng;
use redis::{Connection, ConnectionLike, Value};

use crate::template::Template;

const LOADED_PER_PIPELINE: u64 = 500;
const REQUESTS_VERIFIED: usize = 20;

/// Runs every combination of each template, and returns how many commands that took.
pub fn fill(connection: &mut Connection, data: &[&str], seed: u64) -> Result<u64> {
    let mut rng = Rng::with_seed(seed);
    let mut commands = 0;
    for text in data {
        let template = Template::parse(text)?;
        let total = template.combinations();
        for start in (0..total).step_by(LOADED_PER_PIPELINE as usize) {
            let count = LOADED_PER_PIPELINE.min(total - start) as usize;
            let mut pipeline = template.bytes().repeat(count);
            for (index, copy) in (start..).zip(pipeline.chunks_mut(template.bytes().len())) {
                template.enumerate(copy, index, &mut rng);
            }
            commands += run(connection, &pipeline, count * template.commands())?.len() as u64;
        }
    }
    Ok(commands)
}

/// Sends some requests, and holds the replies to each against the regular expression `expected`.
pub fn verify(
    connection: &mut Connection,
    request: &Template,
    expected: &str,
    rng: &mut Rng,
) -> Result<()> {
    let mut copy = request.bytes().to_vec();
    for _ in 0..REQUESTS_VERIFIED {
        request.draw(&mut copy, rng);
        let mut words = Vec::new();
        flatten(run(connection, &copy, request.commands())?, &mut words);
        let replies = words.join(" ");
        let expected = expected.replace("<=>", str::from_utf8(request.first_number(&copy))?);
        let matches = Regex::new(&format!("^(?:{expected})$"))?.is_match(&replies)?;
        ensure!(matches, "expected a reply like `{expected}`, got `{replies}`");
    }
    Ok(())
}

fn run(connection: &mut Connection, pipeline: &[u8], commands: usize) -> Result<Vec<Value>> {
    let replies = connection.req_packed_commands(pipeline, 0, commands)?;
    Ok(replies.into_iter().map(Value::extract_error).collect::<Result<_, _>>()?)
}

fn flatten(values: Vec<Value>, words: &mut Vec<String>) {
    for value in values {
        match value {
            Value::Array(items) => flatten(items, words),
            Value::BulkString(bytes) => words.push(String::from_utf8_lossy(&bytes).into_owned()),
            Value::SimpleString(text) => words.push(text),
            Value::Okay => words.push("OK".to_owned()),
            Value::Int(number) => words.push(number.to_string()),
            other => words.push(format!("{other:?}")),
        }
    }
}
