//! A request's arguments, and a typed cursor over them.

use std::ops::RangeInclusive;

use super::{Error, Result, parse_double, parse_int};

/// Where one argument lies in a buffer of requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    /// The longest buffer that spans can address.
    pub const MAX_BUFFER: usize = u32::MAX as usize;

    #[inline]
    pub fn of(self, buffer: &[u8]) -> &[u8] {
        &buffer[self.start as usize..self.start as usize + self.len as usize]
    }
}

/// A cursor over a request's arguments. As an iterator it yields those not yet taken.
/// A clone is a few words, and serves to look ahead or to make a second pass.
#[derive(Clone)]
pub struct Args<'a> {
    buffer: &'a [u8],
    spans: &'a [Span],
    next: usize,
}

impl<'a> Args<'a> {
    /// A cursor at the command's name.
    #[inline]
    pub fn new(buffer: &'a [u8], spans: &'a [Span]) -> Self {
        Self { buffer, spans, next: 0 }
    }

    /// The same request, with the cursor at `position`. The command's name is at 0.
    #[inline]
    pub fn at(&self, position: usize) -> Self {
        Self { next: position.min(self.spans.len()), ..*self }
    }

    /// The argument at `position`, wherever the cursor is.
    #[inline]
    pub fn get(&self, position: usize) -> Option<&'a [u8]> {
        self.spans.get(position).map(|span| span.of(self.buffer))
    }

    /// The number of arguments in the whole request, its name included.
    #[inline]
    pub fn total(&self) -> usize {
        self.spans.len()
    }

    /// The cursor's position.
    #[inline]
    pub fn cursor(&self) -> usize {
        self.next
    }

    /// The bytes from the first argument's start to the last one's end.
    #[inline]
    pub fn extent(&self) -> usize {
        let ends = self.spans.first().zip(self.spans.last());
        ends.map_or(0, |(first, last)| (last.start + last.len - first.start) as usize)
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.next == self.spans.len()
    }

    #[inline]
    pub fn peek(&self) -> Option<&'a [u8]> {
        self.get(self.next)
    }

    /// Takes the next argument. Running out is a syntax error, here and in the methods below.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        match self.next() {
            Some(argument) => Ok(argument),
            None => Err(Error::SYNTAX),
        }
    }

    #[inline]
    pub fn int(&mut self) -> Result<i64> {
        self.int_or(Error::NOT_AN_INTEGER)
    }

    /// Takes an integer, or fails with `error` if the argument is not one.
    #[inline]
    pub fn int_or(&mut self, error: Error) -> Result<i64> {
        parse_int(self.bytes()?).ok_or(error)
    }

    /// Takes an integer within `range`, with Redis's general errors.
    pub fn int_in(&mut self, range: RangeInclusive<i64>) -> Result<i64> {
        let value = self.int()?;
        if range.contains(&value) {
            return Ok(value);
        }
        let (min, max) = range.into_inner();
        Err(Error::new(format!("ERR value is out of range, value must between {min} and {max}")))
    }

    /// Takes an integer of at least `min`, or fails with `error` whatever is wrong with it.
    pub fn count_or(&mut self, min: usize, error: Error) -> Result<usize> {
        let count = parse_int(self.bytes()?).and_then(|value| usize::try_from(value).ok());
        count.filter(|&count| count >= min).ok_or(error)
    }

    #[inline]
    pub fn float(&mut self) -> Result<f64> {
        self.float_or(Error::NOT_A_FLOAT)
    }

    #[inline]
    pub fn float_or(&mut self, error: Error) -> Result<f64> {
        parse_double(self.bytes()?).ok_or(error)
    }

    /// Takes the next argument, if any, as a word to `match` in lower case.
    #[inline]
    pub fn keyword(&mut self) -> Option<Keyword<'a>> {
        self.next().map(Keyword::new)
    }

    /// Takes the next argument if it is `word`, in any case.
    #[inline]
    pub fn flag(&mut self, word: &str) -> bool {
        let found = self.peek().is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()));
        self.next += usize::from(found);
        found
    }

    /// Takes the next `count` arguments, as a cursor of their own.
    pub fn several(&mut self, count: usize) -> Result<Self> {
        if count > self.len() {
            return Err(Error::SYNTAX);
        }
        let taken = Self { spans: &self.spans[..self.next + count], ..*self };
        self.next += count;
        Ok(taken)
    }

    /// The remaining arguments, as cursors over `size` of them each, and fewer in the last.
    #[inline]
    pub fn batches(&self, size: usize) -> impl Iterator<Item = Self> + use<'a> {
        let buffer = self.buffer;
        self.spans[self.next..].chunks(size).map(move |spans| Self::new(buffer, spans))
    }

    /// The remaining arguments, two at a time. An odd last one is left out.
    #[inline]
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone + use<'a> {
        let buffer = self.buffer;
        let (pairs, _) = self.spans[self.next..].as_chunks();
        pairs.iter().map(move |[first, second]| (first.of(buffer), second.of(buffer)))
    }

    /// Fails if any argument is left.
    #[inline]
    pub fn finish(&self) -> Result<()> {
        if self.is_done() { Ok(()) } else { Err(Error::SYNTAX) }
    }
}

impl<'a> Iterator for Args<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let argument = self.peek()?;
        self.next += 1;
        Some(argument)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.spans.len() - self.next;
        (left, Some(left))
    }
}

impl ExactSizeIterator for Args<'_> {}

/// An argument read as an option's name: `match word.lower() { b"nx" => .. }`.
pub struct Keyword<'a> {
    /// The argument as it was sent, for error messages.
    pub raw: &'a [u8],
    lower: [u8; 32],
}

impl<'a> Keyword<'a> {
    #[inline]
    pub fn new(raw: &'a [u8]) -> Self {
        let mut lower = [0; 32];
        for (to, from) in lower.iter_mut().zip(raw) {
            *to = from.to_ascii_lowercase();
        }
        Self { raw, lower }
    }

    #[inline]
    pub fn lower(&self) -> &[u8] {
        // No option is this long, so its case does not matter.
        self.lower.get(..self.raw.len()).unwrap_or(self.raw)
    }
}

/// A request that outlives the buffer it came in: queued, blocked, or made by a script.
#[derive(Clone, Debug, Default)]
pub struct OwnedRequest {
    buffer: Vec<u8>,
    spans: Vec<Span>,
}

impl OwnedRequest {
    /// Appends an argument. The caller keeps the total within `Span::MAX_BUFFER`.
    #[inline]
    pub fn push(&mut self, argument: &[u8]) {
        self.spans.push(Span { start: self.buffer.len() as u32, len: argument.len() as u32 });
        self.buffer.extend_from_slice(argument);
    }

    pub fn clear(&mut self) {
        self.buffer.clear();
        self.spans.clear();
    }

    #[inline]
    pub fn args(&self) -> Args<'_> {
        Args::new(&self.buffer, &self.spans)
    }

    /// The arguments in `positions`, as a request of their own.
    pub fn slice(&self, positions: std::ops::Range<usize>) -> Args<'_> {
        Args::new(&self.buffer, &self.spans[positions])
    }

    /// The memory held.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.buffer.capacity() + self.spans.capacity() * size_of::<Span>()
    }

    /// The bytes of all arguments together.
    pub fn byte_len(&self) -> usize {
        self.buffer.len()
    }
}

impl<A: AsRef<[u8]>> FromIterator<A> for OwnedRequest {
    fn from_iter<I: IntoIterator<Item = A>>(arguments: I) -> Self {
        let mut request = Self::default();
        arguments.into_iter().for_each(|argument| request.push(argument.as_ref()));
        request
    }
}
