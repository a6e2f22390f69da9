//! Core reads text messages that are not UTF-8, where the WebSocket library would end the connection.
//! So text frames reach the library labelled as binary, and their true kind is kept here.

use std::{
    collections::VecDeque,
    io::{self, Cursor},
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;

const OPCODE: u8 = 0x0F;
const TEXT: u8 = 1;
const BINARY: u8 = 2;

pub(super) struct Relabel<R> {
    stream: R,
    /// As much of the next frame's header as has come.
    header: Vec<u8>,
    payload_left: u64,
    /// For each message that the library has yet to give, whether it is text.
    are_text: VecDeque<bool>,
}

impl<R> Relabel<R> {
    pub fn new(stream: R) -> Self {
        Self {
            stream,
            header: Vec::new(),
            payload_left: 0,
            are_text: VecDeque::new(),
        }
    }

    /// Whether the binary message that the library just gave was sent as text.
    pub fn was_text(&mut self) -> bool {
        self.are_text.pop_front() == Some(true)
    }

    /// Relabels the frames in the next bytes of the stream.
    fn scan(&mut self, mut bytes: &mut [u8]) {
        loop {
            let skipped = self.payload_left.min(bytes.len() as u64);
            self.payload_left -= skipped;
            let Some((byte, rest)) = bytes[skipped as usize..].split_first_mut() else {
                return;
            };
            if self.header.is_empty() && matches!(*byte & OPCODE, TEXT | BINARY) {
                self.are_text.push_back(*byte & OPCODE == TEXT);
                *byte = *byte & !OPCODE | BINARY;
            }
            self.header.push(*byte);
            if let Ok(Some((_, length))) = FrameHeader::parse(&mut Cursor::new(&self.header)) {
                self.payload_left = length;
                self.header.clear();
            }
            bytes = rest;
        }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Relabel<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.scan(&mut buffer.filled_mut()[before..]);
        Poll::Ready(Ok(()))
    }
}

impl<R: AsyncWrite + Unpin> AsyncWrite for Relabel<R> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};
    use tokio_tungstenite::tungstenite::protocol::frame::{Frame, coding::OpCode};

    use super::*;

    proptest! {
        #![proptest_config(crate::properties())]

        #[test]
        fn only_opcodes_change_however_the_stream_is_cut(
            frames in vec((prop::sample::select(vec![0u8, TEXT, BINARY, 9]), 0usize..200, any::<Option<[u8; 4]>>()), 0..8),
            cut in 1usize..40,
        ) {
            let written = |relabel: fn(u8) -> u8| {
                let mut stream = Vec::new();
                for &(opcode, length, mask) in &frames {
                    let header = FrameHeader { opcode: OpCode::from(relabel(opcode)), mask, ..FrameHeader::default() };
                    Frame::from_payload(header, vec![0x81; length].into()).format(&mut stream).unwrap();
                }
                stream
            };
            let (mut stream, mut relabel) = (written(|opcode| opcode), Relabel::new(()));
            stream.chunks_mut(cut).for_each(|chunk| relabel.scan(chunk));
            prop_assert_eq!(stream, written(|opcode| if opcode == TEXT { BINARY } else { opcode }));
            let kinds = frames.iter().filter(|frame| matches!(frame.0, TEXT | BINARY)).map(|frame| frame.0 == TEXT);
            prop_assert!(kinds.eq(relabel.are_text));
        }
    }
}
