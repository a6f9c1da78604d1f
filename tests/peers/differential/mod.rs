//! Sends the same random commands to ringer and to Redis, and compares every reply.
//!
//! Commands are made from the oracle's own syntax trees, for every data command that ringer lists,
//! so a new command or option is covered as soon as it exists. A difference is cut down to a few
//! commands and printed as a transcript. For a long run, set these in the environment:
//!
//! | | |
//! |---|---|
//! | `SEED` | The first episode's seed; the others follow it. |
//! | `EPISODES` | How many to run for each shard count. |
//! | `FOCUS` | Groups of COMMAND DOCS to dwell on, such as `list,sorted-set`. |

mod comparison;
mod compose;
mod episode;
mod grammar;
mod pair;
mod taming;
mod vocabulary;

use std::collections::BTreeSet;
use std::env;
use std::time::{Duration, Instant};

use self::episode::Episode;
use self::pair::{Difference, Pair};
use crate::support::quote;

const EPISODES: u64 = 300;
/// A run stops once this many commands have shown a difference.
const MOST_REPORTS: usize = 12;
const TIME_TO_SHRINK: Duration = Duration::from_secs(20);
const LONGEST_REPLY_SHOWN: usize = 600;

#[test]
fn one_shard_answers_as_redis_does() {
    compare(1, 1_000_000);
}

#[test]
fn five_shards_answer_as_redis_does() {
    compare(5, 5_000_000);
}

fn compare(shards: usize, default_seed: u64) {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first_seed, episodes) = (number("SEED", default_seed), number("EPISODES", EPISODES));
    let mut pair = Pair::start(shards);
    let grammar = pair.grammar();
    // A group's share of the episodes grows with its number of commands.
    let mut groups: Vec<_> = grammar.iter().map(|syntax| syntax.group.as_str()).collect();
    if let Ok(focus) = env::var("FOCUS") {
        groups.retain(|group| focus.split(',').any(|chosen| chosen == *group));
    }
    groups.retain(|group| !matches!(*group, "server" | "connection"));
    assert!(!groups.is_empty(), "ringer lists no command to compare");

    let mut reported = BTreeSet::new();
    for seed in (first_seed..).take(episodes as usize) {
        let episode = Episode::generate(&grammar, &groups, seed);
        let Some(difference) = pair.run(&episode) else { continue };
        if reported.insert(difference.name().to_owned()) {
            let difference = shrink(&mut pair, episode, difference);
            println!(
                "## SEED={seed} EPISODES=1, with {shards} shards\n{}",
                transcript(&difference)
            );
        }
        if reported.len() == MOST_REPORTS {
            break;
        }
    }
    assert!(reported.is_empty(), "ringer differs from Redis in {reported:?}");
}

/// Drops ever smaller runs of steps for as long as the same command still differs.
fn shrink(pair: &mut Pair, mut episode: Episode, mut difference: Difference) -> Difference {
    let start = Instant::now();
    let mut attempt = |episode: &mut Episode, candidate: Episode| {
        let outcome = (start.elapsed() < TIME_TO_SHRINK).then(|| pair.run(&candidate)).flatten();
        if let Some(smaller) = outcome.filter(|it| it.name() == difference.name()) {
            (*episode, difference) = (candidate, smaller);
        }
    };
    let mut plain = Episode { depth: 1000, ..episode.clone() };
    plain.steps.iter_mut().for_each(|step| step.in_multi = false);
    attempt(&mut episode, plain);
    for width in (0..10).rev().map(|power| 1 << power) {
        for first in (0..episode.steps.len()).step_by(width).rev() {
            let mut candidate = episode.clone();
            candidate.steps.drain(first..episode.steps.len().min(first + width));
            attempt(&mut episode, candidate);
        }
    }
    difference
}

fn transcript(difference: &Difference) -> String {
    let word = |word: &String| {
        let is_plain = |c: char| c.is_ascii_graphic() && !r#""'\"#.contains(c);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.clone()
        } else {
            quote(word.as_bytes())
        }
    };
    let mut text = String::new();
    for (command, reply) in &difference.conversation {
        let words: Vec<_> = command.words.iter().map(word).collect();
        let reply = reply.to_string();
        // A bare `<` is filled in by recording.
        let reply = if reply.len() > LONGEST_REPLY_SHOWN { "" } else { &reply };
        text += &format!("> {}\n< {reply}\n", words.join(" "));
    }
    let excerpts = excerpts(&difference.ours, &difference.theirs);
    text + &format!(
        "# {}:\n# Redis  {}\n# ringer {}\n",
        difference.name(),
        excerpts[1],
        excerpts[0]
    )
}

/// The two texts from shortly before where they part.
fn excerpts(a: &str, b: &str) -> [String; 2] {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    [a, b].map(|text| text.chars().skip(common.saturating_sub(100)).take(300).collect())
}
