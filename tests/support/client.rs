//! A blocking RESP client that hides nothing: it sends what it is given and keeps wire types.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::{Shutdown, SocketAddr};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use fancy_regex::Regex;
use socket2::{Domain, SockAddr, Socket, Type};

use super::{PATIENCE, Reply};

/// Methods that return no `Result` panic when the connection fails or stalls.
pub struct Client {
    socket: BufReader<Socket>,
    queued: Vec<u8>,
}

/// What there is to read.
#[derive(Debug, PartialEq)]
pub enum Stream {
    Readable,
    Silent,
    Closed,
}

impl Client {
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_tcp_nodelay(true)?;
        Self::over(socket, &address.into())
    }

    pub fn connect_unix(path: &Path) -> io::Result<Self> {
        Self::over(Socket::new(Domain::UNIX, Type::STREAM, None)?, &SockAddr::unix(path)?)
    }

    /// Connects a socket that the caller has set up.
    pub fn over(socket: Socket, address: &SockAddr) -> io::Result<Self> {
        socket.connect(address)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { socket: BufReader::new(socket), queued: Vec::new() })
    }

    /// Sends a command, quoted as in redis-cli, and reads one reply.
    #[track_caller]
    pub fn call(&mut self, command: &str) -> Reply {
        self.queue(command).read()
    }

    #[track_caller]
    pub fn call_words(&mut self, words: &[impl AsRef<[u8]>]) -> Reply {
        self.queue_raw(&encode(words)).read()
    }

    /// Sends all the commands at once, then reads a reply for each.
    #[track_caller]
    pub fn pipeline(&mut self, commands: impl IntoIterator<Item: AsRef<str>>) -> Vec<Reply> {
        let mut count = 0;
        for command in commands {
            self.queue(command.as_ref());
            count += 1;
        }
        (0..count).map(|_| self.read()).collect()
    }

    /// Like `pipeline`, for commands that only have to succeed.
    #[track_caller]
    pub fn run_all(&mut self, commands: impl IntoIterator<Item: AsRef<str>>) {
        assert_eq!(self.pipeline(commands).into_iter().find(Reply::is_error), None);
    }

    /// One field of `INFO`.
    #[track_caller]
    pub fn info(&mut self, field: &str) -> String {
        let reply = self.call("INFO everything");
        let value =
            reply.text().lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_else(|| panic!("INFO has no {field}")).to_owned()
    }

    /// Holds a command back until the next flush or read.
    #[track_caller]
    pub fn queue(&mut self, command: &str) -> &mut Self {
        self.queue_raw(&encode(&split_words(command).expect("balanced quotes")))
    }

    pub fn queue_raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.queued.extend_from_slice(bytes);
        self
    }

    #[track_caller]
    pub fn flush(&mut self) {
        self.try_flush().expect("the server takes the request");
    }

    pub fn try_flush(&mut self) -> io::Result<()> {
        self.socket.get_mut().write_all(&std::mem::take(&mut self.queued))
    }

    #[track_caller]
    pub fn read(&mut self) -> Reply {
        self.try_read().expect("a reply")
    }

    pub fn try_read(&mut self) -> io::Result<Reply> {
        self.try_flush()?;
        Reply::read(&mut self.socket)
    }

    /// Waits up to `limit` for a byte or for the end of the connection.
    pub fn poll(&mut self, limit: Duration) -> io::Result<Stream> {
        self.try_flush()?;
        if !self.socket.buffer().is_empty() {
            return Ok(Stream::Readable);
        }
        self.socket.get_ref().set_read_timeout(Some(limit))?;
        let state = match self.socket.fill_buf() {
            Ok([]) => Stream::Closed,
            Ok(_) => Stream::Readable,
            Err(error) if error.kind() == ErrorKind::WouldBlock => Stream::Silent,
            Err(error) if error.kind() == ErrorKind::ConnectionReset => Stream::Closed,
            Err(error) => return Err(error),
        };
        self.socket.get_ref().set_read_timeout(Some(PATIENCE))?;
        Ok(state)
    }

    #[track_caller]
    pub fn assert_closed(&mut self) {
        assert_eq!(self.poll(PATIENCE).expect("a working socket"), Stream::Closed);
    }

    /// Sends what is queued and closes the sending half.
    #[track_caller]
    pub fn finish_sending(&mut self) {
        self.flush();
        self.socket.get_ref().shutdown(Shutdown::Write).expect("an open connection");
    }
}

pub fn encode(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut request = format!("*{}\r\n", words.len()).into_bytes();
    for word in words.iter().map(AsRef::as_ref) {
        request.extend_from_slice(format!("${}\r\n", word.len()).as_bytes());
        request.extend_from_slice(word);
        request.extend_from_slice(b"\r\n");
    }
    request
}

/// Splits a line as redis-cli does, or gives `None` if its quotes are unbalanced. The server's own
/// splitter is among the things under test, so it is not used here.
pub fn split_words(line: &str) -> Option<Vec<Vec<u8>>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:"((?:\\.|[^"\\])*)"|'((?:\\'|[^'])*)'|([^\s"']+))(?:\s+|$)"#).unwrap()
    });
    if !line.contains(['"', '\'']) {
        return Some(line.split_ascii_whitespace().map(Vec::from).collect());
    }
    let (mut rest, mut words) = (line.trim(), Vec::new());
    while !rest.is_empty() {
        let word = WORD.captures(rest).ok()??;
        words.push(match (word.get(1), word.get(2)) {
            (Some(double), _) => unescape(double.as_str().as_bytes()),
            (_, Some(single)) => single.as_str().replace(r"\'", "'").into(),
            _ => word[3].into(),
        });
        rest = &rest[word[0].len()..];
    }
    Some(words)
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *text {
            [] => return bytes,
            [b'\\', b'x', high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                (high << 4 | low, 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'a', ..] => (7, 2),
            [b'\\', b'b', ..] => (8, 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}
