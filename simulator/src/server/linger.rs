//! Keeps reading an HTTP/2 upload that a real server has answered early.
//!
//! hyper resets a stream whose request is dropped unfinished, and curl then takes the answer for an error.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Frame;
use tokio::{runtime::Handle, time::timeout};

use super::body::{Body, BodyError, Payload};

/// Enough for a client to see the answer and stop.
const LINGER: Duration = Duration::from_secs(5);

/// Holds the body until it has ended.
pub(super) struct Lingering(Option<Body>);

impl Lingering {
    pub fn wrap(body: Body) -> Body {
        Self(Some(body)).boxed_unsync()
    }
}

impl hyper::body::Body for Lingering {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let Some(body) = &mut self.0 else {
            return Poll::Ready(None);
        };
        let frame = ready!(Pin::new(body).poll_frame(cx));
        self.0.take_if(|_| !matches!(frame, Some(Ok(_))));
        Poll::Ready(frame)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let (Some(body), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async { timeout(LINGER, Payload::Stream(body).drain()).await });
        }
    }
}
