//! The script: where a simulator's answers come from, and how it misbehaves.

mod device;
mod emit;
mod route;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    device::{Library, Lifecycle, Media, Profile, Role},
    emit::Emit,
    route::Route,
};
use crate::{
    faults::Fault,
    recording::Recording,
    table::{self, Checked},
};

/// Declares `Script` together with its written form, in which an absent list differs from an empty one.
macro_rules! script {
    (
        keys { $($(#[doc = $doc:literal])* $key:ident: $stored:ty = $given:ty,)* }
        unwritten { $($(#[doc = $rust_doc:literal])* $rust:ident: $rust_type:ty,)* }
        lists { $($(#[doc = $list_doc:literal])* $list:ident: $item:ty,)* }
    ) => {
        /// Where a simulator's answers come from, and how it misbehaves. Every key is optional.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(from = "Written", into = "Written")]
        #[non_exhaustive]
        pub struct Script {
            $($(#[doc = $doc])* pub $key: Option<$stored>,)*
            $($(#[doc = $list_doc])* pub $list: Vec<$item>,)*
            $($(#[doc = $rust_doc])* pub $rust: Option<$rust_type>,)*
            /// The lists that were given empty. As a change, the script clears those.
            pub cleared: Vec<&'static str>,
        }

        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename = "Script", rename_all = "kebab-case", deny_unknown_fields)]
        #[schemars(inline)]
        struct Written {
            $($(#[doc = $doc])* #[serde(skip_serializing_if = "Option::is_none")] $key: Option<$stored>,)*
            $($(#[doc = $list_doc])* #[serde(skip_serializing_if = "Option::is_none")] $list: Option<Vec<$item>>,)*
        }

        impl From<Written> for Script {
            fn from(written: Written) -> Self {
                let empty = [$((stringify!($list), written.$list.as_ref().is_some_and(Vec::is_empty))),*];
                Self {
                    $($key: written.$key,)*
                    $($list: written.$list.unwrap_or_default(),)*
                    $($rust: None,)*
                    cleared: table::given(&empty),
                }
            }
        }

        impl From<Script> for Written {
            fn from(script: Script) -> Self {
                Self {
                    $($key: script.$key,)*
                    $($list: (!script.$list.is_empty() || script.cleared.contains(&stringify!($list))).then_some(script.$list),)*
                }
            }
        }

        impl Script {
            $(
                $(#[doc = $doc])*
                pub fn $key(mut self, value: $given) -> Self {
                    self.$key = Some(value.into());
                    self
                }
            )*

            $(
                #[doc = concat!("Adds one ", stringify!($list), ".")]
                pub fn $list(mut self, item: $item) -> Self {
                    self.$list.push(item);
                    self
                }
            )*

            $(
                $(#[doc = $rust_doc])*
                pub fn $rust(mut self, value: $rust_type) -> Self {
                    self.$rust = Some(value);
                    self
                }
            )*

            /// Takes from `original` what no file can say, and what a trip through serde therefore loses.
            pub fn with_unwritten_of(mut self, original: &Script) -> Self {
                $(if original.$rust.is_some() { self.$rust.clone_from(&original.$rust); })*
                self
            }

            /// Takes over the keys that `change` gives, and leaves the others.
            /// A new `upstream` or recording takes the place of either.
            pub fn merge(&mut self, change: Script) {
                if change.upstream.is_some() || change.replays() {
                    (self.upstream, self.replay, self.recording) = (None, None, None);
                }
                *self = std::mem::take(self).with_unwritten_of(&change);
                let mut change = Written::from(change);
                if let (Some(old), Some(new)) = (&self.lifecycle, &mut change.lifecycle) {
                    new.launch = new.launch.or(old.launch);
                    new.stop = new.stop.or(old.stop);
                    new.api_skew = new.api_skew.or(old.api_skew);
                    new.any_media = new.any_media.or(old.any_media);
                }
                $(if change.$key.is_some() { self.$key = change.$key; })*
                $(if let Some(list) = change.$list { self.$list = list; })*
            }

            /// Applies the checks of loading to a script that was built in Rust.
            pub(crate) fn check(&self) -> Result<(), String> {
                $(for (index, item) in self.$list.iter().enumerate() {
                    item.check().map_err(|why| format!("{} {}: {why}", stringify!($list), index + 1))?;
                })*
                table::at_most_one(&[("upstream", self.upstream.is_some()), ("replay", self.replays())])?;
                self.library.as_ref().map_or(Ok(()), Checked::check)
            }
        }
    };
}

script! {
    keys {
        /// Treat loopback peers as remote, so that keys, rate limits and encryption apply to them.
        remote: bool = bool,
        /// Require remote WebSocket clients to pair and encrypt.
        encryption: bool = bool,
        /// The keys that a remote client may present. With none, no key is needed.
        api_keys: Vec<String> = Vec<String>,
        /// The addresses and CIDR ranges that may use POST, event streams and REST run.
        allowed_ips: Vec<String> = Vec<String>,
        /// Origins that may open a WebSocket, besides those that Core always allows.
        allowed_origins: Vec<String> = Vec<String>,
        /// Regular expressions for the commands that a remote client may send to REST run.
        allow_run: Vec<String> = Vec<String>,
        /// A pairing is open with this PIN.
        pin: String = impl Into<String>,
        /// The role that this pairing grants. With "member", an admin is paired already.
        pin_role: Role = Role,
        /// The media on the device.
        library: Library = Library,
        /// The seed of the generated library and of jitter. The default is 0.
        seed: u64 = u64,
        /// With false, the port refuses connections.
        listen: bool = bool,
        /// With false, only routes answer.
        core: bool = bool,
        /// The version of Core to play.
        profile: Profile = Profile,
        /// Core accepts every call, with a made-up result where it would fail. Lists are filled up to this many entries.
        samples: u16 = u16,
        /// Attach a reader that can write tags.
        reader: bool = bool,
        /// Also listen on a Unix socket at this path.
        unix: String = impl Into<String>,
        /// Relay what no route answers to `HOST:PORT`, `http://HOST`, `https://HOST` or `unix:PATH`; or relay any bytes to `tcp://HOST:PORT`.
        upstream: String = impl Into<String>,
        /// Answer what no route answers from this HAR file.
        replay: PathBuf = impl Into<PathBuf>,
        /// Also be the program's proxy, and speak TLS for any host.
        intercept: bool = bool,
        /// How long the device takes to start and stop media.
        lifecycle: Lifecycle = Lifecycle,
    }
    unwritten {
        /// Relay each request to the real host that it names, through the user's own proxy if one is set.
        passthrough: bool,
        /// Answer from a recording that is already in memory, in place of `replay`.
        recording: Arc<Recording>,
    }
    lists {
        /// Rules that make the simulator misbehave. The first that applies decides.
        fault: Fault,
        /// Things that happen unasked.
        emit: Emit,
        /// Plain HTTP answers.
        route: Route,
    }
}

impl Script {
    fn replays(&self) -> bool {
        self.replay.is_some() || self.recording.is_some()
    }

    /// Whether the simulated Core answers what no route does.
    pub fn plays_core(&self) -> bool {
        let has_other_source =
            self.upstream.is_some() || self.replays() || self.passthrough == Some(true);
        self.core != Some(false) && !has_other_source
    }

    /// The keys that it sets which matter only to the simulated Core.
    pub(crate) fn core_keys(&self) -> Vec<&'static str> {
        let is_set =
            |list: &Option<Vec<String>>| list.as_ref().is_some_and(|list| !list.is_empty());
        table::given(&[
            ("remote", self.remote == Some(true)),
            ("encryption", self.encryption == Some(true)),
            ("api-keys", is_set(&self.api_keys)),
            ("allowed-ips", is_set(&self.allowed_ips)),
            ("allowed-origins", is_set(&self.allowed_origins)),
            ("allow-run", is_set(&self.allow_run)),
            ("pin", self.pin.is_some()),
            (
                "library",
                self.library
                    .as_ref()
                    .is_some_and(|it| *it != Library::default()),
            ),
            ("profile", self.profile.is_some()),
            ("reader", self.reader == Some(true)),
            ("lifecycle", self.lifecycle.is_some()),
        ])
    }

    /// Whether the upstream gets the bytes of each connection, whatever their protocol.
    pub(crate) fn relays_bytes(&self) -> bool {
        (self.upstream.as_ref()).is_some_and(|upstream| upstream.starts_with("tcp://"))
    }

    /// The change that turns `old` into this script. It leaves out each unchanged key that would reset some state.
    pub(crate) fn change_from(&self, old: &Script) -> Script {
        fn changed<T: Clone + Default + PartialEq>(old: &Option<T>, new: &Option<T>) -> Option<T> {
            (old != new).then(|| new.clone().unwrap_or_default())
        }
        Script {
            encryption: changed(&old.encryption, &self.encryption),
            allowed_ips: changed(&old.allowed_ips, &self.allowed_ips),
            allow_run: changed(&old.allow_run, &self.allow_run),
            library: changed(&old.library, &self.library),
            seed: changed(&old.seed, &self.seed),
            reader: changed(&old.reader, &self.reader),
            pin: self.pin.clone().filter(|_| old.pin != self.pin),
            cleared: vec!["fault", "emit", "route"],
            ..self.clone()
        }
    }

    /// Names the first route that can never answer, because an earlier one takes all its requests.
    /// It is a mistake within one file, and no mistake where one script overrides another.
    pub fn hidden_route(&self) -> Option<String> {
        self.route.iter().enumerate().find_map(|(index, route)| {
            let earlier = self.route[..index].iter().position(|it| it.hides(route))?;
            Some(format!(
                "route {} ({}) can never answer, since route {} takes all its requests; move it up, or give that one `times`",
                index + 1,
                route.path,
                earlier + 1
            ))
        })
    }

    /// The files that the script reads: its recording and its bodies.
    pub fn files(&self) -> Vec<PathBuf> {
        self.clone().files_mut().map(std::mem::take).collect()
    }

    /// The same as `files`, to rewrite their paths.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let of_faults = self.fault.iter_mut().map(|fault| &mut fault.body_file);
        let of_routes = self.route.iter_mut().map(|route| &mut route.body_file);
        of_faults
            .chain(of_routes)
            .chain([&mut self.replay])
            .flatten()
    }

    /// Makes the script's relative paths start from `folder`, which holds the file that it came from.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.files_mut()
            .for_each(|path| *path = folder.join(&*path));
        self
    }
}
