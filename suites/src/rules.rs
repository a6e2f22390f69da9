//! The ids of the faults that the judges report. They stay the same across releases.

/// Each rule's id and meaning.
pub const RULES: &[(&str, &str)] = &[
    (
        "no-output",
        "A JSON document is due, and the stream is empty. An empty result is still `[]`, `{}` or `null`.",
    ),
    (
        "stray-text",
        "Text that is not JSON shares the stream with it: progress, a banner, a warning or a child's output.",
    ),
    (
        "colour",
        "A raw escape byte is in machine output, usually from colour that was left on.",
    ),
    (
        "bom",
        "The stream starts with a byte order mark, which JSON parsers may refuse.",
    ),
    ("invalid-utf8", "The stream holds bytes that are not UTF-8."),
    ("invalid-json", "The text breaks the JSON grammar."),
    (
        "bad-number",
        "A bare token such as NaN, Infinity or 0xff stands where JSON needs a number.",
    ),
    (
        "duplicate-key",
        "One object has the same key twice. The grammar allows it, but most parsers lose a value.",
    ),
    (
        "truncated",
        "The output ends inside a value, as when a program exits before its writes are flushed.",
    ),
    (
        "extra-document",
        "A second JSON value follows where exactly one is due.",
    ),
    (
        "blank-line",
        "A JSONL stream has an empty line, which a line-by-line reader cannot parse.",
    ),
    (
        "not-an-object",
        "A JSONL record is an array or a scalar, not an object.",
    ),
    (
        "multi-line-record",
        "A JSONL record is spread over several lines.",
    ),
    (
        "no-object",
        "One JSON object is due among the stream's lines, and there is none.",
    ),
    ("not-empty", "The stream must be empty, and is not."),
    ("final-newline", "The stream does not end with a line feed."),
    (
        "layout",
        "The JSON is indented where it must be compact, or the reverse.",
    ),
    (
        "held-back",
        "A line of a live stream was written late, usually because stdout is block-buffered on a pipe.",
    ),
    (
        "page-gap",
        "Following the cursors to the last page left an item out.",
    ),
    (
        "page-repeat",
        "Following the cursors gave an item twice, or one that the whole list does not have.",
    ),
    ("page-loop", "The cursors do not lead to a last page."),
    (
        "exit-code",
        "The program exited with another code than the one due.",
    ),
    (
        "crash",
        "The program was ended by a signal that nobody sent it.",
    ),
    (
        "timeout",
        "The program was still running at the step's time limit, and clivet ended it.",
    ),
    (
        "too-slow",
        "The program ended later than the contract allows.",
    ),
    (
        "backoff-shape",
        "The waits between retries follow another curve than the one due.",
    ),
    (
        "retry-storm",
        "The program retries a refused request with next to no wait.",
    ),
    (
        "min-gap",
        "A retry came sooner after its refusal than the shortest wait allowed.",
    ),
    (
        "retry-after",
        "A retry came sooner than the refusal's Retry-After header asked.",
    ),
    (
        "max-attempts",
        "The program made more attempts than allowed.",
    ),
    (
        "endless-retry",
        "The program was still retrying when the observation ended.",
    ),
    (
        "poll-gap",
        "The same status check was made again sooner than the polling gap.",
    ),
    (
        "tight-loop",
        "The same read was made again and again, with next to no pause.",
    ),
    (
        "unsettled",
        "A start or stop followed the one before it within the settling time.",
    ),
    (
        "back-to-back",
        "A stop directly followed a start, or a start a stop.",
    ),
    (
        "repeated-write",
        "A start or stop was sent again while the device had not yet shown its result.",
    ),
    (
        "write-after-mismatch",
        "A write followed a status check that, after the settling time, did not show what was asked for.",
    ),
    (
        "no-pause",
        "The caller went straight on after it saw a mismatch.",
    ),
    (
        "write-while-collecting",
        "The caller mixed a write into the reads with which it looked into a mismatch.",
    ),
    ("schema", "A value does not fit its JSON Schema."),
    ("equals", "A selected value differs from the one due."),
    (
        "contains",
        "Something that is due is missing from the selection.",
    ),
    (
        "lacks",
        "Something that must not appear is in the selection.",
    ),
    (
        "matches",
        "A selected text does not match its regular expression.",
    ),
    ("count", "The selection has too many or too few values."),
    (
        "same-set",
        "The selection has other members than those due.",
    ),
    ("ordered", "The selected values are in the wrong order."),
    ("absent", "Something is there that must not be."),
];

pub fn rule_ids() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|(id, _)| *id)
}
