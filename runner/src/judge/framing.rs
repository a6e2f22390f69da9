//! Rules for the raw bytes of a stream, and the value that those bytes then stand for.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use clivet_suites::Rule;
use clivet_suites::assertion::{Framing, Layout, SchemaRef, Stream as On, StreamTest};
use serde_json::Value;

use super::breach::{Breach, Judged, Unjudged};
use crate::framing::{self, Flaw, Reader, Reading};
use crate::observation::{Run, Stream, Wants};

pub const NAMES: [&str; 2] = ["stdout", "stderr"];

fn candidates(on: On) -> &'static [usize] {
    match on {
        On::Stdout => &[0],
        On::Stderr => &[1],
        On::Either => &[0, 1],
    }
}

fn read_live_as(test: &StreamTest) -> &'static [framing::Format] {
    match test.framing {
        Some(Framing::Document) => &[framing::Format::Document],
        Some(Framing::Lines) => &[framing::Format::Lines],
        Some(Framing::Json) => &[framing::Format::Document, framing::Format::Lines],
        Some(Framing::Embedded | Framing::Empty) | None => &[],
    }
}

/// Adds what `test` will need of stdout and stderr.
pub fn prepare(test: &StreamTest, wants: &mut [Wants; 2]) {
    for &stream in candidates(test.on) {
        let wants = &mut wants[stream];
        wants.whole |= test.framing == Some(Framing::Embedded) || test.layout.is_some();
        for &layout in read_live_as(test) {
            wants.read_as(layout, test.schema.as_ref().map(SchemaRef::get));
        }
    }
}

/// A run's two streams, read as a step's rules say.
pub struct Framed<'a> {
    streams: [&'a Stream; 2],
    /// The first rule that frames each stream.
    framed_by: [Option<&'a StreamTest>; 2],
    either: usize,
}

/// What a framing made of a stream.
#[derive(Default)]
struct Parsed {
    flaws: Vec<Flaw>,
    readable: bool,
    is_lines: bool,
    /// Where the value is, when that is not everywhere.
    part: Option<Range<usize>>,
}

impl<'a> Framed<'a> {
    pub fn new(run: &'a Run, tests: &[&'a StreamTest]) -> Self {
        let streams = [&run.stdout, &run.stderr];
        let misfit = |test: &StreamTest, stream: &Stream| {
            read(test, stream).map_or((true, true, false), |read| {
                (!read.readable, !read.flaws.is_empty(), stream.length == 0)
            })
        };
        let open: Vec<_> = tests
            .iter()
            .filter(|test| test.on == On::Either && test.framing.is_some())
            .collect();
        let either = (0..2).min_by_key(|&stream| {
            open.iter()
                .map(|test| misfit(test, streams[stream]))
                .collect::<Vec<_>>()
        });
        let mut framed = Self {
            streams,
            framed_by: [None; 2],
            either: either.unwrap_or_default(),
        };
        for test in tests.iter().filter(|test| test.framing.is_some()) {
            framed.framed_by[framed.index(test.on)].get_or_insert(test);
        }
        framed
    }

    fn index(&self, on: On) -> usize {
        if on == On::Either {
            self.either
        } else {
            candidates(on)[0]
        }
    }

    pub fn length(&self, on: On) -> u64 {
        self.streams[self.index(on)].length
    }

    pub fn check(&self, test: &StreamTest) -> Judged {
        let index = self.index(test.on);
        let (name, stream) = (NAMES[index], self.streams[index]);
        let own = read(test, stream)?;
        let reported = |flaw: &Flaw| {
            let among = |rules: &[String]| rules.iter().any(|rule| rule == flaw.rule.id());
            (test.only.is_empty() || among(&test.only)) && !among(&test.except)
        };
        let mut flaws: Vec<Flaw> = own.flaws.into_iter().filter(reported).collect();
        // How broken JSON is laid out is no second fault.
        if own.readable && (test.layout.is_some() || test.final_newline) {
            let part = if test.framing.is_some() {
                own.part
            } else {
                self.readable(index)?.part
            };
            flaws.extend(
                test.layout
                    .map(|layout| layout_flaw(layout, stream, part))
                    .transpose()?
                    .flatten()
                    .filter(reported),
            );
            flaws.extend(newline_flaw(stream).filter(|flaw| test.final_newline && reported(flaw)));
        } else if flaws.is_empty() && !own.readable {
            return Err(not_json(name));
        }
        let breach = |flaw: Flaw| Breach {
            excerpt: Some((name, flaw.clone())),
            symptom: Some(match &flaw.symptom {
                Some(keyword) => format!("{name} {keyword}"),
                None => name.to_owned(),
            }),
            moment: stream.arrival_of(flaw.offset as usize),
            ..Breach::new(flaw.rule, format!("{name}: {}", flaw.message))
        };
        Ok(flaws.into_iter().map(breach).collect())
    }

    fn readable(&self, index: usize) -> Result<Parsed, Unjudged> {
        let parsed = read(
            self.framed_by[index].unwrap_or(&StreamTest::default()),
            self.streams[index],
        )?;
        if parsed.readable {
            Ok(parsed)
        } else {
            Err(not_json(NAMES[index]))
        }
    }

    /// A document's value, or the list of a stream's records. With no framing, JSON if it is that, and else the text.
    pub fn value(&self, on: On) -> Result<Value, Unjudged> {
        let text = || Ok(String::from_utf8_lossy(whole(self.streams[self.index(on)])?).into());
        self.json(on)?.map_or_else(text, Ok)
    }

    /// The same, but nothing for a stream that is only text.
    pub fn json(&self, on: On) -> Result<Option<Value>, Unjudged> {
        let index = self.index(on);
        let bytes = whole(self.streams[index])?;
        let parsed = self.readable(index)?;
        let bytes = parsed.part.map_or(bytes, |part| &bytes[part]);
        if parsed.is_lines {
            let records = bytes
                .split(|&byte| byte == b'\n')
                .filter_map(framing::value);
            return Ok(Some(records.collect()));
        }
        Ok(framing::value(bytes))
    }
}

