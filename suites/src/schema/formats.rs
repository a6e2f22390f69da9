//! The values of `format`: which are checked, and which look like a slip.

use jsonschema::{Draft, formats};

type Check = fn(&str) -> bool;

/// Formats that only later drafts define, or that generators write. Whoever names one means it.
pub const BEYOND_A_DRAFT: [(&str, Check); 13] = [
    ("duration", formats::is_valid_duration),
    ("idn-hostname", formats::is_valid_idn_hostname),
    ("iri", formats::is_valid_iri),
    ("iri-reference", formats::is_valid_iri_reference),
    ("json-pointer", formats::is_valid_json_pointer),
    (
        "relative-json-pointer",
        formats::is_valid_relative_json_pointer,
    ),
    ("uri-reference", formats::is_valid_uri_reference),
    ("uri-template", formats::is_valid_uri_template),
    ("uuid", formats::is_valid_uuid),
    ("uuid1", is_uuid_of_version::<b'1'>),
    ("uuid4", is_uuid_of_version::<b'4'>),
    ("uuid5", is_uuid_of_version::<b'5'>),
    ("uuid7", is_uuid_of_version::<b'7'>),
];

/// Other names for a format that is checked.
const SYNONYMS: [(&str, &str); 7] = [
    ("domain", "hostname"),
    ("emailaddress", "email"),
    ("ipaddress", "ipv4"),
    ("iso8601", "date-time"),
    ("isodatetime", "date-time"),
    ("rfc3339", "date-time"),
    ("uriref", "uri-reference"),
];

/// Formats in their own right, one letter away from one that is checked.
const LOOKALIKES: [&str; 4] = ["cuid", "mime", "ulid", "urn"];

fn is_uuid_of_version<const DIGIT: u8>(text: &str) -> bool {
    formats::is_valid_uuid(text) && text.as_bytes().get(14) == Some(&DIGIT)
}

/// The checked format that an unchecked name was probably meant to be.
pub fn meant_by(name: &str) -> Option<String> {
    let options = jsonschema::options();
    let mut known = options.known_formats(Draft::Draft202012);
    known.extend(BEYOND_A_DRAFT.map(|(name, _)| name));
    if known.contains(&name) || LOOKALIKES.contains(&name) || name.starts_with("x-") {
        return None;
    }
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    let spellings = known.into_iter().map(|name| (name, name)).chain(SYNONYMS);
    let (slips, meant) = spellings
        .map(|(spelling, meant)| {
            (
                strsim::damerau_levenshtein(&letters(name), &letters(spelling)),
                meant,
            )
        })
        .min_by_key(|(slips, _)| *slips)?;
    (slips <= 1 + meant.len() / 10).then(|| meant.to_owned())
}
