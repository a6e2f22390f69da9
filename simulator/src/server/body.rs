//! Bodies that are whole or still stream, and the copy that the journal gets of the latter.

use std::{
    error::Error,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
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
/// The same, where a pause is more likely a busy machine: before the first byte, or with no server to pass it to.
const LONG_DIALOGUE_PAUSE: Duration = Duration::from_millis(250);
/// A real server's body of up to this size usually comes with its head.
const SMALL: u64 = 16 << 10;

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

    /// A real server's body. A small one that is at hand is taken whole, so that it leaves in one write with its head.
    pub async fn of_incoming(mut body: Incoming) -> Self {
        if body.is_end_stream() {
            return Self::Whole(Bytes::new());
        }
        let mut first = None;
        if body
            .size_hint()
            .exact()
            .is_some_and(|length| length <= SMALL)
        {
            first = timeout(DIALOGUE_PAUSE, body.frame()).await.ok().flatten();
        }
        match first
            .as_ref()
            .and_then(|frame| frame.as_ref().ok()?.data_ref())
        {
            Some(data) if body.is_end_stream() => Self::Whole(data.clone()),
            _ => Self::of_frames(stream::iter(first).chain(BodyStream::new(body)).err_into()),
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

/// Reads a request's body. It stops early at a large or pausing one that a backend `streams`, and at a pausing `dialogue`.
pub(super) async fn gather(mut body: Incoming, streams: bool, dialogue: bool) -> (Bytes, Progress) {
    let length = body.size_hint().exact();
    let may_pause = (streams || dialogue) && length.is_none();
    let enough = match length {
        _ if !streams => usize::MAX,
        Some(length) if length > GATHERED as u64 => 0,
        _ => GATHERED,
    };
    let (mut kept, mut trailers, mut too_large) = (Vec::new(), None, false);
    while trailers.is_none() && kept.len() <= enough {
        let patience = match may_pause && !too_large {
            true if streams && !kept.is_empty() => DIALOGUE_PAUSE,
            true => LONG_DIALOGUE_PAUSE,
            false => BODY_PAUSE,
        };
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
                    Err(frame) => trailers = streams.then_some(frame),
                }
                continue;
            }
            Ok(None) if too_large => Progress::TooLarge,
            Ok(None) => Progress::Whole,
            Ok(Some(Err(_))) => Progress::Cut,
            Err(_) if patience != BODY_PAUSE => break,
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
        Progress::Streaming(BodyExt::map_err(whole, Into::into).boxed_unsync()),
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
