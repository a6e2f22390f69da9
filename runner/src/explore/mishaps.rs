//! What can go wrong on a command's connections, and the strategy that draws it.

use std::time::Duration;

use clivet_simulator::{
    Action, Coding, Emit, Entry, Event, Fault, Hangup, On, RpcError, Script, header,
};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

const MOST_AT_ONCE: usize = 4;
/// Faults aim at a command's first few requests, where its code paths differ.
const PLACES: usize = 4;
const NOISE: &str = "clivet.noise";
const ERROR_PAGE: &str = "<html><body><h1>Service Unavailable</h1></body></html>";

/// What a command did when nothing went wrong.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    upgrades: usize,
    requests: usize,
    calls: usize,
    /// Some request did not ask for compression, so that would be no legal delivery.
    refuses_gzip: bool,
    /// Its requests, or its calls, are answered by the case's faults or by routes that take turns.
    pub scripted_requests: bool,
    scripted_calls: bool,
}

impl Traffic {
    pub fn of(journal: &[Entry]) -> Self {
        let mut traffic = Self::default();
        for entry in journal {
            match &entry.event {
                Event::Upgrade { .. } => traffic.upgrades += 1,
                Event::Http { request, .. } => {
                    let accepted = request
                        .headers
                        .get(header::ACCEPT_ENCODING)
                        .and_then(|value| value.to_str().ok());
                    traffic.refuses_gzip |=
                        !accepted.is_some_and(|codings| codings.contains("gzip"));
                    traffic.requests += 1;
                }
                Event::Call { .. } => traffic.calls += 1,
                Event::Fault { on: On::Http, .. } => traffic.scripted_requests = true,
                Event::Fault { on: On::Call, .. } => traffic.scripted_calls = true,
                _ => {}
            }
        }
        traffic
    }

    pub fn is_none(&self) -> bool {
        self.upgrades + self.requests == 0
    }

    /// A fault that lets the server answer would displace a scripted answer, or use up its turn.
    fn allows(&self, on: On, kind: Kind) -> bool {
        use Kind::*;
        let is_scripted =
            (on == On::Http && self.scripted_requests) || (on == On::Call && self.scripted_calls);
        let replaces_answer = matches!(
            kind,
            Close | Reset | Stall | RateLimit | RetryAfter | ServerError | Malformed | WrongType
        );
        self.count(on) > 0
            && (replaces_answer || !is_scripted)
            && !(kind == Compress && self.refuses_gzip)
    }

