//! The journal as assertions see it under `$.device`.

use std::collections::HashMap;

use clivet_simulator::{Entry, Event};
use clivet_suites::observation::DEVICE_MEMBERS;
use serde_json::{Map, Value, json};

/// What ties an answer to its request.
#[derive(PartialEq, Eq, Hash)]
enum Asked {
    Exchange(u64),
    Call(u64),
}

pub fn lists(journal: &[Entry]) -> Value {
    let mut lists: HashMap<&str, Vec<Value>> = HashMap::new();
    let mut unanswered: HashMap<Asked, (&str, usize)> = HashMap::new();
    for entry in journal {
        let mut join = |asked, answer: Value| {
            let request = unanswered
                .remove(&asked)
                .and_then(|(list, index)| lists.get_mut(list)?.get_mut(index));
            if let (Some(Value::Object(request)), Value::Object(answer)) = (request, answer) {
                request.insert("answered_ms".into(), entry.at_ms.into());
                request.extend(answer);
            }
        };
        let (list, asked) = match &entry.event {
            Event::Connect => ("connections", None),
            Event::Upgrade { exchange, .. } => ("upgrades", Some(Asked::Exchange(*exchange))),
            Event::Http { exchange, .. } => ("requests", Some(Asked::Exchange(*exchange))),
            Event::Call { seq, .. } => ("calls", Some(Asked::Call(*seq))),
            Event::Notification { .. } => ("notifications", None),
            Event::Fault { .. } => ("faults", None),
            Event::State { .. } => ("states", None),
            Event::Paired { .. } => ("pairings", None),
            Event::Response {
                exchange, response, ..
            } => {
                join(
                    Asked::Exchange(*exchange),
                    json!({ "status": response.status }),
                );
                continue;
            }
            Event::Reply {
                seq, result, error, ..
            } => {
                let result = result.iter().map(|result| ("result", json!(result)));
                join(
                    Asked::Call(*seq),
                    Value::from_iter(
                        result.chain(error.iter().map(|error| ("error", json!(error)))),
                    ),
                );
                continue;
            }
            _ => continue,
        };
        let entries = lists.entry(list).or_default();
        unanswered.extend(asked.map(|asked| (asked, (list, entries.len()))));
        entries.push(with_parsed_body(json!(entry)));
    }
    let asked = ["calls", "requests"]
        .iter()
        .filter_map(|list| lists.get(list))
        .flatten();
    let writes = asked
        .filter(|request| request["write"] == true)
        .cloned()
        .collect();
    lists.insert("writes", writes);
    let members = DEVICE_MEMBERS.map(|name| {
        (
            name.to_owned(),
            lists.remove(name).unwrap_or_default().into(),
        )
    });
    Map::from_iter(members).into()
}

fn with_parsed_body(mut entry: Value) -> Value {
    if let Some(json) = entry["body"]
        .as_str()
        .and_then(|body| crate::framing::value(body.as_bytes()))
    {
        entry["json"] = json;
    }
    entry
}
