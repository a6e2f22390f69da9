//! Removes the content coding of a body.

use std::io::{self, ErrorKind, Read};

use bytes::Bytes;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use hyper::HeaderMap;
use ruzstd::decoding::StreamingDecoder;

use crate::message::{Request, items};

const KNOWN: [&str; 5] = ["gzip", "x-gzip", "deflate", "br", "zstd"];

fn codings(headers: &HeaderMap) -> Vec<String> {
    let listed = items(headers, "content-encoding").map(str::to_ascii_lowercase);
    listed
        .filter(|coding| !matches!(&**coding, "" | "identity"))
        .collect()
}

impl Request {
    /// A content coding that the simulator could not remove, and that hides what `body` says.
    pub fn opaque_coding(&self) -> Option<String> {
        // `aws-chunked` only frames the bytes.
        let is_readable = self.body.is_empty() || is_decodable(&self.headers);
        Some(codings(&self.headers).join(", "))
            .filter(|named| !is_readable && named != "aws-chunked")
    }
}

/// Whether `decode` undoes every coding that the headers name.
pub(crate) fn is_decodable(headers: &HeaderMap) -> bool {
    codings(headers).iter().all(|it| KNOWN.contains(&&**it))
}

/// The body without its codings. With a coding that is not known, it stays as it is.
/// A result of more than `limit` bytes is an error of the kind `FileTooLarge`.
pub(crate) fn decode(headers: &HeaderMap, body: &Bytes, limit: usize) -> io::Result<Bytes> {
    if body.is_empty() || !is_decodable(headers) {
        return Ok(body.clone());
    }
    let mut outermost_first = codings(headers).into_iter().rev();
    outermost_first.try_fold(body.clone(), |body, coding| undo(&coding, &body, limit))
}

fn undo(coding: &str, mut input: &[u8], limit: usize) -> io::Result<Bytes> {
    let mut output = Vec::new();
    let mut copy = |reader: &mut dyn Read| {
        let room = limit - output.len();
        match reader.take(room as u64 + 1).read_to_end(&mut output)? {
            count if count > room => Err(io::Error::from(ErrorKind::FileTooLarge)),
            _ => Ok(()),
        }
    };
    match coding {
        "deflate" if has_zlib_header(input) => copy(&mut ZlibDecoder::new(input))?,
        // Some senders leave out the zlib wrapper that the standard asks for.
        "deflate" => copy(&mut DeflateDecoder::new(input))?,
        "br" => copy(&mut brotli_decompressor::Decompressor::new(input, 4096))?,
        "zstd" => {
            while !input.is_empty() {
                copy(&mut StreamingDecoder::new(&mut input).map_err(io::Error::other)?)?;
            }
        }
        _ => copy(&mut MultiGzDecoder::new(input))?,
    }
    Ok(output.into())
}

fn has_zlib_header(input: &[u8]) -> bool {
    input.first_chunk().is_some_and(|&header: &[u8; 2]| {
        header[0] & 0x0F == 8 && u16::from_be_bytes(header).is_multiple_of(31)
    })
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, read};
    use hyper::header::CONTENT_ENCODING;
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn encode(kind: usize, body: &[u8]) -> (&'static str, Vec<u8>) {
        let level = Compression::fast();
        let (name, reader): (_, Box<dyn Read>) = match kind {
            0 => ("GZip", Box::new(read::GzEncoder::new(body, level))),
            1 => ("deflate", Box::new(read::ZlibEncoder::new(body, level))),
            2 => ("deflate", Box::new(read::DeflateEncoder::new(body, level))),
            _ => ("identity", Box::new(body)),
        };
        let mut encoded = Vec::new();
        { reader }.read_to_end(&mut encoded).unwrap();
        (name, encoded)
    }

    proptest! {
        #![proptest_config(crate::properties())]

        #[test]
        fn any_stack_of_codings_is_undone_within_the_limit(body in vec(0..4u8, 200..400), kinds in vec(0..4usize, 1..3)) {
            let (mut headers, mut wire) = (HeaderMap::new(), body.clone());
            for &kind in &kinds {
                let name;
                (name, wire) = encode(kind, &wire);
                headers.append(CONTENT_ENCODING, name.parse().unwrap());
            }
            let wire = Bytes::from(wire);
            prop_assert_eq!(&decode(&headers, &wire, body.len()).unwrap(), &body);
            let refusal = decode(&headers, &wire, body.len() - 1).err().map(|error| error.kind());
            prop_assert_eq!(refusal, kinds.iter().any(|&kind| kind < 3).then_some(ErrorKind::FileTooLarge));
        }

        #[test]
        fn no_bytes_make_a_decoder_panic(coding in prop::sample::select(&KNOWN[..]), wire in vec(any::<u8>(), 0..64)) {
            let headers = HeaderMap::from_iter([(CONTENT_ENCODING, coding.parse().unwrap())]);
            prop_assert!(decode(&headers, &wire.into(), 100).map_or(0, |body| body.len()) <= 100);
        }
    }
}