fn not_json(name: &str) -> Unjudged {
    Unjudged(format!("{name} could not be read as JSON"))
}

pub fn whole(stream: &Stream) -> Result<&[u8], Unjudged> {
    stream.whole().ok_or_else(|| {
        Unjudged(format!(
            "only {} of {} bytes of output could be kept",
            stream.head.len(),
            stream.length
        ))
    })
}

fn read(test: &StreamTest, stream: &Stream) -> Result<Parsed, Unjudged> {
    let clean = Parsed {
        readable: true,
        ..Parsed::default()
    };
    match test.framing {
        None => Ok(clean),
        Some(framing) if stream.length == 0 && (test.allow_empty || framing == Framing::Empty) => {
            Ok(Parsed {
                is_lines: framing == Framing::Lines,
                ..clean
            })
        }
        Some(Framing::Empty) => Ok(Parsed {
            flaws: vec![Flaw::at(
                &stream.head,
                0,
                Rule::NotEmpty,
                "there is output where none is due",
            )],
            ..clean
        }),
        Some(Framing::Embedded) => embedded(test, whole(stream)?),
        Some(Framing::Document | Framing::Lines | Framing::Json) => {
            let readings = stream
                .readings
                .iter()
                .filter(|(layout, ..)| read_live_as(test).contains(layout));
            let first_value_is_broken = readings.clone().any(|(layout, _, reading)| {
                let first_flaw = reading.flaws.first();
                *layout == framing::Format::Document
                    && first_flaw.is_some_and(|flaw| flaw.rule != Rule::ExtraDocument)
            });
            // Of two readings that both fail, the one that got further names the real fault.
            let best = readings.min_by_key(|(layout, _, reading)| {
                let gave_up = reading.limit.is_some() && first_value_is_broken;
                let unflawed = if gave_up { 0 } else { u64::MAX };
                let first_flaw = reading.flaws.iter().find(|flaw| is_decisive(test, flaw));
                let first_flaw = first_flaw.map_or(unflawed, |flaw| flaw.offset);
                (
                    Reverse(first_flaw),
                    !reading.readable,
                    *layout == framing::Format::Lines,
                )
            });
            let (layout, schemas, reading) =
                best.ok_or_else(|| Unjudged("the stream was not read as JSON".into()))?;
            let is_bare =
                reading.records == 0 && reading.flaws.is_empty() && reading.limit.is_none();
            if is_bare && stream.cut_by_us && stream.length > 0 {
                let why = "the program had printed no whole JSON value when it was ended";
                return Err(Unjudged(why.into()));
            }
            let schema = test.schema.as_ref().and_then(|own| {
                schemas
                    .iter()
                    .position(|other| Arc::ptr_eq(own.get(), other))
            });
            Ok(Parsed {
                is_lines: *layout == framing::Format::Lines,
                ..parsed_from(reading, schema)?
            })
        }
    }
}

