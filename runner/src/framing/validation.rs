//! Brings whole values to their schemas: at the end of a small stream, and on a second thread
//! while a large one is still being framed.

use std::{
    mem::take,
    ops::Range,
    panic::resume_unwind,
    sync::{
        Arc,
        mpsc::{SyncSender, sync_channel},
    },
    thread::{Builder, JoinHandle},
};

use clivet_suites::Schema;

use super::{conform::Conformance, tape::Tape, window::Window};

const BATCH_BYTES: usize = 256 << 10;
const BATCHES_AHEAD: usize = 2;

/// The validator recurses, so a deeper value goes to the worker, whose stack is made for it.
const DEEPEST_WITHOUT_WORKER: usize = 32;
const WORKER_STACK: usize = 64 << 20;

pub struct Validation {
    batch: Batch,
    /// Until a worker takes them over.
    schemas: Vec<Conformance>,
    worker: Option<(SyncSender<Batch>, JoinHandle<Vec<Conformance>>)>,
}

/// Valid JSON texts, end to end.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    span: Range<usize>,
    base: usize,
    line: u64,
    record: Option<u64>,
}

impl Validation {
    pub fn new(schemas: Vec<Arc<Schema>>) -> Self {
        Self {
            batch: Batch::default(),
            schemas: schemas.into_iter().map(Conformance::new).collect(),
            worker: None,
        }
    }

    pub fn has_schemas(&self) -> bool {
        self.worker.is_some() || !self.schemas.is_empty()
    }

    pub fn add_record(&mut self, window: &Window, record: u64, depth: usize) {
        let start = self.batch.bytes.len();
        self.batch.bytes.extend_from_slice(window.bytes);
        let entry = Entry {
            span: start..self.batch.bytes.len(),
            base: window.base,
            line: window.line,
            record: Some(record),
        };
        self.add(entry, depth);
    }

    pub fn add_document(&mut self, bytes: Vec<u8>, depth: usize) {
        let entry = Entry {
            span: 0..bytes.len(),
            base: 0,
            line: 1,
            record: None,
        };
        self.batch.bytes = bytes;
        self.add(entry, depth);
    }

    pub fn finish(mut self) -> Vec<Conformance> {
        if let Some((batches, worker)) = self.worker {
            drop(batches);
            self.schemas = worker.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
        self.batch.check(&mut self.schemas);
        self.schemas
    }

    fn add(&mut self, entry: Entry, depth: usize) {
        self.batch.entries.push(entry);
        if self.batch.bytes.len() < BATCH_BYTES && depth <= DEEPEST_WITHOUT_WORKER {
            return;
        }
        let (batches, _) = self.worker.get_or_insert_with(|| {
            let mut schemas = take(&mut self.schemas);
            let (sender, batches) = sync_channel::<Batch>(BATCHES_AHEAD);
            let worker = Builder::new().stack_size(WORKER_STACK).spawn(move || {
                batches.iter().for_each(|batch| batch.check(&mut schemas));
                schemas
            });
            (sender, worker.expect("a thread can be started"))
        });
        // Only a worker that panicked is gone, and `finish` passes that on.
        _ = batches.send(take(&mut self.batch));
    }
}

impl Batch {
    fn check(self, schemas: &mut [Conformance]) {
        let texts = str::from_utf8(&self.bytes).expect("the scanner accepted these texts");
        let mut tape = Tape::default();
        for Entry {
            span,
            base,
            line,
            record,
        } in self.entries
        {
            let text = &texts[span];
            let root = tape.parse(text).expect("the scanner accepted this text");
            let bytes = text.as_bytes();
            for schema in &mut *schemas {
                schema.check(root, &Window { bytes, base, line }, record);
            }
        }
    }
}
