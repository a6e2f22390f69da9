//! A command that is rerun cannot change the user's files or call the user's services.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use clivet::Report;
use clivet::reports::CaseStatus;

use crate::support::{Folder, Outcome, rendered};
use crate::{one_case, project};

/// Runs its arguments on a kernel that seems to have no Landlock, whose first system call is number 444.
const WITHOUT_LANDLOCK: &str = r#"
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, program, 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"#;
const HYGIENE: &str = "clivet run --json --suite hygiene --case plain --case 'colour/*'";

fn without_landlock(folder: &Folder, line: &str) -> Outcome {
    folder.write("hide.py", WITHOUT_LANDLOCK);
    folder.shell(&format!("python3 hide.py {line}"))
}

/// Whether the report admits that this kernel cannot guard `kind`.
fn admits(report: &Report, kind: &str) -> bool {
    let text = serde_json::to_string(report).unwrap();
    let gaps = text.split_once("could not guard: ").map(|(_, rest)| rest);
    let gaps = gaps
        .and_then(|rest| rest.split('"').next())
        .unwrap_or_default();
    gaps.contains(kind) || gaps.contains("writes")
}

#[test]
fn a_write_outside_the_scratch_folders_is_refused_until_it_is_allowed() {
    let folder = Folder::new();
    let log = folder.path("real/log");
    folder.write("p.sh", format!("echo run >>{} && echo {{}}", log.display()));
    for (flags, exit) in [("", 3), ("--allow-write real", 0), ("--no-guard", 0)] {
        folder.write("real/log", "");
        let outcome = folder.shell(&format!("{HYGIENE} {flags} -- sh p.sh"));
        let report = outcome.report();
        if !admits(&report, "writes") {
            outcome.exits(exit);
            assert_eq!(folder.read("real/log").is_empty(), exit == 3, "{flags}");
            assert_eq!(rendered(&report).contains("--allow-write"), exit == 3);
        }
    }
}

#[test]
fn scratch_folders_devices_and_the_programs_own_stdout_stay_writable() {
    let writes =
        "mkdir a ~/b && mktemp >a/f && mv a/f ~/b && echo >/dev/null && echo 1 >/dev/stdout";
    let steps = format!(
        "matrix.reader = ['prompt', 'file']\nstep = [{{ run = ['{writes}'], reader = '{{reader}}', exit = 0 }}]"
    );
    let folder = project("guard = true", &one_case(&steps), "");
    folder.clivet(["run"]).exits(0);
}

#[test]
fn only_the_simulator_and_the_allowed_ports_can_be_reached() {
    let folder = Folder::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(folder.path("service")).unwrap();
    tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .and(unix.set_nonblocking(true))
        .unwrap();
    let [tcp_port, udp_port] = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().port());
    let client = format!(
        "import contextlib, socket as s, sys
for family, kind, address in [
    (s.AF_INET, s.SOCK_STREAM, ('127.0.0.1', {tcp_port})),
    (s.AF_INET, s.SOCK_DGRAM, ('127.0.0.1', {udp_port})),
    (s.AF_UNIX, s.SOCK_STREAM, {:?}),
]:
    with contextlib.suppress(OSError), s.socket(family, kind) as peer:
        peer.connect(address)
        peer.send(b'x')
s.create_connection(('localhost', int(sys.argv[1])))",
        folder.path("service")
    );
    let step = "step = [{ run = ['{sim.port}'], exit = 0 }]";
    let suite = project("guard = true", &one_case(step), "");
    suite.write("client.py", client);
    let reached = |flags: &str| {
        let line = format!("clivet run --json {flags} -- python3 client.py");
        let report = suite.shell(&line).exits(0).report();
        let came = |error: Option<std::io::Error>| {
            error.is_none_or(|it| it.kind() != ErrorKind::WouldBlock)
        };
        let seen = [
            tcp.accept().err(),
            udp.recv(&mut [0]).err(),
            unix.accept().err(),
        ];
        (seen.map(came), report)
    };
    let (seen, report) = reached("");
    assert_eq!(
        seen,
        ["TCP", "UDP", "Unix"].map(|kind| admits(&report, kind))
    );
    let service = folder.path("service");
    let flags = format!(
        "--allow-port {tcp_port} --allow-port {udp_port} --allow-write {}",
        service.display()
    );
    assert_eq!(reached(&flags).0, [true; 3]);
}

#[test]
fn on_any_system_a_change_to_a_named_file_stops_the_run() {
    for word in [
        "data",
        "./sub/../data",
        "link",
        "hard",
        "--out=$PWD/data",
        "$PWD/sub",
    ] {
        let folder = Folder::new();
        let script = format!("echo run >>{}; echo {{}}", folder.path("data").display());
        folder.write("data", "").write("p.sh", script);
        folder
            .shell("mkdir sub; ln -s data link; ln data hard; ln data sub/inner")
            .exits(0);
        let outcome = without_landlock(&folder, &format!("{HYGIENE} -- sh p.sh {word}"));
        let report = outcome.exits(3).report();
        assert_eq!(folder.read("data"), "run\n", "{word}");
        assert!(
            rendered(&report).contains("the first run changed"),
            "{word}"
        );
    }
}

#[test]
fn without_landlock_a_harmless_command_passes_and_the_report_says_so() {
    let folder = Folder::new();
    folder.write("data.json", "{}");
    let outcome = without_landlock(&folder, &format!("{HYGIENE} -- cat data.json"));
    let report = outcome.exits(0).report();
    assert!(
        report
            .cases
            .iter()
            .all(|case| case.status == CaseStatus::Pass)
    );
    assert!(rendered(&report).contains("could not guard: writes"));
}

#[test]
fn backoff_and_pace_are_guarded_too() {
    for command in ["backoff --observe 1s", "pace --observe 1s"] {
        let folder = Folder::new();
        let script = r#"echo run >>"$1" && curl -qs --noproxy '*' "$2/health""#;
        folder.write("data.txt", "").write("p.sh", script);
        let line = format!("clivet {command} --json -- sh p.sh data.txt {{sim.url}}");
        let report = folder.shell(&line).exits(3).report();
        if !admits(&report, "writes") {
            assert_eq!(folder.read("data.txt"), "");
            assert!(rendered(&report).contains("--no-guard"), "{command}");
        }
        folder.write("data.txt", "");
        without_landlock(&folder, &line).exits(3);
        assert_eq!(folder.read("data.txt"), "run\n", "{command}");
    }
}

#[test]
fn a_link_back_into_the_workdir_leads_to_the_copy() {
    let script = "for link in absolute around new; do echo $link >>$link; done; cat data later";
    let step = format!(
        "step = [{{ run = ['{script}'], expect = [{{ select = '$.stdout', equals = \"absolute\\naround\\nnew\\n\" }}] }}]"
    );
    let folder = project("", &one_case(&step), "workdir = 'w'");
    let links = "ln -s w alias; ln -s $PWD/alias/data w/absolute; ln -s ../w/data w/around; ln -s $PWD/w/later w/new";
    folder.write("w/data", "").shell(links).exits(0);
    folder.clivet(["run"]).exits(0);
    assert!(folder.read("w/data").is_empty() && !folder.path("w/later").exists());
}

#[test]
fn a_folder_that_does_not_exist_cannot_be_allowed() {
    let line = format!("{HYGIENE} --allow-write nowhere -- true");
    assert!(
        Folder::new()
            .shell(&line)
            .exits(2)
            .stderr
            .contains("nowhere")
    );
}