    fn count(&self, on: On) -> usize {
        match on {
            On::Connect => 1,
            On::Upgrade | On::Notification => self.upgrades.min(1),
            On::Http => self.requests,
            On::Call => self.calls,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Delay,
    Close,
    Reset,
    Stall,
    DropReply,
    RateLimit,
    RetryAfter,
    ServerError,
    Malformed,
    WrongType,
    /// Ahead of the reply: a notification, the reply to another request, or text that is no JSON.
    NoticeFirst,
    StrayReplyFirst,
    GarbageFirst,
    Burst,
    /// Ways to deliver the right body.
    Split,
    Drip,
    Compress,
    /// The body starts, and then the connection ends, or falls silent.
    CutBody,
    StallInBody,
    /// A WebSocket opens, and is closed at once.
    CloseCode,
}

/// Each kind with its weight. A program usually survives the heavier ones, and so meets the next fault.
const MENU: &[(On, Kind, usize)] = &[
    (On::Connect, Kind::Delay, 1),
    (On::Connect, Kind::Close, 1),
    (On::Connect, Kind::Reset, 1),
    (On::Upgrade, Kind::RateLimit, 9),
    (On::Upgrade, Kind::RetryAfter, 1),
    (On::Upgrade, Kind::ServerError, 1),
    (On::Upgrade, Kind::Delay, 1),
    (On::Upgrade, Kind::Close, 1),
    (On::Upgrade, Kind::Stall, 1),
    (On::Upgrade, Kind::CloseCode, 1),
    (On::Http, Kind::RateLimit, 6),
    (On::Http, Kind::RetryAfter, 1),
    (On::Http, Kind::ServerError, 3),
    (On::Http, Kind::Delay, 2),
    (On::Http, Kind::Close, 2),
    (On::Http, Kind::Reset, 2),
    (On::Http, Kind::Stall, 1),
    (On::Http, Kind::DropReply, 1),
    (On::Http, Kind::Malformed, 3),
    (On::Http, Kind::WrongType, 2),
    (On::Http, Kind::Split, 2),
    (On::Http, Kind::Drip, 1),
    (On::Http, Kind::Compress, 1),
    (On::Http, Kind::CutBody, 3),
    (On::Http, Kind::StallInBody, 1),
    (On::Call, Kind::Delay, 3),
    (On::Call, Kind::NoticeFirst, 3),
    (On::Call, Kind::StrayReplyFirst, 3),
    (On::Call, Kind::GarbageFirst, 2),
    (On::Call, Kind::ServerError, 2),
    (On::Call, Kind::Close, 2),
    (On::Call, Kind::Reset, 2),
    (On::Call, Kind::Stall, 1),
    (On::Call, Kind::DropReply, 1),
    (On::Call, Kind::Malformed, 2),
    (On::Call, Kind::WrongType, 2),
    (On::Notification, Kind::Burst, 3),
    (On::Notification, Kind::Malformed, 1),
    (On::Notification, Kind::Close, 1),
];

/// One thing that goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mishap {
    /// An index into the menu.
    choice: usize,
    /// From 0 to 2: how long, how often, or which variant.
    size: usize,
    /// How many events of its kind pass first.
    place: usize,
}

/// Without `silence`, nothing is drawn after which a program may rightly wait for its own timeout.
pub fn strategy(traffic: Traffic, silence: bool) -> impl Strategy<Value = Vec<Mishap>> {
    let applies = |&(on, kind, _): &(On, Kind, usize)| {
        let is_silent = matches!(
            (on, kind),
            (_, Kind::Stall | Kind::StallInBody) | (On::Call, Kind::DropReply | Kind::Malformed)
        );
        let needs_socket = matches!(
            kind,
            Kind::NoticeFirst | Kind::StrayReplyFirst | Kind::GarbageFirst
        );

        traffic.allows(on, kind)
            && (silence || !is_silent)
            && (traffic.upgrades > 0 || !needs_socket)
    };
    let weighted: Vec<usize> = (0..MENU.len())
        .filter(|&choice| applies(&MENU[choice]))
        .flat_map(|choice| std::iter::repeat_n(choice, MENU[choice].2))
        .collect();
    let mishap = (select(weighted).no_shrink(), 0..3_usize, 0..PLACES).prop_map(
        move |(choice, size, place)| Mishap {
            choice,
            size,
            place: place % traffic.count(MENU[choice].0),
        },
    );
    proptest::collection::vec(mishap, 1..=MOST_AT_ONCE)
}

/// Every fault and emit of the script is optional. It belongs to a case, so its placeholders are escaped.
pub fn script(mishaps: &[Mishap]) -> Script {
    let mut script = Script::default();
    let mut ordered = mishaps.to_vec();
    // A rule counts only the events that the rules before it let pass, so later places come first.
    ordered.sort_by_key(|mishap| std::cmp::Reverse(mishap.place));
    for mishap in ordered {
        let (on, ..) = MENU[mishap.choice];
        let after = (mishap.place > 0).then_some(mishap.place as u64);
        let same_call =
            |fault: &&mut Fault| on == On::Call && fault.on == on && fault.after == after;
        if on == On::Notification {
            script.emit.push(mishap.emit().optional(true));
        } else if let Some(fault) = script
            .fault
            .iter_mut()
            .find(same_call)
            .filter(|fault| mishap.fits(fault))
        {
            *fault = mishap.added_to(fault.clone());
        } else {
            let mut fault = Fault::on(on).times(1_u64).optional(true);
            fault.after = after;
            script.fault.push(mishap.added_to(fault));
        }
    }
    script
}

impl Mishap {
    /// One call can be late, have messages ahead of its reply, and have one answer.
    fn fits(self, fault: &Fault) -> bool {
        let has_answer = fault.action.is_some()
            || fault.error.is_some()
            || fault.raw.is_some()
            || fault.result_json.is_some();
        !has_answer
            || matches!(
                MENU[self.choice].1,
                Kind::Delay | Kind::NoticeFirst | Kind::StrayReplyFirst | Kind::GarbageFirst
            )
    }