/// A test that treats lines other than objects apart still takes them for JSON Lines.
fn is_decisive(test: &StreamTest, flaw: &Flaw) -> bool {
    let mut named = test.only.iter().chain(&test.except);
    flaw.rule != Rule::NotAnObject || !named.any(|rule| *rule == flaw.rule.id())
}

fn parsed_from(reading: &Reading, schema: Option<usize>) -> Result<Parsed, Unjudged> {
    let of_schema = schema
        .and_then(|index| reading.schema_flaws.get(index))
        .into_iter()
        .flatten();
    let flaws: Vec<Flaw> = reading.flaws.iter().chain(of_schema).cloned().collect();
    match &reading.limit {
        Some(limit) if flaws.is_empty() => Err(Unjudged(limit.clone())),
        limit => Ok(Parsed {
            flaws,
            readable: reading.readable && limit.is_none(),
            ..Parsed::default()
        }),
    }
}

fn embedded(test: &StreamTest, bytes: &[u8]) -> Result<Parsed, Unjudged> {
    let mut objects = framing::embedded_objects(bytes);
    let is_result = |part: &Range<usize>| {
        framing::value(&bytes[part.clone()])
            .is_some_and(|object| test.having.iter().any(|key| object.get(key).is_some()))
    };
    if objects.iter().any(is_result) {
        objects.retain(is_result);
    }
    let flaw = match &objects[..] {
        [] if bytes.is_empty() => Flaw::at(
            bytes,
            0,
            Rule::NoOutput,
            "it is empty, and a JSON object is due",
        ),
        [] => Flaw::at(
            bytes,
            0,
            Rule::NoObject,
            "no JSON object stands on lines of its own",
        ),
        [_, second, ..] => Flaw::at(
            bytes,
            second.start,
            Rule::ExtraDocument,
            "a second JSON object follows the first",
        ),
        [only] => {
            let mut reader = Reader::new(
                framing::Format::Document,
                test.schema
                    .iter()
                    .map(|schema| schema.get().clone())
                    .collect(),
            );
            // Blanks in place of the lines before it keep offsets and line numbers right.
            reader.feed(
                &bytes[..only.start]
                    .iter()
                    .map(|&byte| if byte == b'\n' { byte } else { b' ' })
                    .collect::<Vec<_>>(),
            );
            reader.feed(&bytes[only.clone()]);
            return Ok(Parsed {
                part: Some(only.clone()),
                ..parsed_from(&reader.finish(false), Some(0))?
            });
        }
    };
    Ok(Parsed {
        flaws: vec![flaw],
        ..Parsed::default()
    })
}

fn layout_flaw(
    layout: Layout,
    stream: &Stream,
    part: Option<Range<usize>>,
) -> Result<Option<Flaw>, Unjudged> {
    let bytes = whole(stream)?;
    let part = part.unwrap_or(0..bytes.len());
    let text = bytes[part.clone()].trim_ascii();
    let start = part.end - bytes[part].trim_ascii_start().len();
    let message = match (layout, text) {
        (Layout::Compact, _) if text.contains(&b'\n') => {
            "the JSON takes several lines, and must be compact"
        }
        // A scalar, `{}` and `[]` have nothing to indent.
        (Layout::Indented, [b'{' | b'[', inside @ .., _]) if !inside.trim_ascii().is_empty() => {
            if text.windows(2).any(|pair| matches!(pair, b"\n " | b"\n\t")) {
                return Ok(None);
            }
            "the JSON must be indented, and is not"
        }
        _ => return Ok(None),
    };
    Ok(Some(Flaw::at(bytes, start, Rule::Layout, message)))
}

fn newline_flaw(stream: &Stream) -> Option<Flaw> {
    stream
        .last_byte()
        .filter(|&last| last != b'\n' && !stream.cut_by_us)?;
    let end = stream.end();
    let flaw = Flaw::at(
        end,
        end.len(),
        Rule::FinalNewline,
        "the last line has no line feed",
    );
    Some(Flaw {
        offset: stream.length,
        line: stream.line_feeds + 1,
        ..flaw
    })
}
