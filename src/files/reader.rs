//! Reads a source from its start, holding only the piece in hand.

use super::{Read, Source};

/// Holds nearly every config and safetensors header.
const FIRST_PIECE: u64 = 128 << 10;
const LATER_PIECES: (u64, u64) = (1 << 20, 16 << 20);

pub struct Reader<'a, S> {
    source: &'a S,
    piece: Vec<u8>,
    /// Where in the file `piece` starts.
    start: u64,
    /// Counted from `start`. After a skip it may lie beyond the piece.
    cursor: u64,
    has_ended: bool,
}

impl<'a, S: Source> Reader<'a, S> {
    pub fn new(source: &'a S) -> Self {
        Self { source, piece: Vec::new(), start: 0, cursor: 0, has_ended: false }
    }

    pub fn position(&self) -> u64 {
        self.start + self.cursor
    }

    /// `cause` completes the sentence "The file …".
    pub fn refuse<T>(&self, cause: &str) -> Read<T> {
        Err(format!("{} {cause}.", self.source.name()))
    }

    /// What can be had without waiting.
    pub fn in_hand(&self) -> &[u8] {
        &self.piece[self.cursor.min(self.piece.len() as u64) as usize..]
    }

    pub fn skip(&mut self, length: u64) {
        self.cursor += length;
    }

    /// The next `length` bytes, or as many as the file has left.
    pub async fn peek(&mut self, length: u64) -> Read<&[u8]> {
        let held = self.in_hand().len() as u64;
        if held < length && !self.has_ended {
            let from = self.position() + held;
            // Pieces double, so a long header takes few requests.
            let least = match from {
                0 => FIRST_PIECE,
                _ => from.clamp(LATER_PIECES.0, LATER_PIECES.1),
            };
            let wanted = (length - held).max(least);
            let more = self.source.read(from, wanted).await?;
            self.has_ended = (more.len() as u64) < wanted;
            self.piece = if held == 0 { more } else { [self.in_hand(), &more].concat() };
            (self.start, self.cursor) = (self.position(), 0);
        }
        let held = self.in_hand();
        Ok(&held[..length.min(held.len() as u64) as usize])
    }

    pub async fn take(&mut self, length: u64) -> Read<&[u8]> {
        if (self.peek(length).await?.len() as u64) < length {
            return self.refuse("is cut off inside its header. Download it again");
        }
        let from = self.cursor.min(self.piece.len() as u64) as usize;
        self.skip(length);
        Ok(&self.piece[from..from + length as usize])
    }

    /// A little-endian number of `width` bytes.
    pub async fn number(&mut self, width: u64) -> Read<u64> {
        let bytes = self.take(width).await?;
        Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