    fn added_to(self, fault: Fault) -> Fault {
        let (size, is_call) = (self.size, fault.on == On::Call);
        let ahead = |mut fault: Fault, message: String, times: usize| {
            fault
                .preface
                .get_or_insert_default()
                .extend(vec![message; times]);
            fault
        };
        let wrong_type = ["null", "[]", "\"text\""][size];
        let bytes = [1_u64, 12, 200][size];
        match MENU[self.choice].1 {
            Kind::Split => fault.split_at(bytes),
            Kind::Drip => fault.drip(Duration::from_millis([1, 2, 5][size])),
            Kind::Compress => fault.compress(Coding::Gzip),
            Kind::CutBody => fault
                .after_bytes(bytes)
                .action([Action::Close, Action::Reset, Action::Close][size]),
            Kind::StallInBody => fault.after_bytes(bytes).action(Action::Stall),
            Kind::CloseCode => fault.close_code([1011_u16, 1013, 1000][size]),
            Kind::Delay => fault.delay(Duration::from_millis([50, 300, 800][size])),
            Kind::Close => fault.action(Action::Close),
            Kind::Reset => fault.action(Action::Reset),
            Kind::Stall => fault.action(Action::Stall),
            Kind::DropReply => fault.action(Action::DropReply),
            Kind::RateLimit => fault.status(429_u16).times([1_u64, 2, 3][size]),
            Kind::RetryAfter => fault.status(429_u16).retry_after(["0", "1", "soon"][size]),
            Kind::ServerError if is_call => fault.error(RpcError::new(
                [-32603, -32000, 1][size],
                "it went \"wrong\"\n",
            )),
            Kind::ServerError => fault.status([503_u16, 500, 502][size]).body(ERROR_PAGE),
            Kind::Malformed if is_call => fault.raw(
                [
                    r#"{"jsonrpc":"2.0","id":{\{id}},"result":{"#,
                    r#"{"jsonrpc":"2.0","id":{\{id}}}"#,
                    "null",
                ][size],
            ),
            Kind::Malformed => fault.body([r#"{"cut":[1,"#, ERROR_PAGE, ""][size]),
            Kind::WrongType if is_call => fault.result_json(wrong_type),
            Kind::WrongType => fault.body(wrong_type),
            Kind::NoticeFirst | Kind::Burst => {
                let notice = json!({ "jsonrpc": "2.0", "method": NOISE, "params": { "n": 1 } });
                ahead(fault, notice.to_string(), [1, 3, 10][size])
            }
            Kind::StrayReplyFirst => {
                let id = &[json!("stray"), json!(987_654), Value::Null][size];
                ahead(
                    fault,
                    json!({ "jsonrpc": "2.0", "id": id, "result": { "stray": true } }).to_string(),
                    1,
                )
            }
            Kind::GarbageFirst => ahead(fault, ["not json", "null", "[]"][size].into(), 1),
        }
    }

    fn emit(self) -> Emit {
        let emit = Emit::default();
        match MENU[self.choice].1 {
            Kind::Malformed => emit.raw(["not json", "{}", r#"{"method":7}"#][self.size]),
            Kind::Close => emit
                .action(Hangup::Close)
                .at(Duration::from_millis([0, 30, 200][self.size])),
            _ => emit
                .method(NOISE)
                .params(json!({ "n": r"{\{n}}" }))
                .times([1_u64, 20, 200][self.size]),
        }
    }
}
