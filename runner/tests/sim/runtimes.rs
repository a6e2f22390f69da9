//! Each common runtime follows the simulator's variables, with no option of its own.

use crate::{Sim, support::Folder};

/// `line` must print what it gets from `https://api.test/`.
fn fetches(files: &[(&str, &str)], line: &str) {
    let folder = Folder::new();
    folder.write(
        "api.toml",
        "intercept = true\nroute = [{ host = 'api.test', path = '/', body = 'hello' }]",
    );
    for (name, text) in files {
        folder.write(name, text);
    }
    let sim = Sim::start(&folder, &["--script", "api.toml"]);
    assert_eq!(sim.through(&folder, line).trim(), "hello");
}

#[test]
fn python_with_the_strict_checks_of_3_13() {
    let code = "import ssl, urllib.request as r; c = ssl.create_default_context(); \
        c.verify_flags |= ssl.VERIFY_X509_STRICT; print(r.urlopen('https://api.test/', context=c).read().decode())";
    fetches(&[], &format!("python3 -c \"{code}\""));
}

#[test]
fn python_with_any_one_curve() {
    for curve in ["prime256v1", "secp384r1"] {
        let code = format!(
            "import ssl, urllib.request as r; c = ssl.create_default_context(); \
            c.set_ecdh_curve('{curve}'); print(r.urlopen('https://api.test/', context=c).read().decode())"
        );
        fetches(&[], &format!("python3 -c \"{code}\""));
    }
}

#[test]
#[ignore = "needs git"]
fn git() {
    let folder = Folder::new();
    let refs = format!("{}\\trefs/heads/main\\n", "1".repeat(40));
    folder.write("api.toml", format!("intercept = true\ncore = false\nroute = [{{ path = '/r/info/refs', body = \"{refs}\" }}]"));
    let sim = Sim::start(&folder, &["--script", "api.toml"]);
    assert!(
        sim.through(&folder, "git ls-remote https://git.test/r")
            .contains("refs/heads/main")
    );
}

#[test]
#[ignore = "needs wget"]
fn wget() {
    fetches(&[], "wget -q -O - https://api.test/");
}

#[test]
#[ignore = "needs PHP with its curl extension"]
fn php() {
    fetches(
        &[],
        r#"php -r 'curl_exec(curl_init("https://api.test/"));'"#,
    );
}

#[test]
#[ignore = "needs Perl's LWP"]
fn perl() {
    let code = r#"print LWP::UserAgent->new->get("https://api.test/")->content"#;
    fetches(&[], &format!("/usr/bin/perl -MLWP::UserAgent -e '{code}'"));
}

#[test]
#[ignore = "needs a JDK"]
fn java() {
    let source = r#"class Get {
        public static void main(String[] args) throws Exception {
            var request = java.net.http.HttpRequest.newBuilder(java.net.URI.create("https://api.test/")).build();
            var handler = java.net.http.HttpResponse.BodyHandlers.ofString();
            System.out.println(java.net.http.HttpClient.newHttpClient().send(request, handler).body());
        }
    }"#;
    fetches(&[("Get.java", source)], "java Get.java");
}
