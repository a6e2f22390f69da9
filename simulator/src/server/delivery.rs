//! Shapes how a body reaches the client: compressed, split, dripped or cut.

use std::{
    io::Write,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::{
    HeaderMap,
    body::Frame,
    header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderValue},
};

use super::{
    body::{Body, BodyError, Payload},
    client::{Client, NoReply},
    reply::Reply,
};
use crate::faults::{Action, Fault, Hangup};

/// Long enough for a client to read what came before as a piece of its own.
const MOMENT: Duration = Duration::from_millis(30);
/// About the longest that a body drips.
const DRIP_TIME: Duration = Duration::from_secs(1);

/// Decides where a run of bytes pauses and where it stops.
#[derive(Default)]
pub(super) struct Pacer {
    sent: u64,
    split_at: Option<u64>,
    /// The gap, the size of a drop, and when a body of unknown length stops dripping.
    drip: Option<(Duration, u64, Option<Instant>)>,
    cut: Option<(u64, Action)>,
    pause: Option<Duration>,
}

impl Pacer {
    /// A cut always holds back at least the last byte, or a client could not tell.
    pub fn new(fault: Option<&Fault>, length: Option<u64>) -> Self {
        let Some(fault) = fault else {
            return Self::default();
        };
        let last = length.map_or(u64::MAX, |length| length.saturating_sub(1));
        let drip = fault.drip.map(|gap| {
            let gap = gap.get().max(Duration::from_millis(1));
            let drops = (DRIP_TIME.div_duration_f64(gap) as u64).max(2);
            match length {
                Some(length) => (gap, length.div_ceil(drops).max(1), None),
                None => (gap, 1, Some(Instant::now() + DRIP_TIME)),
            }
        });
        Self {
            split_at: fault.split_at.map(|at| at.min(last)),
            drip,
            cut: fault
                .after_bytes
                .map(|count| count.min(last))
                .zip(fault.action),
            ..Self::default()
        }
    }

    /// Takes from `bytes` what may be sent now.
    pub fn take(&mut self, bytes: &mut Bytes) -> Bytes {
        self.drip
            .take_if(|(.., until)| until.is_some_and(|until| Instant::now() > until));
        let stops = [
            self.split_at.filter(|&at| at > self.sent),
            self.cut.map(|(count, _)| count),
            self.drip.map(|(_, size, _)| self.sent + size),
        ];
        let end = stops
            .into_iter()
            .flatten()
            .fold(self.sent + bytes.len() as u64, u64::min);
        let piece = bytes.split_to((end - self.sent) as usize);
        self.sent = end;
        let split = self.split_at.filter(|&at| at == end).map(|_| MOMENT);
        self.pause = split.max(self.drip.map(|(gap, ..)| gap));
        piece
    }

    /// Waits until more may be sent, or says why nothing more is. `ended` says that there is no more.
    pub async fn ready(&mut self, client: &Client, ended: bool) -> Result<(), NoReply> {
        if let Some((_, action)) = self.cut.filter(|&(count, _)| ended || self.sent == count) {
            client.pause(MOMENT).await;
            return Err(action.into());
        }
        if let Some(pause) = self.pause.take() {
            client.pause(pause).await;
        }
        Ok(())
    }
}

/// One response body on its way out.
pub(super) struct Delivery {
    body: Body,
    trailers: Option<HeaderMap>,
    unsent: Bytes,
    pacer: Pacer,
    client: Arc<Client>,
    http2: bool,
}

impl Delivery {
    pub fn start(
        body: Payload,
        trailers: HeaderMap,
        pacer: Pacer,
        client: Arc<Client>,
        http2: bool,
    ) -> Body {
        let delivery = Self {
            body: body.into_body(),
            trailers: Some(trailers).filter(|trailers| !trailers.is_empty()),
            unsent: Bytes::new(),
            pacer,
            client,
            http2,
        };
        let frames = stream::unfold(delivery, |mut delivery| async {
            let client = Arc::clone(&delivery.client);
            match client.attend(delivery.next()).await.flatten() {
                Ok(frame) => Some((frame?, delivery)),
                Err(why) => {
                    let http2 = delivery.http2;
                    // The body goes now, so that the journal gets what passed of it.
                    drop(delivery);
                    client.give_up(why, http2).await
                }
            }
        });
        Payload::of_frames(frames.fuse()).into_body()
    }

