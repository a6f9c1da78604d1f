//! What is measured. Data and requests are written in the notation of `template`.

pub struct Suite {
    pub name: &'static str,
    pub title: &'static str,
    pub placement: Placement,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// The server is confined to one CPU, and the load to another.
    OneCoreEach,
    /// Both may use every CPU.
    Shared,
}

pub struct Row {
    pub name: String,
    /// Commands that fill the server first.
    pub data: &'static [&'static str],
    pub method: Method,
}

pub enum Method {
    /// Our own load generator.
    Load(Traffic),
    /// The test of redis-benchmark with this name.
    Stock(&'static str),
    /// No load: the memory that the data takes.
    Footprint,
}

#[derive(Clone, Copy)]
pub struct Traffic {
    /// Each command in it counts as one request. No reply may be an error or null.
    pub request: &'static str,
    /// A regular expression for the replies, flattened to words. `<=>` works here too.
    pub replies: &'static str,
    /// Commands that a client sends before it waits.
    pub depth: usize,
    /// Loaded beforehand; `<sha>` in the request stands for its digest.
    pub script: Option<&'static str>,
    /// Further connections, each of which must get a message on `CHANNEL` for every request.
    pub subscribers: usize,
}

pub const CHANNEL: &str = "news";

impl Row {
    /// Whether `next` can run on the servers that this row leaves behind.
    pub fn shares_servers_with(&self, next: &Self) -> bool {
        match self.method {
            Method::Load(_) => self.data == next.data && !self.data.is_empty(),
            // As in a whole run of redis-benchmark, LPOP takes what LPUSH has left.
            Method::Stock(_) => true,
            Method::Footprint => false,
        }
    }
}

pub fn all() -> Vec<Suite> {
    vec![
        Suite {
            name: "core",
            title: "1M keys, 32-byte values; the server on one CPU and the load on another",
            placement: Placement::OneCoreEach,
            rows: get_and_set(),
        },
        Suite {
            name: "shared",
            title: "1M keys, 32-byte values; the server and the load share every CPU",
            placement: Placement::Shared,
            rows: get_and_set(),
        },
        Suite {
            name: "stock",
            title: "redis-benchmark's default tests; the server and the load share every CPU",
            placement: Placement::Shared,
            rows: stock_tests(),
        },
        Suite {
            name: "memory",
            title: "growth of the resident set; 2M keys of 14 bytes with 32-byte values",
            placement: Placement::Shared,
            rows: vec![footprint("strings", &["SET key:<0001999999> <value>"])],
        },
        Suite {
            name: "families",
            title: "other commands; the server on one CPU and the load on another",
            placement: Placement::OneCoreEach,
            rows: [classic_types(), application_features()].into_iter().flatten().collect(),
        },
    ]
}

const STRINGS: &[&str] = &["SET key:<0000999999> <value>"];
const COUNTERS: &[&str] = &["SET counter:<999999> 1"];
const HASHES: &[&str] = &["HSET hash:<49999> field:<9> <value>"];
const LISTS: &[&str] = &["RPUSH list:<0999> item:<199>"];
const SORTED_SETS: &[&str] = &["ZADD board:<09> <~999999> player:<49999>"];

fn get_and_set() -> Vec<Row> {
    let get = Traffic::new("GET key:<0000999999>", "<=>v{22}");
    let set = Traffic::new("SET key:<0000999999> <value>", "OK");
    let at_each_depth =
        |(name, traffic): (_, Traffic)| [1, 16, 64].map(|n| load(name, STRINGS, traffic.depth(n)));
    [("GET", get), ("SET", set)].into_iter().flat_map(at_each_depth).collect()
}

fn classic_types() -> Vec<Row> {
    let mget = "MGET key:<0000999999> key:<0000999999> key:<0000999999> key:<0000999999> \
        key:<0000999999> key:<0000999999> key:<0000999999> key:<0000999999>";
    let mset = "MSET key:<0000999999> <value> key:<0000999999> <value> \
        key:<0000999999> <value> key:<0000999999> <value>";
    let push_and_pop = "LPUSH list:<0999> item:<199>; LPOP list:<=>";
    let sets = &["SADD set:<09> member:<49999>"];
    // 512 appends of 32 bytes make each bitmap 16 KB, with about half of its bits set.
    let bitmaps = &["APPEND bitmap:<99> <511>:<~9999999999999><~999999999999999>"];
    vec![
        row("MGET", STRINGS, mget, r"<=>v{22}( \d{10}v{22}){7}"),
        row("MSET", STRINGS, mset, "OK"),
        row("INCR", COUNTERS, "INCR counter:<999999>", r"\d+"),
        row("HSET", HASHES, "HSET hash:<49999> field:<9> <value>", "0"),
        row("HGET", HASHES, "HGET hash:<49999> field:<9>", "<=>v{27}"),
        row("LPUSH+LPOP", LISTS, push_and_pop, r"201 item:\d{3}"),
        row("LRANGE", LISTS, "LRANGE list:<0999> 0 99", r"(item:\d{3} ?){100}"),
        row("SADD", sets, "SADD set:<09> member:<99999>", "0|1"),
        row("ZADD", SORTED_SETS, "ZADD board:<09> <999999> player:<49999>", "0"),
        row(
            "ZRANGE",
            SORTED_SETS,
            "ZRANGE board:<09> 100 119 WITHSCORES",
            r"(player:\d+ \d+ ?){20}",
        ),
        row("BITCOUNT", bitmaps, "BITCOUNT bitmap:<99>", r"\d{5}"),
        row("PFADD", &[], "PFADD visitors:<99> user:<999999999>", "0|1"),
    ]
}

fn application_features() -> Vec<Row> {
    let rate_limiter = "local count = redis.call('INCR', KEYS[1]) \
        redis.call('EXPIRE', KEYS[1], ARGV[1]) \
        return count";
    let eval = Traffic::new("EVALSHA <sha> 1 limit:<99999> 3600", r"\d+").script(rate_limiter);
    let transfer = "MULTI; DECR counter:<999999>; INCR counter:<999999>; EXEC";
    let publish = Traffic::new("PUBLISH news message:<~999999>:<value>", "10").subscribers(10);
    let append = "XADD stream:<999> MAXLEN ~ 1000 * field <value>";
    let groups = &["XGROUP CREATE stream:<999> workers $ MKSTREAM"];
    let consume = "XADD stream:<999> MAXLEN ~ 1000 * field <value>; \
        XREADGROUP GROUP workers worker COUNT 1 STREAMS stream:<=> >";
    let places = &["GEOADD places 13.<~999999> 52.<~999999> place:<99999>"];
    let search = "GEOSEARCH places FROMLONLAT 13.4<99999> 52.4<99999> BYRADIUS 1 km ASC COUNT 10";
    vec![
        load("EVAL", &[], eval),
        row("MULTI", COUNTERS, transfer, r"OK QUEUED QUEUED -?\d+ -?\d+"),
        load("PUBLISH", &[], publish),
        row("XADD", &[], append, r"\d+-\d+"),
        row("XREADGROUP", groups, consume, r"\d+-\d+ stream:<=> \d+-\d+ field <=>v{29}"),
        row("GEOSEARCH", places, search, r"(place:\d+ ?){10}"),
    ]
}

fn stock_tests() -> Vec<Row> {
    let tests = "PING_INLINE PING_MBULK SET GET INCR LPUSH RPUSH LPOP RPOP SADD HSET SPOP ZADD \
        ZPOPMIN LRANGE_100 LRANGE_300 LRANGE_500 LRANGE_600 MSET XADD";
    let row =
        |test: &'static str| Row { name: test.into(), data: &[], method: Method::Stock(test) };
    tests.split_whitespace().map(row).collect()
}

fn row(
    name: &str,
    data: &'static [&'static str],
    request: &'static str,
    replies: &'static str,
) -> Row {
    load(name, data, Traffic::new(request, replies))
}

fn load(name: &str, data: &'static [&'static str], traffic: Traffic) -> Row {
    Row { name: format!("{name}/{}", traffic.depth), data, method: Method::Load(traffic) }
}

fn footprint(name: &str, data: &'static [&'static str]) -> Row {
    Row { name: name.to_owned(), data, method: Method::Footprint }
}

impl Traffic {
    fn new(request: &'static str, replies: &'static str) -> Self {
        Self { request, replies, depth: 16, script: None, subscribers: 0 }
    }

    fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    fn script(self, source: &'static str) -> Self {
        Self { script: Some(source), ..self }
    }

    fn subscribers(self, subscribers: usize) -> Self {
        Self { subscribers, ..self }
    }
}
