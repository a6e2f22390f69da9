//! Bodies that are whole or still stream, and the copy that the journal gets of the latter.

use std::{
    error::Error,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    HeaderMap,
    body::{Body as _, Frame, Incoming},
};
use tokio::time::timeout;

/// The most of one body that is kept, also once it is decoded.
pub(crate) const BODY_LIMIT: usize = 64 << 20;
/// How long a client may pause within a body.
pub(super) const BODY_PAUSE: Duration = Duration::from_secs(30);
/// A body that may stream is gathered up to this size, so that faults and routes can match on it.
const GATHERED: usize = 4 << 20;
/// A body of unknown length that pauses this long may be waiting for an answer, as in gRPC.
const DIALOGUE_PAUSE: Duration = Duration::from_millis(20);

pub(super) type BodyError = Box<dyn Error + Send + Sync>;
pub(crate) type Body = UnsyncBoxBody<Bytes, BodyError>;

/// A body as it is on the wire.
pub(crate) enum Payload {
    Whole(Bytes),
    Stream(Body),
}

impl Payload {
    pub(super) fn of_frames(
        frames: impl Stream<Item = Result<Frame<Bytes>, BodyError>> + Send + 'static,
    ) -> Self {
        Self::Stream(StreamBody::new(frames).boxed_unsync())
    }

    pub fn of_chunks(chunks: impl Stream<Item = Bytes> + Send + 'static) -> Self {
        Self::of_frames(chunks.map(|chunk| Ok(Frame::data(chunk))))
    }

    pub fn of_incoming(body: Incoming) -> Self {
        if body.is_end_stream() {
            Self::Whole(Bytes::new())
        } else {
            Self::Stream(body.map_err(Into::into).boxed_unsync())
        }
    }

    pub fn whole(&self) -> Option<&Bytes> {
        match self {
            Self::Whole(bytes) => Some(bytes),
            Self::Stream(_) => None,
        }
    }

    pub fn into_body(self) -> Body {
        match self {
            Self::Whole(bytes) => Full::new(bytes).map_err(Into::into).boxed_unsync(),
            Self::Stream(body) => body,
        }
    }

    /// Reads a stream to its end.
    pub(super) async fn drain(&mut self) {
        if let Self::Stream(body) = self {
            while let Ok(Some(Ok(_))) = timeout(BODY_PAUSE, body.frame()).await {}
        }
    }
}

/// How far the reading of a request's body got.
pub(super) enum Progress {
    Whole,
    /// All of the body, its start included.
    Streaming(Body),
    TooLarge,
    Stalled,
    /// The client left.
    Cut,
}

/// Reads a request's body. With `may_stream`, it stops early at one that is large or that pauses.
pub(super) async fn gather(mut body: Incoming, may_stream: bool) -> (Bytes, Progress) {
    let may_pause = may_stream && body.size_hint().exact().is_none();
    let patience = if may_pause {
        DIALOGUE_PAUSE
    } else {
        BODY_PAUSE
    };
    let (mut kept, mut trailers, mut too_large) = (Vec::new(), None, false);
    while trailers.is_none() && !(may_stream && kept.len() > GATHERED) {
        let frame = if body.is_end_stream() {
            Ok(None)
        } else {
            timeout(patience, body.frame()).await
        };
        let progress = match frame {
            Ok(Some(Ok(frame))) => {
                match frame.into_data() {
                    // The rest is still read, so that the client gets to see its refusal.
                    Ok(data) if too_large || kept.len() + data.len() > BODY_LIMIT => {
                        too_large = true
                    }
                    Ok(data) => kept.extend_from_slice(&data),
                    Err(frame) => trailers = may_stream.then_some(frame),
                }
                continue;
            }
            Ok(None) if too_large => Progress::TooLarge,
            Ok(None) => Progress::Whole,
            Ok(Some(Err(_))) => Progress::Cut,
            Err(_) if may_pause => break,
            Err(_) => Progress::Stalled,
        };
        return (kept.into(), progress);
    }
    let start = Bytes::from(kept);
    let first = (!start.is_empty()).then(|| Frame::data(start.clone()));
    let read = stream::iter(first.into_iter().chain(trailers).map(Ok));
    let whole = StreamBody::new(read.chain(BodyStream::new(body)));
    (
        start,
        Progress::Streaming(whole.map_err(Into::into).boxed_unsync()),
    )
}

/// What passed of a body that streamed.
#[derive(Default)]
pub(super) struct Capture {
    /// Empty if `too_large`.
    pub kept: Vec<u8>,
    pub length: u64,
    pub trailers: HeaderMap,
    pub too_large: bool,
    pub complete: bool,
}

/// Passes a body on, and hands a copy to `done` when it ends or is dropped.
pub(super) struct Tee {
    body: Body,
    /// Its `Content-Length`. hyper asks for nothing past that.
    expected: Option<u64>,
    limit: u64,
    capture: Capture,
    done: Option<Box<dyn FnOnce(Capture) + Send>>,
}

pub(super) fn content_length(headers: &HeaderMap) -> Option<u64> {
    headers.get("content-length")?.to_str().ok()?.parse().ok()
}

impl Tee {
    pub fn wrap(
        body: Body,
        headers: &HeaderMap,
        room: usize,
        done: impl FnOnce(Capture) + Send + 'static,
    ) -> Payload {
        let tee = Self {
            body,
            expected: content_length(headers),
            limit: room.min(BODY_LIMIT) as u64,
            capture: Capture::default(),
            done: Some(Box::new(done)),
        };
        Payload::Stream(tee.boxed_unsync())
    }

    fn keep(&mut self, frame: &Frame<Bytes>) {
        let capture = &mut self.capture;
        if let Some(data) = frame.data_ref() {
            capture.length += data.len() as u64;
            capture.too_large = capture.length.max(self.expected.unwrap_or(0)) > self.limit;
            if capture.too_large {
                capture.kept = Vec::new();
            } else {
                capture.kept.extend_from_slice(data);
            }
        }
        capture
            .trailers
            .extend(frame.trailers_ref().cloned().unwrap_or_default());
        capture.complete = frame.is_trailers() || Some(capture.length) == self.expected;
    }

    fn finish(&mut self) {
        if let Some(done) = self.done.take() {
            done(std::mem::take(&mut self.capture));
        }
    }
}

impl hyper::body::Body for Tee {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match &frame {
            Some(Ok(frame)) => self.keep(frame),
            Some(Err(_)) => {}
            None => {
                self.capture.complete = true;
                self.finish();
            }
        }
        Poll::Ready(frame)
    }
}

impl Drop for Tee {
    fn drop(&mut self) {
        self.finish();
    }
}
