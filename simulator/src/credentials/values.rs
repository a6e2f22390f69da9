//! What a value's own characters say about it.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;

/// The prefixes by which issuers make their tokens recognisable, as a pattern.
pub const TOKEN_PREFIXES: &str = "gh[pousr]_|github_pat_|glpat-|gl(?:sa|c)_|xox[abeprs]-|\
    [sr]k_(?:live|test)_|whsec_|sk-|AIza|npm_|pypi-|hf_|hv[sbr]\\.|ya29\\.|do[por]_v1_|dckr_pat_";

/// Whether a value is unlikely to turn up in other text by chance. `hunter2` is, and `admin` is not.
pub fn is_distinctive(value: &str) -> bool {
    let has_letter = value.contains(char::is_alphabetic);
    let has_other = value.contains(|c: char| !c.is_alphabetic());
    value.len() >= 12 || (value.len() >= 6 && has_letter && has_other) || looks_random(value)
}

/// Whether a value holds a UUID, or a run of characters that a generator is likelier to have made than a person.
pub fn looks_random(value: &str) -> bool {
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    is_uuid(value) || runs.any(|run| is_random_run(run.as_bytes()))
}

fn is_random_run(run: &[u8]) -> bool {
    if run.len() < 8 {
        return false;
    }
    let changes = |class: fn(&u8) -> bool| {
        let pairs = run.windows(2);
        pairs.filter(|two| class(&two[0]) != class(&two[1])).count()
    };
    let (digits, cases) = (changes(u8::is_ascii_digit), changes(u8::is_ascii_uppercase));
    (digits >= 1 && run.iter().all(u8::is_ascii_hexdigit))
        || digits >= 3
        || (digits >= 1 && run.len() >= 16)
        || (cases * 5 > run.len() * 2 && (digits >= 1 || run.len() >= 16))
}

pub fn is_uuid(value: &str) -> bool {
    value.len() == 36 && uuid::Uuid::try_parse(value).is_ok()
}

/// What stands under a secret name and is no secret: a switch, a variable, a mask, an address, or the version of a package such as `auth-token`.
pub fn is_placeholder(value: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let words = "true|false|null|none|undefined|string|required|optional|include|omit|\
            same-origin|basic|bearer|oauth2?|\\[?redacted\\]?";
        let variable = r"\$[A-Z_]+|\$[{(].*[})]|\{.*\}|<.*>";
        let version = r"[~^<>=v ]*[0-9]{1,4}(?:\.[0-9x*]{1,4}){1,2}(?:[-+ ].*)?|[~^][0-9]+";
        let pattern = format!(r"^(?:(?i-u:{words})|{variable}|{version}|\**|https?://.*)$");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let is_path = value.starts_with('/') && value[1..].contains('/') && !looks_random(value);
    is_path || PLACEHOLDER.is_match(value)
}

/// The text that a value encodes, if it is base64 of printable text.
pub fn base64_text(value: &str) -> Option<String> {
    let text = String::from_utf8(STANDARD.decode(value).ok()?).ok()?;
    (text.len() >= 3 && !text.contains(char::is_control)).then_some(text)
}

/// Whether a login such as `TOKEN:` or `TOKEN:x-oauth-basic` has its secret first.
pub fn is_token_as_user(user: &str, password: &str) -> bool {
    password.len() <= 1 || ["x-oauth-basic", "api_token"].contains(&password) && !user.is_empty()
}
