//! The log, on standard output or in `logfile`.

use std::fs::File;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, fmt, reload};

use super::StartError;
use crate::config::{LogLevel, Settings};

pub struct Log(reload::Handle<LevelFilter, Registry>);

pub fn start(settings: &Settings) -> Result<Log, StartError> {
    let writer = match &settings.logfile {
        None => BoxMakeWriter::new(std::io::stdout),
        Some(path) => {
            let file = File::options().create(true).append(true).open(path);
            BoxMakeWriter::new(file.map_err(|error| StartError::File(path.clone(), error))?)
        }
    };
    let (filter, handle) = reload::Layer::new(level(settings));
    let lines = fmt::layer()
        .with_ansi(false)
        .with_target(false)
        .with_writer(writer)
        .log_internal_errors(false);
    tracing_subscriber::registry().with(filter).with(lines).init();
    Ok(Log(handle))
}

impl Log {
    pub fn follow(&self, settings: &Settings) {
        self.0.reload(level(settings)).expect("the subscriber lives as long as the process");
    }
}

fn level(settings: &Settings) -> LevelFilter {
    match settings.loglevel {
        LogLevel::Debug => LevelFilter::TRACE,
        LogLevel::Verbose => LevelFilter::DEBUG,
        LogLevel::Notice => LevelFilter::INFO,
        LogLevel::Warning => LevelFilter::WARN,
        LogLevel::Nothing => LevelFilter::OFF,
    }
}
