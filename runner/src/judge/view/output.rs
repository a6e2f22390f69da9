//! The member `output`: what can be said of a stream of any size without keeping it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::observation::Stream;

/// How much of each end of a stream is in its sample.
const SAMPLE: usize = 16 << 10;
/// Bytes that come this far apart were not written together.
const PAUSE: Duration = Duration::from_millis(100);

pub fn describe(stream: &Stream) -> Value {
    json!({
        "bytes": stream.length,
        "lines": stream.line_feeds,
        "sample": sample(stream),
        "bursts": bursts(stream),
        "in_blocks": came_in_blocks(stream),
        "left_open": stream.left_open,
    })
}

fn sample(stream: &Stream) -> String {
    let (start, rest) = stream.head.split_at(SAMPLE.min(stream.head.len()));
    let rest = if stream.tail.is_empty() {
        rest
    } else {
        &stream.tail
    };
    let end = &rest[rest.len().saturating_sub(SAMPLE)..];
    String::from_utf8_lossy(&[start, end].concat()).into_owned()
}

/// How many times output came, if all that comes within a pause of a first byte counts as once.
fn bursts(stream: &Stream) -> usize {
    let mut times: Vec<_> = stream.arrivals.iter().map(|&(at, _)| at).collect();
    times.dedup_by(|later, first| *later < *first + PAUSE);
    times.len()
}

/// Whether there were pauses, and short lines came between them only by the buffer.
fn came_in_blocks(stream: &Stream) -> bool {
    const PAGE: u64 = 4096;
    // More than this could also be all that a pipe holds.
    const LARGEST: u64 = 8 * PAGE;
    let line = stream.length / stream.line_feeds.max(1);
    let is_block = |size: u64| {
        // C and Go cut at the byte. Python, Ruby and Rust write out 8 KiB of whole lines.
        let buffers = (size + PAGE) / (2 * PAGE);
        size <= LARGEST
            && (size.is_multiple_of(PAGE)
                || size.abs_diff(buffers * 2 * PAGE) <= buffers * 2 * line)
    };
    let before_pauses = stream
        .arrivals
        .windows(2)
        .filter(|it| it[1].0 >= it[0].0 + PAUSE);
    let ends: Vec<u64> = [0]
        .into_iter()
        .chain(before_pauses.map(|it| it[0].1))
        .collect();
    line <= PAGE / 8 && ends.len() > 1 && ends.windows(2).all(|it| is_block(it[1] - it[0]))
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    /// Lines of 50 bytes, which come in reads of these sizes, `gap` milliseconds apart.
    fn stream(reads: &[u64], gap: u32) -> Stream {
        let (mut stream, start) = (Stream::default(), Instant::now());
        for (index, size) in (0..).zip(reads) {
            stream.length += size;
            let at = start + Duration::from_millis(1) * gap * index;
            stream.arrivals.push((at, stream.length));
        }
        stream.line_feeds = stream.length / 50;
        stream
    }

    #[test]
    fn only_buffers_between_pauses_are_blocks() {
        for (reads, gap, expected) in [
            (&[4096, 4096, 70][..], 300, true),
            (&[8150, 8200, 900], 300, true),
            (&[4096, 4096, 70], 1, false),
            (&[50, 50, 50], 300, false),
            (&[5000, 5000, 5000], 300, false),
            (&[4096, 50, 4096, 50], 300, false),
            (&[65536, 65536, 10], 300, false),
        ] {
            assert_eq!(came_in_blocks(&stream(reads, gap)), expected, "{reads:?}");
        }
    }

    #[test]
    fn a_steady_stream_has_many_bursts() {
        assert_eq!(bursts(&stream(&[50; 100], 10)), 10);
        assert_eq!(bursts(&stream(&[50; 100], 1)), 1);
    }
}
