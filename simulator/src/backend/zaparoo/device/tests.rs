//! The device without sockets, on a clock that the tests move.

use std::{
    net::{IpAddr, Ipv4Addr},
    time::Duration,
};

use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Device, methods};
use crate::{
    Event, Layer,
    backend::zaparoo::rpc::{self, Answer, CANNED, Caller},
    hub::Hub,
};

pub(super) const LOCAL: Caller = Caller {
    conn: 1,
    ip: IpAddr::V4(Ipv4Addr::LOCALHOST),
    local: true,
    role: None,
    has_key: false,
    is_rest: false,
};
const DEMO: &str = "/roms/SNES/Demo.sfc";
const OTHER: &str = "/roms/NES/Not Indexed.nes";

pub(super) fn device(script: &str) -> Device {
    let mut device = Device::new(Hub::new(false).unwrap(), (LOCAL.ip, 7497).into());
    let script = toml::from_str(script).unwrap();
    device.configure(&script, &script);
    device
}

impl Device {
    fn wait(&mut self, milliseconds: u64) {
        let end = self.now + Duration::from_millis(milliseconds);
        while let Some(due) = self.run_due().filter(|due| *due <= end) {
            self.now = self.now.max(due);
        }
        self.now = end;
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        match self.invoke(
            rpc::find(method, self.profile()).unwrap(),
            LOCAL,
            Some(params),
        ) {
            Ok(Answer::Now(result)) => result.value(),
            _ => panic!("{method} did not answer at once"),
        }
    }

    /// Gives the reply to come, unless it came at once.
    fn ask_to_stop(&mut self) -> Option<oneshot::Receiver<Result<(), crate::RpcError>>> {
        match self
            .invoke(rpc::find("stop", self.profile()).unwrap(), LOCAL, None)
            .unwrap()
        {
            Answer::Later { done, .. } => Some(done),
            Answer::Now(_) => None,
        }
    }

    fn shown(&self, wanted: Layer) -> Vec<(u64, Option<&'static str>)> {
        let shared = self.shared();
        let states = shared
            .journal
            .entries()
            .filter_map(|entry| match &entry.event {
                Event::State { layer, media } if *layer == wanted => {
                    Some((entry.at_ms as u64, media.clone().map(|path| &*path.leak())))
                }
                _ => None,
            });
        states.collect()
    }

    /// Oldest first.
    fn successes(&mut self) -> Vec<bool> {
        let history = self.ask("tokens.history", Value::Null);
        history["entries"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|entry| entry["success"] == true)
            .collect()
    }
}

const SLOW: &str = "lifecycle = { launch = '1500ms', stop = '800ms' }";

#[test]
fn the_api_leads_or_lags_the_screen() {
    for (skew, api, replies_after) in [("-500ms", [1000, 3300], 300), ("500ms", [2000, 4300], 800)]
    {
        let mut device = device(&SLOW.replace(" }", &format!(", api-skew = '{skew}' }}")));
        device.ask("run", json!(DEMO));
        device.wait(3000);
        let mut reply = device.ask_to_stop().unwrap();
        device.wait(replies_after - 1);
        assert!(reply.try_recv().is_err());
        device.wait(1);
        assert!(reply.try_recv().is_ok());
        device.wait(3000);
        assert_eq!(
            device.shown(Layer::Screen),
            [(1500, Some(DEMO)), (3800, None)]
        );
        assert_eq!(
            device.shown(Layer::Api),
            [(api[0], Some(DEMO)), (api[1], None)]
        );
    }
}

#[test]
fn a_run_during_a_launch_is_dropped() {
    let mut device = device(SLOW);
    for path in [DEMO, OTHER] {
        assert_eq!(device.ask("run", json!(path)), json!({}));
        device.wait(1400);
    }
    device.wait(9000);
    assert_eq!(device.shown(Layer::Screen), [(1500, Some(DEMO))]);
    assert_eq!(device.successes(), [false, true]);
}

#[test]
fn a_quick_stop_overtakes_a_launch_and_a_later_one_waits_for_it() {
    for (gap, shown) in [
        (1, &[(1500, Some(OTHER))][..]),
        (100, &[(1500, Some(OTHER)), (2300, None)]),
    ] {
        let mut device = device(SLOW);
        device.ask("run", json!(OTHER));
        device.wait(gap);
        assert_eq!(device.ask_to_stop().is_none(), gap == 1);
        device.wait(9000);
        assert_eq!(device.shown(Layer::Screen), shown);
    }
}

#[test]
fn a_launch_that_never_comes_shows_only_in_the_history() {
    let mut device = device("lifecycle.launch = 'never'");
    assert_eq!(device.ask("run", json!(DEMO)), json!({}));
    device.wait(60_000);
    assert_eq!(device.shared().journal.entries().count(), 0);
    assert_eq!(device.successes(), [false]);
}