    async fn next(&mut self) -> Result<Option<Result<Frame<Bytes>, BodyError>>, NoReply> {
        let client = &*self.client;
        self.pacer.ready(client, false).await?;
        while self.unsent.is_empty() {
            if client.link.is_broken() {
                return Err(NoReply::Gone);
            }
            let last = match self.body.frame().await {
                Some(Ok(frame)) => match frame.into_data() {
                    Ok(data) => {
                        self.unsent = data;
                        continue;
                    }
                    Err(trailers) => Some(trailers),
                },
                None => self.trailers.take().map(Frame::trailers),
                // The real server broke off. The client gets what came before, and then the same.
                Some(Err(error)) => {
                    client.pause(MOMENT).await;
                    return match self.http2 {
                        true => Ok(Some(Err(error))),
                        false => Err(NoReply::Hangup(Hangup::Close)),
                    };
                }
            };
            self.pacer.ready(client, true).await?;
            return Ok(last.map(Ok));
        }
        Ok(Some(Ok(Frame::data(self.pacer.take(&mut self.unsent)))))
    }
}

/// Compresses a body that has no content coding yet.
pub(super) fn gzip(mut reply: Reply) -> Reply {
    if reply.headers.contains_key(CONTENT_ENCODING)
        || reply.body.whole().is_some_and(Bytes::is_empty)
    {
        return reply;
    }
    reply.headers.remove(CONTENT_LENGTH);
    (reply.headers).insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let mut encode = move |data: &[u8], is_last| {
        let written = encoder.write_all(data);
        written
            .and_then(|()| {
                if is_last {
                    encoder.try_finish()
                } else {
                    encoder.flush()
                }
            })
            .expect("writing to memory does not fail");
        Bytes::from(std::mem::take(encoder.get_mut()))
    };
    reply.body = match reply.body {
        Payload::Whole(bytes) => Payload::Whole(encode(&bytes, true)),
        Payload::Stream(body) => {
            let frames = stream::unfold(Some((body, encode)), |state| async {
                let (mut body, mut encode) = state?;
                Some(match body.frame().await {
                    Some(Ok(frame)) if frame.is_data() => {
                        let frame = frame.map_data(|data| encode(&data, false));
                        (vec![Ok(frame)], Some((body, encode)))
                    }
                    Some(Err(error)) => (vec![Err(error)], None),
                    trailers => {
                        let end = Ok(Frame::data(encode(&[], true)));
                        ([end].into_iter().chain(trailers).collect(), None)
                    }
                })
            });
            Payload::of_frames(frames.flat_map(stream::iter))
        }
    };
    reply
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, option, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(crate::properties())]

        #[test]
        fn pieces_make_up_the_body_and_break_where_the_fault_says(
            chunks in vec(vec(any::<u8>(), 1..40), 1..6),
            split_at in option::of(1..100u64),
            drip_ms in option::of(1..900u64),
            after_bytes in option::of(0..100u64),
        ) {
            let body = chunks.concat();
            let last = body.len() as u64 - 1;
            let drip = drip_ms.map(|ms| Duration::from_millis(ms).into());
            let fault = Fault { split_at, drip, after_bytes, action: Some(Action::Close), ..Fault::default() };
            let end = after_bytes.map_or(last + 1, |count| count.min(last));
            let (mut pacer, mut sent, mut pauses) = (Pacer::new(Some(&fault), Some(last + 1)), Vec::new(), Vec::new());
            for mut chunk in chunks.iter().cloned().map(Bytes::from) {
                while !chunk.is_empty() && pacer.cut.is_none_or(|(count, _)| pacer.sent < count) {
                    sent.extend(pacer.take(&mut chunk));
                    pauses.extend(pacer.pause.map(|_| pacer.sent));
                }
            }
            prop_assert_eq!(&sent[..], &body[..end as usize]);
            let split = split_at.map(|at| at.min(last)).filter(|at| (1..=end).contains(at));
            prop_assert!(split.is_none_or(|at| pauses.contains(&at)));
            match drip_ms {
                Some(ms) => prop_assert!(pauses.len() <= (1000 / ms).max(2) as usize + chunks.len() + 1),
                None => prop_assert_eq!(pauses, Vec::from_iter(split)),
            }
        }
    }
}
