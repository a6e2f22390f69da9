//! What makes a program use the simulator as its proxy, and trust its certificates.

use std::{
    env, fs, io,
    net::SocketAddr,
    path::{self, PathBuf},
    sync::{Arc, Mutex, Weak},
};

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry};
use tempfile::TempDir;

use super::authority::Authority;
use crate::sync::lock;

/// The store holds nothing secret. Java only needs some password to read it.
const STORE_PASSWORD: &str = "changeit";

const PROXY_VARIABLES: [&str; 9] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "grpc_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
];
const EXCEPTION_VARIABLES: [&str; 4] = [
    "NO_PROXY",
    "no_proxy",
    "no_grpc_proxy",
    "npm_config_noproxy",
];
const CA_VARIABLES: [&str; 14] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "REQUESTS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "PIP_CERT",
    "MAMBA_SSL_VERIFY",
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "PERL_LWP_SSL_CA_FILE",
];
const SWITCHES: [&str; 2] = ["NODE_USE_ENV_PROXY", "PERL_LWP_ENV_PROXY"];

// These runtimes take a CA only from a file in a format of their own.
const JAVA_STORE: &str = "ca.p12";
const WGET_SETTINGS: &str = "wgetrc";
const PHP_SETTINGS: &str = "clivet.ini";

/// The authority's certificate on disk. The files go when their last user does.
pub(crate) struct TrustFiles {
    pub pem: PathBuf,
    has_runtime_files: Mutex<bool>,
    _folder: TempDir,
}

impl TrustFiles {
    pub fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<TrustFiles>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        let files = shared.upgrade().map_or_else(Self::write, Ok)?;
        *shared = Arc::downgrade(&files);
        Ok(files)
    }

    fn write() -> io::Result<Arc<Self>> {
        let certificate = &Authority::get()?.certificate;
        let folder = TempDir::with_prefix("clivet-ca-")?;
        let pem = path::absolute(folder.path())?.join("ca.pem");
        fs::write(&pem, certificate.pem())?;
        Ok(Arc::new(Self {
            pem,
            has_runtime_files: Mutex::default(),
            _folder: folder,
        }))
    }

    /// Writes the other files that `environment` names. A simulator that is no proxy starts sooner without them.
    pub fn add_runtime_files(&self) -> io::Result<()> {
        let mut are_written = lock(&self.has_runtime_files);
        if !*are_written {
            let store = pkcs12(Authority::get()?.certificate.der()).map_err(io::Error::other)?;
            let pem = self.pem.display();
            for (name, content) in [
                (JAVA_STORE, store),
                (WGET_SETTINGS, format!("ca_certificate = {pem}\n").into()),
                (PHP_SETTINGS, format!("curl.cainfo = '{pem}'\n").into()),
            ] {
                fs::write(self.pem.with_file_name(name), content)?;
            }
            *are_written = true;
        }
        Ok(())
    }

    fn beside_pem(&self, name: &str) -> String {
        self.pem.with_file_name(name).display().to_string()
    }

    /// The variables for a proxy at `proxy`. An empty value clears a list of exceptions.
    pub fn environment(&self, proxy: SocketAddr) -> Vec<(String, String)> {
        let (url, pem) = (format!("http://{proxy}"), self.pem.display().to_string());
        let (java, wget) = (self.java_options(proxy), self.beside_pem(WGET_SETTINGS));
        // An empty item in this list stands for PHP's usual folder.
        let php = env::var("PHP_INI_SCAN_DIR").unwrap_or_default() + ":" + &self.beside_pem("");
        let groups = [
            (&PROXY_VARIABLES[..], &*url),
            (&EXCEPTION_VARIABLES, ""),
            (&CA_VARIABLES, &pem),
            (&SWITCHES, "1"),
            (&["JAVA_TOOL_OPTIONS"], &java),
            (&["SYSTEM_WGETRC"], &wget),
            (&["PHP_INI_SCAN_DIR"], &php),
        ];
        let pairs = groups.into_iter().flat_map(|(names, value)| {
            (names.iter()).map(move |&name| (name.to_owned(), value.to_owned()))
        });
        pairs.collect()
    }

    fn java_options(&self, proxy: SocketAddr) -> String {
        let (host, port, store) = (proxy.ip(), proxy.port(), self.beside_pem(JAVA_STORE));
        let ours = format!(
            "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttp.nonProxyHosts= \
             -Dhttps.proxyHost={host} -Dhttps.proxyPort={port} -Djavax.net.ssl.trustStoreType=PKCS12 \
             -Djavax.net.ssl.trustStorePassword={STORE_PASSWORD} -Djavax.net.ssl.trustStore=\"{store}\""
        );
        match env::var("JAVA_TOOL_OPTIONS") {
            Ok(users) => format!("{users} {ours}"),
            Err(_) => ours,
        }
    }
}

fn pkcs12(certificate: &[u8]) -> Result<Vec<u8>, p12_keystore::error::Error> {
    let mut store = KeyStore::new();
    let entry = KeyStoreEntry::Certificate(Certificate::from_der(certificate)?);
    store.add_entry("clivet", entry);
    let writer = store.writer(STORE_PASSWORD);
    writer.encryption_iterations(1).mac_iterations(2).write()
}

/// Whether a runtime printed this line on stderr only because of [`Simulator::environment`](crate::Simulator::environment).
pub fn is_runtime_notice(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    line.starts_with("Picked up JAVA_TOOL_OPTIONS: ")
        || (line.starts_with("(node:") && line.contains(") [UNDICI-EHPA] Warning: "))
        || line.starts_with("(Use `node --trace-warnings ...`")
}
