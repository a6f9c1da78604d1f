//! `ringer [redis.conf] [--setting value ...]`. An option is a line of redis.conf, which clap
//! cannot express, so clap only writes `--help` and `--version`.

use std::io::{self, Read};
use std::path::{self, Path};

use clap::{Arg, ArgAction, Command};

use super::file::{LoadError, Loader};
use super::{Effect, Setting, Settings};

const PLACE: &str = "command line";

/// Reads the process's arguments and the files that they name. Exits after `--help` or `--version`.
pub fn from_command_line() -> Result<Settings, LoadError> {
    let args: Vec<String> = std::env::args_os().map(|arg| arg.to_string_lossy().into()).collect();
    let asks = |arg: &&String| ["-h", "--help", "-v", "--version"].contains(&arg.as_str());
    if let Some(flag) = args.iter().find(asks)
        && let Err(answer) = manual().try_get_matches_from(["ringer", flag])
    {
        answer.exit();
    }
    load(args.get(1..).unwrap_or_default())
}

fn load(mut args: &[String]) -> Result<Settings, LoadError> {
    let mut loader = Loader::default();
    if let Some(file) = args.first().filter(|arg| !arg.starts_with('-')) {
        loader.read_file(Path::new(file))?;
        loader.settings.config_file = path::absolute(file).ok();
        args = &args[1..];
    }
    let options = match args {
        [dash, options @ ..] | [options @ .., dash] if dash == "-" => {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes).map_err(|error| LoadError::new("stdin", error))?;
            loader.read_bytes("stdin", &bytes)?;
            options
        }
        options => options,
    };
    apply_options(&mut loader, options)?;
    // Makes the default absolute too.
    loader.apply(PLACE, &["dir".into(), ".".into()])?;
    loader.finish()
}

fn apply_options(loader: &mut Loader, mut args: &[String]) -> Result<(), LoadError> {
    while let Some((option, rest)) = args.split_first() {
        let Some(name) = option.strip_prefix("--") else {
            let cause = "expected --setting value; a configuration file must come first";
            return Err(LoadError::new(format_args!("{PLACE}: {option}"), cause));
        };
        // `"--port 7000"` as one argument, or `--port=7000`.
        let inline = name.find([' ', '=']).map(|at| name.split_at(at));
        let is_save = name.eq_ignore_ascii_case("save");
        // A value may itself start with `--`, wherever the option could not do without one.
        let needed = usize::from(inline.is_none() && !is_save).min(rest.len());
        let count = needed + rest[needed..].iter().take_while(|arg| !arg.starts_with("--")).count();
        let (values, later) = rest.split_at(count);
        let mut words = match inline {
            Some((name, value)) if value.starts_with('=') => vec![name.into(), value[1..].into()],
            Some(_) => Loader::split(PLACE, name)?,
            None if is_save && values.is_empty() => vec![name.into(), String::new()],
            None => vec![name.into()],
        };
        words.extend_from_slice(values);
        loader.apply(PLACE, &words)?;
        args = later;
    }
    Ok(())
}

fn manual() -> Command {
    let defaults = Settings::default();
    let options = Setting::all().iter().filter_map(|setting| {
        let Effect::Acts(summary) = setting.effect() else { return None };
        let help = match setting.get(&defaults).as_str() {
            "" => summary.into(),
            default => format!("{summary} [default: {default}]"),
        };
        let name = setting.name.as_str();
        Some(Arg::new(name).long(name).value_name("VALUE").help(help).help_heading("Settings"))
    });
    let version = Arg::new("version").short('v').long("version").action(ArgAction::Version);
    Command::new("ringer")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .override_usage("ringer [redis.conf] [--SETTING VALUE]... [-]")
        .arg(Arg::new("redis.conf").help("A file of settings; `-` reads them from standard input"))
        .disable_version_flag(true)
        .arg(version.help("Print version"))
        .args(options)
        .after_help(
            "Sizes take the units k, kb, m, mb, g and gb. Options override the file.\n\
             docs/configuration.md lists the other settings of Redis that ringer accepts.\n\n\
             Examples:\n  \
             ringer --port 7000 --shards 4\n  \
             ringer /etc/ringer/ringer.conf --bind 127.0.0.1 ::1",
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(args: &[&str]) -> Result<Settings, String> {
        let args: Vec<_> = args.iter().map(|&arg| String::from(arg)).collect();
        load(&args).map_err(|error| error.to_string())
    }

    #[test]
    fn options_are_read_as_redis_reads_them() {
        for args in [
            &["--port", "1", "--bind", "::1", "-10.0.0.1", "--save", "", "--logfile", "--a b"][..],
            &["--save", "--port 1", "--bind", "::1 -10.0.0.1", "--logfile '--a b'", "--save"],
            &["--PORT=2", "--bind ::1", "-10.0.0.1", "--logfile=--a b", "--port", "1"],
        ] {
            let settings = parse(args).unwrap();
            assert_eq!(settings.port, 1);
            assert_eq!(settings.bind, ["::1", "-10.0.0.1"]);
            assert_eq!(settings.logfile, Some("--a b".into()));
            assert!(settings.dir.is_absolute());
        }
    }

    #[test]
    fn options_override_the_shipped_file() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/ringer.conf");
        let settings = parse(&[file, "--port", "1"]).unwrap();
        assert_eq!((settings.port, settings.bind[0].as_str()), (1, "127.0.0.1"));
        assert_eq!(settings.config_file, Some(file.into()));
    }

    #[test]
    fn a_fault_names_the_option() {
        for (args, start) in [
            (&["--port"][..], "command line: port: a value is missing"),
            (&["--port", "1", "a.conf"], "command line: port: takes one value, but has 2"),
            (&["-p", "1"], "command line: -p: expected --setting value"),
            (&["--save", "60", "1"], "command line: save: ringer does not support persistence"),
            (&["no.conf"], "configuration file: cannot read no.conf"),
        ] {
            let error = parse(args).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
    }

    #[test]
    fn help_lists_the_settings_with_their_defaults() {
        let help = manual().render_help().to_string();
        assert!(help.contains("--shards <VALUE>") && help.contains("[default: 6379]"), "{help}");
    }
}
