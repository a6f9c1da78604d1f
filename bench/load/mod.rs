//! A closed-loop load generator: each client sends a pipeline, waits for all of it, and repeats.
//!
//! It has to cost less than the server does, so it renders nothing, parses only headers, and makes
//! one system call for all the connections that are ready. Latency is that of a whole pipeline.

mod scanner;
mod sockets;

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use hdrhistogram::Histogram;

use self::scanner::Scanner;
use self::sockets::Sockets;
use crate::contender::Contender;
use crate::dataset;
use crate::options::Options;
use crate::process::PATIENCE;
use crate::report::{BUSY, P50, P99, PER_CPU_SECOND, RATE, Sample};
use crate::suites::{CHANNEL, Placement, Traffic};
use crate::template::Template;

/// Fills the caches again after another server's turn.
const WARM_UP: Duration = Duration::from_millis(80);

pub fn measure(
    contender: &Contender,
    traffic: &Traffic,
    placement: Placement,
    options: &Options,
    seed: u64,
) -> Result<Sample> {
    let mut connection = contender.connect()?;
    let request = prepare_request(&mut connection, traffic)?;
    let address = contender.server.address();
    let mut generator = Generator::connect(address, &request, traffic, options.clients, seed)?;
    // With a CPU to itself the generator polls, so that the server does not pay to wake it.
    generator.sleeps = placement == Placement::Shared;
    generator.run(WARM_UP)?;

    let (start, cpu_before) = (Instant::now(), contender.cpu_time()?);
    let latencies = generator.run(options.seconds)?;
    let cpu = (contender.cpu_time()? - cpu_before).as_secs_f64();
    let wall = start.elapsed().as_secs_f64();

    dataset::verify(&mut connection, &request, traffic.replies, &mut generator.rng)?;
    let thousands = latencies.len() as f64 * generator.depth as f64 / 1e3;
    let micros = |quantile| latencies.value_at_quantile(quantile) as f64 / 1e3;
    Ok(Sample::default()
        .with(RATE, thousands / wall)
        .with(PER_CPU_SECOND, thousands / cpu)
        .with(BUSY, 100.0 * cpu / wall)
        .with(P50, micros(0.5))
        .with(P99, micros(0.99)))
}

fn prepare_request(connection: &mut redis::Connection, traffic: &Traffic) -> Result<Template> {
    let Some(script) = traffic.script else { return Template::parse(traffic.request) };
    let sha: String = redis::cmd("SCRIPT").arg("LOAD").arg(script).query(connection)?;
    Template::parse(&traffic.request.replace("<sha>", &sha))
}

struct Client {
    scanner: Scanner,
    awaited: usize,
    sent_at: Instant,
}

struct Generator<'a> {
    sockets: Sockets,
    /// Those that send, then the subscribers.
    clients: Vec<Client>,
    senders: usize,
    request: &'a Template,
    /// Commands in a pipeline.
    depth: usize,
    /// Replies and messages that all the clients together wait for.
    awaited: usize,
    sleeps: bool,
    rng: Rng,
}

impl<'a> Generator<'a> {
    fn connect(
        address: SocketAddr,
        request: &'a Template,
        traffic: &Traffic,
        senders: u16,
        seed: u64,
    ) -> Result<Self> {
        let subscribe = format!("SUBSCRIBE {CHANNEL}");
        let streams = (0..senders).map(|_| open(address, "PING", "+PONG"));
        let subscribers = (0..traffic.subscribers).map(|_| open(address, &subscribe, ":1"));
        let streams = streams.chain(subscribers).collect::<Result<Vec<_>>>()?;
        let client =
            |_| Client { scanner: Scanner::default(), awaited: 0, sent_at: Instant::now() };
        let copies = traffic.depth.div_ceil(request.commands());
        Ok(Self {
            clients: streams.iter().map(client).collect(),
            sockets: Sockets::new(streams, &request.bytes().repeat(copies))?,
            senders: senders.into(),
            request,
            depth: copies * request.commands(),
            awaited: 0,
            sleeps: true,
            rng: Rng::with_seed(seed),
        })
    }

    /// Sends for `duration`, waits for all that is due, and returns every pipeline's nanoseconds.
    fn run(&mut self, duration: Duration) -> Result<Histogram<u64>> {
        let mut latencies = Histogram::new(3)?;
        let mut ready: Vec<_> = (0..self.senders).collect();
        let mut now = Instant::now();
        let end = now + duration;
        while now < end || self.awaited > 0 {
            ensure!(now < end + PATIENCE, "{} replies never came", self.awaited);
            if now < end {
                ready.iter().try_for_each(|&index| self.send(index, now))?;
            }
            ready.clear();
            self.receive(&mut ready)?;
            now = Instant::now();
            for &index in &ready {
                latencies.record((now - self.clients[index].sent_at).as_nanos() as u64)?;
            }
        }
        Ok(latencies)
    }

    fn send(&mut self, index: usize, now: Instant) -> Result<()> {
        self.clients[index].sent_at = now;
        for receiver in (self.senders..self.clients.len()).chain([index]) {
            self.clients[receiver].awaited += self.depth;
            self.awaited += self.depth;
        }
        self.sockets.send(index, |pipeline| {
            for copy in pipeline.chunks_exact_mut(self.request.bytes().len()) {
                self.request.draw(copy, &mut self.rng);
            }
        })
    }

    /// Adds to `ready` the senders whose whole pipeline has now been answered.
    fn receive(&mut self, ready: &mut Vec<usize>) -> Result<()> {
        self.sockets.exchange(self.sleeps, |index, bytes| {
            let client = &mut self.clients[index];
            let replies = client.scanner.feed(bytes)?;
            client.awaited = client.awaited.checked_sub(replies).context("too many replies")?;
            self.awaited -= replies;
            if replies > 0 && client.awaited == 0 && index < self.senders {
                ready.push(index);
            }
            Ok(())
        })
    }
}

/// Connects, and reads the answer to an inline `greeting` up to its `last_line`.
fn open(address: SocketAddr, greeting: &str, last_line: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(format!("{greeting}\r\n").as_bytes())?;
    let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let line = lines.find(|line| line == last_line || line.starts_with('-'));
    let line = line.with_context(|| format!("{greeting} got no answer"))?;
    ensure!(line == last_line, "the server replied {line}");
    Ok(stream)
}
