//! A small suite, and a program for it whose faults the tests choose.

use crate::support::Folder;

const CONTRACT: &str = r#"
format = 1
name = "acme"
revision = 1
clause.A-1 = { level = "must", text = "A success is one JSON document on stdout." }
clause.A-2 = { level = "must", text = "The argument comes back unchanged." }
clause.A-3 = { level = "must", text = "Asking for the version succeeds." }
clause.A-4 = { level = "must", binds = "releases", text = "No release breaks a caller." }
binding.version = { about = "Prints the version", example = ["--version"] }
mode.json.success = [{ clause = "A-1", on = "stdout", framing = "document" }]
"#;

const CASES: &str = r#"
[[case]]
id = "echo"
clause = "A-2"
matrix.word = ["a", "b", "c", "d", "e"]
step = [{ run = ["{word}"], mode = "json", exit = "success", expect = [{ select = "$.stdout.said", equals = "{word}" }] }]

[[case]]
id = "version"
clause = "A-3"
step = [{ run = ["{version}"], mode = "json", exit = "success" }]
"#;

/// Binds nothing, so that a run is partial.
pub const UNBOUND: &str = "suite = 'acme'\ncommand = ['sh', 'acme.sh']\nartifacts = ['acme.sh']\n";
pub const BIND: &str = "[bind]\nversion = ['--version']\n";

pub const CONFORMING: &str = r#"printf '{"said":"%s"}\n' "$1""#;
/// Fails `echo/b` and `echo/d`.
pub const BROKEN: &str = r#"printf '{"said":"%s"}\n' "$(echo "$1" | tr bd xx)""#;
pub const HOSTILE: &str = r#"
say() {
    printf '\000\033[31m]]><script>document.title="ran"</script>\377\357\277\277\n'
    printf '::error::forged\n ::stop-commands::x\n##[error]forged\n| forged | row |\n```\n'
    printf '"></pre><img src=x onerror="document.title=`ran`">\n'
}
say; say >&2
"#;

/// A folder with the suite, a full target, and `script` as the program.
pub fn project(script: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("acme/contract.toml", CONTRACT)
        .write("acme/cases/all.toml", CASES)
        .write("clivet.toml", [UNBOUND, BIND].concat())
        .write("acme.sh", script);
    folder
}
