//! The one owner of a connection's bytes, whatever layers lie beneath.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};

const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0";
const CONNECT: &[u8] = b"CONNECT ";

/// What a client starts to speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Tls,
    Http2,
    /// An HTTP/1 request for a tunnel.
    Connect,
    /// HTTP/1, or something unknown, which the HTTP/1 parser then refuses.
    Other,
}

impl Protocol {
    /// `None` while more bytes are needed.
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x16, 3, _, _, _, 1, ..] => Some(Self::Tls),
            [0x16, rest @ ..] if rest.len() < 5 => None,
            _ if start.starts_with(HTTP2_PREFACE) => Some(Self::Http2),
            _ if start.starts_with(CONNECT) => Some(Self::Connect),
            _ if HTTP2_PREFACE.starts_with(start) || CONNECT.starts_with(start) => None,
            _ => Some(Self::Other),
        }
    }
}

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// A socket, or TLS on top of another `Stream`. Each protocol hands it on to the next.
pub(crate) struct Stream {
    /// Bytes that were read ahead, and come first.
    unread: Bytes,
    io: Box<dyn Io>,
}

impl Stream {
    pub fn new(io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Self {
        Self {
            unread: Bytes::new(),
            io: Box::new(io),
        }
    }

    /// Puts back bytes that were read too early.
    pub fn unread(&mut self, bytes: &[u8]) {
        self.unread = [bytes, &self.unread].concat().into();
    }

    /// Looks at the next bytes without taking them. `None` if the stream ends before the first.
    pub async fn sniff(&mut self) -> Option<Protocol> {
        loop {
            if let Some(protocol) = Protocol::of(&self.unread) {
                return Some(protocol);
            }
            let mut more = Vec::with_capacity(4096);
            if !matches!(self.io.read_buf(&mut more).await, Ok(1..)) {
                return (!self.unread.is_empty()).then_some(Protocol::Other);
            }
            self.unread = [&self.unread, &more[..]].concat().into();
        }
    }

    /// Reads to the end, and keeps nothing.
    pub async fn drain(&mut self) {
        let _ = tokio::io::copy(self, &mut tokio::io::sink()).await;
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            return Pin::new(&mut self.io).poll_read(cx, buffer);
        }
        let count = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread[..count]);
        self.unread.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, future::join};
    use proptest::{prelude::*, sample::select};
    use tokio::io::AsyncWriteExt;

    use super::*;

    proptest! {
        #![proptest_config(crate::properties())]

        #[test]
        fn sniffing_takes_no_byte_however_they_arrive(
            (start, protocol) in select(vec![
                (&b"\x16\x03\x01\x02\x00\x01"[..], Protocol::Tls),
                (b"PRI * HTTP/2.0\r\n", Protocol::Http2),
                (b"CONNECT a:1 HTTP/1.1", Protocol::Connect),
                (b"PRINT / HTTP/1.1", Protocol::Other),
                (b"\x16\x03\x01 junk", Protocol::Other),
                (b"PRI", Protocol::Other),
            ]),
            piece in 1..20usize,
        ) {
            let (mut client, server) = tokio::io::duplex(piece);
            let (mut stream, mut read) = (Stream::new(server), Vec::new());
            let sniffed = {
                let write = async move { client.write_all(start).await.unwrap() };
                let sniff = async { (stream.sniff().await, stream.read_to_end(&mut read).await.is_ok()) };
                let mut both = Box::pin(join(write, sniff));
                (0..100).find_map(|_| (&mut both).now_or_never()).unwrap().1
            };
            prop_assert_eq!((sniffed, &read[..]), ((Some(protocol), true), start));
        }
    }
}