#[test]
fn the_commands_of_a_script_run_in_turn() {
    let mut device = device(SLOW);
    device.ask("run", json!("**launch.search:snes/dem||**delay:200||**stop||**launch.random:NES||**nosuch||@SNES/Demo"));
    device.wait(9000);
    let shown = device.shown(Layer::Screen);
    assert_eq!(shown[..2], [(1500, Some(DEMO)), (2500, None)]);
    assert!(matches!(shown[2..], [(4000, Some(path))] if path.starts_with("/roms/NES/")));
    assert_eq!(device.successes(), [false]);
}

#[test]
fn a_very_long_script_does_not_overflow_the_stack() {
    let mut device = device("");
    device.ask("run", json!("**stop||".repeat(30_000)));
    device.wait(0);
    assert_eq!(device.successes(), [true]);
}

#[test]
fn an_expired_pin_is_gone_after_the_next_sweep() {
    let mut device = device("pin = '123456'");
    let statuses = [300_000, 1, 60_000].map(|wait| {
        device.wait(wait);
        device
            .pair_start(1, br#"{"pake":"e30=","name":"x"}"#)
            .unwrap_err()
            .1
    });
    assert_eq!(
        statuses,
        [
            "invalid PAKE message",
            "pairing expired",
            "no pairing in progress"
        ]
    );
}

proptest! {
    #![proptest_config(crate::properties())]

    /// A step is a wait, then a launch of a path or else a stop.
    #[test]
    fn screen_and_api_tell_one_story_whatever_the_timing(
        (launch, stop, skew) in (0..300, 0..300, -400..400),
        steps in vec((prop_oneof![0..12u64, 0..500u64], proptest::option::weighted(0.6, prop::sample::select(vec![DEMO, OTHER, "nonsense"]))), 0..20),
    ) {
        let mut device = device(&format!("lifecycle = {{ launch = '{launch}ms', stop = '{stop}ms', api-skew = '{skew}ms' }}"));
        let mut stops = Vec::new();
        for (wait, path) in &steps {
            device.wait(*wait);
            match path {
                Some(path) => drop(device.ask("run", json!(path))),
                None => stops.extend(device.ask_to_stop()),
            }
        }
        device.wait(5000);
        prop_assert!(stops.iter_mut().all(|reply| reply.try_recv().is_ok()));
        let (successes, active) = (device.successes(), device.ask("media.active", Value::Null));
        prop_assert_eq!(successes.len(), steps.iter().filter(|(_, path)| path.is_some()).count());
        let [screen, api] = [Layer::Screen, Layer::Api].map(|layer| device.shown(layer).into_iter().map(|(_, media)| media).collect::<Vec<_>>());
        prop_assert_eq!(&screen, &api);
        prop_assert!(api.iter().enumerate().all(|(index, media)| media.is_some() == (index % 2 == 0)));
        prop_assert_eq!(api.iter().flatten().count(), successes.iter().filter(|success| **success).count());
        prop_assert_eq!(active["mediaPath"].as_str(), api.last().copied().flatten());
    }
}

/// Set `CLIVET_BLESS=1` to rewrite the table.
#[test]
fn the_manual_lists_the_tier_of_every_method() {
    let [table, later]: [Value; 2] =
        ["core/methods.json", "core/methods-2.23.json"].map(rpc::embedded);
    let added = later["methods"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["change"] == "new");
    let mut expected =
        String::from("| Method | Tier | Journalled as | Profiles |\n|---|---|---|---|\n");
    for name in table["methods"]
        .as_array()
        .unwrap()
        .iter()
        .chain(added)
        .map(|row| row["name"].as_str().unwrap())
    {
        let method = rpc::find_in_any(name).unwrap();
        let tiers = [
            ("modelled", methods::modelled(method.name).is_some()),
            ("collection", methods::collected(method.name).is_some()),
            ("canned", CANNED.methods.contains_key(method.name)),
        ];
        let (tier, profiles) = match (
            &tiers.into_iter().filter(|(_, is)| *is).collect::<Vec<_>>()[..],
            method.change,
        ) {
            ([(tier, _)], None) => (*tier, "all"),
            ([(tier, _)], Some(_)) => (*tier, "2.23"),
            ([], Some(_)) => ("stub", "2.23"),
            _ => panic!("{name} needs exactly one tier"),
        };
        let alias = if name == method.name {
            String::new()
        } else {
            format!(", as `{}`", method.name)
        };
        expected += &format!(
            "| `{name}` | {tier} | {}{alias} | {profiles} |\n",
            if rpc::writes(Some(method)) {
                "write"
            } else {
                "read"
            }
        );
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/core-methods.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (prose, listed) = page.split_at(page.find("| Method | Tier |").unwrap());
    if std::env::var_os("CLIVET_BLESS").is_some() {
        std::fs::write(path, format!("{prose}{expected}")).unwrap();
    } else {
        assert!(
            listed == expected,
            "docs/core-methods.md is out of date; run this test with CLIVET_BLESS=1"
        );
    }
}
