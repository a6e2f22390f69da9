//! The kinds of fault that the judges report. Their ids stay the same across releases.

use std::fmt;

/// Whether a busy machine can make a sound program break a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// It cannot, so one finding stands whatever a rerun shows. Load only makes waits longer, so a
    /// retry that comes too soon is of this nature too.
    Content,
    /// It can, so a finding counts only when a rerun alone confirms it.
    Time,
}

macro_rules! rules {
    ($($name:ident = $id:literal, $nature:ident, $meaning:literal;)*) => {
        /// A kind of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $meaning] $name,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name in reports and files, such as `exit-code`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            /// What breaks it, in a sentence or two.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }

            /// Whether a busy machine can explain a breach of it.
            pub fn nature(self) -> Nature {
                match self { $(Self::$name => Nature::$nature,)* }
            }
        }
    };
}

impl Rule {
    /// The rule with this id.
    pub fn named(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    /// Whether a busy machine can explain a finding with this id.
    pub fn is_about_time(id: &str) -> bool {
        Self::named(id).is_some_and(|rule| rule.nature() == Nature::Time)
    }

    /// The id of every rule.
    pub fn ids() -> impl Iterator<Item = &'static str> + Clone {
        Self::ALL.iter().map(|rule| rule.id())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

rules! {
    NoOutput = "no-output", Content,
        "A JSON document is due, and the stream is empty. An empty result is still `[]`, `{}` or `null`.";
    StrayText = "stray-text", Content,
        "Text that is not JSON shares the stream with it: progress, a banner, a warning or a child's output.";
    Colour = "colour", Content,
        "A raw escape byte is in machine output, usually from colour that was left on.";
    Bom = "bom", Content,
        "The stream starts with a byte order mark, which JSON parsers may refuse.";
    InvalidUtf8 = "invalid-utf8", Content,
        "The stream holds bytes that are not UTF-8.";
    InvalidJson = "invalid-json", Content,
        "The text breaks the JSON grammar.";
    BadNumber = "bad-number", Content,
        "A bare token such as NaN, Infinity or 0xff stands where JSON needs a number.";
    DuplicateKey = "duplicate-key", Content,
        "One object has the same key twice. The grammar allows it, but most parsers lose a value.";
    Truncated = "truncated", Content,
        "The output ends inside a value, as when a program exits before its writes are flushed.";
    ExtraDocument = "extra-document", Content,
        "A second JSON value follows where exactly one is due.";
    BlankLine = "blank-line", Content,
        "A JSONL stream has an empty line, which a line-by-line reader cannot parse.";
    NotAnObject = "not-an-object", Content,
        "A JSONL record is an array or a scalar, not an object.";
    MultiLineRecord = "multi-line-record", Content,
        "A JSONL record is spread over several lines.";
    NoObject = "no-object", Content,
        "One JSON object is due among the stream's lines, and there is none.";
    NotEmpty = "not-empty", Content,
        "The stream must be empty, and is not.";
    FinalNewline = "final-newline", Content,
        "The stream does not end with a line feed.";
    Layout = "layout", Content,
        "The JSON is indented where it must be compact, or the reverse.";
    LeftOpen = "left-open", Time,
        "The program has exited, but a process that it started still holds its stdout open.";
    ChangedValue = "changed-value", Content,
        "A value in the output differs from that of a plain run, each time, when only the surroundings differ.";
    HeldBack = "held-back", Time,
        "A line of a live stream was written late, usually because stdout is block-buffered on a pipe.";
    PageGap = "page-gap", Content,
        "Following the cursors to the last page left an item out.";
    PageRepeat = "page-repeat", Content,
        "Following the cursors gave an item twice, or one that the whole list does not have.";
    PageLoop = "page-loop", Content,
        "The cursors do not lead to a last page.";
    ExitCode = "exit-code", Content,
        "The program exited with another code than the one due.";
    Crash = "crash", Content,
        "The program was ended by a signal that nobody sent it.";
    Timeout = "timeout", Time,
        "The program was still running at the step's time limit, and clivet ended it.";
    TooSlow = "too-slow", Time,
        "The program ended later than the contract allows.";
    BackoffShape = "backoff-shape", Time,
        "The waits between retries follow another curve than the one due.";
    RetryStorm = "retry-storm", Content,
        "The program retries a refused request with next to no wait.";
    MinGap = "min-gap", Content,
        "A retry came sooner after its refusal than the shortest wait allowed.";
    RetryAfter = "retry-after", Content,
        "A retry came sooner than the refusal's Retry-After header asked.";
    MaxAttempts = "max-attempts", Content,
        "The program made more attempts than allowed.";
    EndlessRetry = "endless-retry", Time,
        "The program was still retrying when the observation ended.";
    PollGap = "poll-gap", Content,
        "The same status check was made again sooner than the polling gap.";
    TightLoop = "tight-loop", Content,
        "The same read was made again and again, with next to no pause.";
    Unsettled = "unsettled", Content,
        "A start or stop followed the one before it within the settling time.";
    BackToBack = "back-to-back", Content,
        "A stop directly followed a start, or a start a stop.";
    RepeatedWrite = "repeated-write", Content,
        "A write was sent again although the first may have taken effect: a start or stop before the device had shown its result, or a POST or PATCH after a lost reply or a 500, with no idempotency key or precondition.";
    WriteAfterMismatch = "write-after-mismatch", Content,
        "A write followed a status check that, after the settling time, did not show what was asked for.";
    NoPause = "no-pause", Content,
        "The caller went straight on after it saw a mismatch.";
    WriteWhileCollecting = "write-while-collecting", Content,
        "The caller mixed a write into the reads with which it looked into a mismatch.";
    MinJitter = "min-jitter", Content,
        "The waits between retries vary less from run to run than required, so many clients would retry in step.";
    SilentLoss = "silent-loss", Content,
        "A request failed and no retry mended it, yet the program exited with 0 and its result differs from the healthy one.";
    WrongResult = "wrong-result", Content,
        "The program got the healthy answers in the end, yet it exited with 0 and its result differs from the healthy one.";
    ChangedRetry = "changed-retry", Content,
        "A retry has lost its body, or part of it.";
    CredentialForwarded = "credential-forwarded", Content,
        "A cookie or a credential followed a redirect to another host.";
    BrokenOutput = "broken-output", Content,
        "A failure left stdout neither empty nor framed like the healthy output.";
    EarlyRetry = "early-retry", Content,
        "A retry came sooner than Retry-After asked.";
    FutileRetry = "futile-retry", Content,
        "A request that was answered with 400, 403 or 404 was made three times or more.";
    EndlessPaging = "endless-paging", Content,
        "The program followed a cycle of pages and did not stop.";
    SecretPrinted = "secret-printed", Content,
        "The program printed a credential that it had sent.";
    StackTrace = "stack-trace", Content,
        "A failure ended in an uncaught exception or a panic.";
    SilentFailure = "silent-failure", Content,
        "The program failed and printed nothing.";
    ChangedResult = "changed-result", Content,
        "The healthy result of an audited command is not the one that was saved. `clivet run --update` accepts it.";
    ChangedCurve = "changed-curve", Content,
        "An audited command retries more or less often, or sooner or later, than when it was saved. `clivet run --update` accepts that.";
    Schema = "schema", Content,
        "A value does not fit its JSON Schema.";
    Equals = "equals", Content,
        "A selected value differs from the one due.";
    Contains = "contains", Content,
        "Something that is due is missing from the selection.";
    Lacks = "lacks", Content,
        "Something that must not appear is in the selection.";
    Matches = "matches", Content,
        "A selected text does not match its regular expression.";
    Count = "count", Content,
        "The selection has too many or too few values.";
    SameSet = "same-set", Content,
        "The selection has other members than those due.";
    Ordered = "ordered", Content,
        "The selected values are in the wrong order.";
    Absent = "absent", Content,
        "Something is there that must not be.";
}
