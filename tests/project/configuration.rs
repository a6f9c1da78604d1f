//! `docs/configuration.md` is generated from the settings table.
//! `UPDATE_DOCS=1 cargo test --test project` writes it again.

use std::{env, fs};

use ringer::config::{Change, Effect, Setting, Settings};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");

const INTRODUCTION: &str = r#"# Configuration

<!-- Generated from src/config by `UPDATE_DOCS=1 cargo test --test project`. -->

Settings have Redis's names, and the same three sources:

```sh
ringer ringer.conf                      # a file in the format of redis.conf; `-` is standard input
ringer ringer.conf --port 7000          # options, which override the file
redis-cli config set timeout 300 hz 20  # at run time: all the pairs, or none
```

[`deploy/ringer.conf`](../deploy/ringer.conf) is a file to start from. A line holds a name and its
value, quoted as in redis-cli, or a `#` comment. `include PATH` reads other files in place; the path
may hold wildcards, and a relative one starts from `dir`. Sizes take the units `k`, `m` and `g`
(powers of 1000) and `kb`, `mb` and `gb` (powers of 1024).

An unknown setting, a bad value, or a value that asks for something ringer lacks stops start-up with
the file, the line and the cause. CONFIG SET refuses the same values. Its changes last until the
server stops: there is no CONFIG REWRITE.

## Settings

| Name | Default | CONFIG SET | Meaning |
|---|---|---|---|
"#;

const OFF_ONLY: &str = "
## Features that stay off

These can be read, and set to the value shown. Any other value is refused, as are the directives
`loadmodule`, `rename-command`, `sentinel` and `user`.

| Feature | Settings |
|---|---|
";

const NO_EFFECT: &str = "
## Settings with no effect

These are checked and can be read back, with Redis's defaults, so that existing files and tools work.

| They tune | Settings |
|---|---|
";

fn default_of(setting: &Setting) -> String {
    let value = setting.get(&Settings::default());
    if value.is_empty() { r#""""#.into() } else { value }
}

fn acting_row(setting: &Setting) -> Option<String> {
    let Effect::Acts(summary) = setting.effect() else { return None };
    let change = match setting.change {
        Change::Anytime => "yes",
        Change::Protected => "protected",
        Change::AtStartUp | Change::OnRestart => "no",
    };
    let alias = setting.alias.map(|alias| format!(" Also named `{alias}`.")).unwrap_or_default();
    Some(format!(
        "| `{}` | `{}` | {change} | {summary}{alias} |\n",
        setting.name,
        default_of(setting)
    ))
}

/// One row for each run of settings with the same effect, if `heading` gives that effect one.
fn grouped(heading: fn(Effect) -> Option<String>, entry: fn(&Setting) -> String) -> String {
    let row = |group: &[Setting]| {
        let entries: Vec<_> = group.iter().map(entry).collect();
        Some(format!("| {} | `{}` |\n", heading(group[0].effect())?, entries.join("`, `")))
    };
    Setting::all().chunk_by(|a, b| a.effect() == b.effect()).filter_map(row).collect()
}

fn page() -> String {
    let acting: String = Setting::all().iter().filter_map(acting_row).collect();
    let off_only = grouped(
        |effect| match effect {
            Effect::Enables(feature) => Some(feature.to_string()),
            _ => None,
        },
        |setting| format!("{} {}", setting.name, default_of(setting)),
    );
    let no_effect = grouped(
        |effect| match effect {
            Effect::Tunes(feature) => Some(feature.to_string()),
            Effect::Internal => Some("Redis's internals".into()),
            _ => None,
        },
        |setting| setting.name.clone(),
    );
    [INTRODUCTION, &acting, OFF_ONLY, &off_only, NO_EFFECT, &no_effect].concat()
}

#[test]
fn the_configuration_page_is_current() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    let current = fs::read_to_string(PAGE).unwrap() == page();
    assert!(current, "run `UPDATE_DOCS=1 cargo test --test project`");
}
