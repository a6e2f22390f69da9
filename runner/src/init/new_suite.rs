//! The files of a first suite, which the sample run passes.

use clivet_suites::assertion::{Framing, Stream, StreamTest};
use serde_json::Value;

use super::infer;
use crate::evidence::redact::Secrets;
use crate::judge::framing::Framed;
use crate::observation::{Ending, Run};
use crate::toml_line::toml_value;

/// Each file's path in the suite's folder, and its text. Fails when the run printed no clean JSON.
pub fn files(
    name: &str,
    run: &Run,
    secrets: &Secrets,
) -> Result<Vec<(&'static str, String)>, String> {
    let Ending::Exit(exit) = run.ending else {
        return Err(format!("the sample run did not finish: {}", run.ending));
    };
    let test = StreamTest {
        framing: Some(Framing::Json),
        ..StreamTest::default()
    };
    let framed = Framed::new(run, &[&test]);
    if let Some(breach) = framed.check(&test).map_err(|why| why.0)?.first() {
        return Err(format!(
            "the sample run printed no clean JSON: {}",
            breach.message
        ));
    }
    if run.stdout.length == 0 {
        return Err(format!(
            "the sample run ({}) printed nothing on stdout to infer a schema from",
            run.ending
        ));
    }
    let mut output = framed.value(Stream::Stdout).map_err(|why| why.0)?;
    drop_secret_names(&mut output, secrets);
    let is_lines = crate::framing::value(&run.stdout.head).is_none();
    let samples: Vec<&Value> = if is_lines {
        output.as_array().into_iter().flatten().collect()
    } else {
        vec![&output]
    };
    let (mode, framing, promise) = match is_lines {
        true => ("jsonl", "lines", "one JSON object on each line"),
        false => ("json", "document", "exactly one JSON document"),
    };
    let blanks = [
        ("@name@", toml_value(&name).unwrap_or_default()),
        ("@mode@", mode.into()),
        ("@framing@", framing.into()),
        ("@promise@", promise.into()),
        (
            "@outcome@",
            if exit == 0 { "success" } else { "always" }.into(),
        ),
        (
            "@exit@",
            if exit == 0 {
                "\"success\"".into()
            } else {
                exit.to_string()
            },
        ),
    ];
    let fill = |template: &str| {
        blanks
            .iter()
            .rev()
            .fold(template.to_owned(), |text, (blank, value)| {
                text.replace(blank, value)
            })
    };
    Ok(vec![
        ("contract.toml", fill(include_str!("contract.toml.in"))),
        ("cases/sample.toml", fill(include_str!("sample.toml.in"))),
        (
            "schemas/sample.json",
            format!("{:#}\n", infer::schema(&samples)),
        ),
    ])
}

/// A schema holds no values, but it does hold the names of members.
fn drop_secret_names(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| drop_secret_names(item, secrets)),
        Value::Object(members) => members.retain(|name, member| {
            drop_secret_names(member, secrets);
            secrets.hide(name) == *name
        }),
        _ => {}
    }
}
