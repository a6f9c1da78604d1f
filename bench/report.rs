//! Figures, their medians, and the table that sets them side by side.

use std::fmt;

use crate::options::Kind;

#[derive(Clone, Copy, PartialEq)]
pub struct Metric {
    unit: &'static str,
    /// Which way is better, for a metric that gets a ratio.
    better: Option<Better>,
}

#[derive(Clone, Copy, PartialEq)]
enum Better {
    Higher,
    Lower,
}

pub const RATE: Metric = Metric { unit: "k req/s", better: Some(Better::Higher) };
pub const PER_CPU_SECOND: Metric = Metric { unit: "k req/CPU-s", better: Some(Better::Higher) };
pub const BYTES_PER_ITEM: Metric = Metric { unit: "bytes each", better: Some(Better::Lower) };
pub const P50: Metric = Metric { unit: "µs p50", better: None };
pub const P99: Metric = Metric { unit: "µs p99", better: None };
pub const RESIDENT: Metric = Metric { unit: "MB resident", better: None };
/// Shown only as progress. Well below 100 for each core, the load did not saturate the server.
pub const BUSY: Metric = Metric { unit: "% busy", better: None };

const COLUMNS: [Metric; 6] = [RATE, PER_CPU_SECOND, BYTES_PER_ITEM, P50, P99, RESIDENT];
const NAME_WIDTH: usize = 13;
const CELL_WIDTH: usize = 7;

/// The figures of one server in one round.
#[derive(Default)]
pub struct Sample(Vec<(Metric, f64)>);

impl Sample {
    pub fn with(mut self, metric: Metric, figure: f64) -> Self {
        self.0.push((metric, figure));
        self
    }

    fn get(&self, metric: Metric) -> Option<f64> {
        self.0.iter().find(|(other, _)| *other == metric).map(|&(_, figure)| figure)
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut figures = self.0.iter();
        figures.try_for_each(|(metric, figure)| write!(f, "{:>6} {} ", round(*figure), metric.unit))
    }
}

struct Line {
    name: String,
    samples: Vec<(Kind, Sample)>,
}

impl Line {
    fn median(&self, kind: Kind, metric: Metric) -> Option<f64> {
        let samples = self.samples.iter().filter(|(other, _)| *other == kind);
        let mut figures: Vec<_> = samples.filter_map(|(_, sample)| sample.get(metric)).collect();
        figures.sort_by(f64::total_cmp);
        let last = figures.len().checked_sub(1)?;
        Some(figures[last / 2].midpoint(figures[last.div_ceil(2)]))
    }

    /// How many times better ringer is than the better of its peers.
    fn ratio(&self, metric: Metric) -> Option<f64> {
        let ours = self.median(Kind::Ringer, metric)?;
        let peers = [Kind::Redis, Kind::Valkey].into_iter();
        let theirs = peers.filter_map(|kind| self.median(kind, metric));
        match metric.better? {
            Better::Higher => theirs.reduce(f64::max).map(|best| ours / best),
            Better::Lower => theirs.reduce(f64::min).map(|best| best / ours),
        }
    }

    fn has(&self, kind: Kind) -> bool {
        self.samples.iter().any(|(other, _)| *other == kind)
    }
}

pub struct Table {
    servers: Vec<Kind>,
    lines: Vec<Line>,
}

impl Table {
    pub fn new(servers: &[Kind]) -> Self {
        Self { servers: servers.to_vec(), lines: Vec::new() }
    }

    pub fn add_row(&mut self, name: &str) {
        self.lines.push(Line { name: name.to_owned(), samples: Vec::new() });
    }

    /// Adds a round to the last row. A failed round voids the server's others there, and gives false.
    pub fn record(&mut self, kind: Kind, sample: Option<Sample>) -> bool {
        let line = self.lines.last_mut().expect("a row comes before its samples");
        match sample {
            Some(sample) => line.samples.push((kind, sample)),
            None => line.samples.retain(|(other, _)| *other != kind),
        }
        line.has(kind)
    }

    pub fn failures(&self) -> usize {
        let failed = |line: &Line| self.servers.iter().filter(|&&kind| !line.has(kind)).count();
        self.lines.iter().map(failed).sum()
    }

    /// The columns of one metric: two lines of heading, then a line for each row.
    fn block(&self, metric: Metric) -> Vec<String> {
        let has_ratio = self.lines.iter().any(|line| line.ratio(metric).is_some());
        let join = |cell: &dyn Fn(Kind) -> Option<String>, ratio: Option<String>| -> String {
            let cells = self.servers.iter().map(|&kind| cell(kind));
            let cells = cells.chain(has_ratio.then_some(ratio));
            cells.map(|cell| format!("{:>CELL_WIDTH$}", cell.as_deref().unwrap_or("-"))).collect()
        };
        let names = join(&|kind| Some(kind.to_string()), Some("ratio".to_owned()));
        let mut block = vec![format!(" {}", metric.unit), names];
        block.extend(self.lines.iter().map(|line| {
            let ratio = line.ratio(metric).map(|ratio| format!("{ratio:.2}x"));
            join(&|kind| line.median(kind, metric).map(round), ratio)
        }));
        let width = block.iter().map(|text| text.chars().count()).max().unwrap_or(0);
        block.iter().map(|text| format!("{text:>width$}")).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let samples = || self.lines.iter().flat_map(|line| &line.samples);
        let is_measured = |&metric: &Metric| samples().any(|(_, s)| s.get(metric).is_some());
        let metrics = COLUMNS.into_iter().filter(is_measured);
        let blocks: Vec<_> = metrics.map(|metric| self.block(metric)).collect();
        let names = ["", ""].into_iter().chain(self.lines.iter().map(|line| line.name.as_str()));
        for (index, name) in names.enumerate() {
            write!(f, "{name:<NAME_WIDTH$}")?;
            blocks.iter().try_for_each(|block| write!(f, " |{}", block[index]))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

fn round(figure: f64) -> String {
    format!("{figure:.*}", usize::from(figure < 100.0))
}
