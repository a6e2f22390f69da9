//! The script: what a device is, and how it misbehaves.

mod fault;
mod parts;
mod span;
mod table;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::table::Checked;
pub use self::{
    fault::{Action, Fault, On, RpcError},
    parts::{Emit, Hangup, Library, Lifecycle, Media, Profile, Role, Route},
    span::{Launch, Skew, Span},
};

/// Declares `Script` together with its written form, in which an absent list differs from an empty one.
macro_rules! script {
    (
        keys { $($(#[doc = $doc:literal])* $key:ident: $stored:ty = $given:ty,)* }
        lists { $($(#[doc = $list_doc:literal])* $list:ident: $item:ty,)* }
    ) => {
        /// What a device is, and how it misbehaves. Every key is optional.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(from = "Written", into = "Written")]
        pub struct Script {
            $($(#[doc = $doc])* pub $key: Option<$stored>,)*
            $($(#[doc = $list_doc])* pub $list: Vec<$item>,)*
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

            /// Takes over the keys that `change` gives, and leaves the others.
            pub fn merge(&mut self, change: Script) {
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
        /// Attach a reader that can write tags.
        reader: bool = bool,
        /// Also listen on a Unix socket at this path.
        unix: String = impl Into<String>,
        /// Forward the HTTP requests that no route answers to `HOST:PORT` or `unix:PATH`.
        upstream: String = impl Into<String>,
        /// How long the device takes to start and stop media.
        lifecycle: Lifecycle = Lifecycle,
    }
    lists {
        /// Rules that make the device misbehave. The first that applies decides.
        fault: Fault,
        /// Things that happen unasked.
        emit: Emit,
        /// Plain HTTP answers.
        route: Route,
    }
}
