use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::*;
use crate::process::scratch::{Scratch, Workdir};

/// A HOME with a project in it.
struct User {
    _folder: TempDir,
    home: PathBuf,
}

impl User {
    fn with(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap();
        fs::create_dir_all(home.join("repo/app")).unwrap();
        for file in files {
            let file = home.join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "real").unwrap();
        }
        Self {
            _folder: folder,
            home,
        }
    }

    fn scratch(&self, command: &[&str]) -> Scratch {
        let command: Vec<OsString> = command.iter().map(Into::into).collect();
        let start = self.home.join("repo/app");
        let listing = Mirror::of(&start, Some(&self.home), &[], &command);
        Scratch::new(Some(&Workdir::new(start, listing)), false).unwrap()
    }
}

/// Whether writing there would stay in the scratch folder.
fn is_private(scratch: &Scratch, path: PathBuf) -> bool {
    path.canonicalize().unwrap().starts_with(&scratch.root)
}

#[test]
fn settings_are_copies_and_caches_are_empty() {
    let settings = [".npmrc", ".config/gh/hosts.yml", ".aws/sso/cache/login"];
    let caches = [".cache/gh/a", ".npm/_cacache/a", "repo/app/.ruff_cache/a"];
    let others = ["repo/.git/HEAD", "repo/app/src/cache/a.js", "notes/a"];
    let user = User::with(settings.iter().chain(&caches).chain(&others));
    let scratch = user.scratch(&["gh"]);
    for name in settings {
        assert!(is_private(&scratch, scratch.home.join(name)), "{name}");
    }
    for name in caches {
        assert!(!scratch.home.join(name).exists(), "{name}");
    }
    for name in settings.iter().chain(&others) {
        assert_eq!(fs::read(scratch.home.join(name)).unwrap(), b"real");
    }
    assert!(scratch.dir.join("../.git/HEAD").exists());
}

#[test]
fn a_large_home_costs_little_and_the_programs_own_folders_come_first() {
    let many = (0..1500).map(|n| format!(".config/a{}/b{}/{n}", n % 50, n % 7));
    let own = [".config/zed/a/b/state", "repo/app/a/b/c/out.json"].map(String::from);
    let user = User::with(many.chain(own.clone()));
    let scratch = user.scratch(&["/usr/bin/zed", "--out=a/b/c/out.json"]);
    assert!(scratch.listing().entries.len() < 600);
    assert!(!is_private(&scratch, scratch.home.join(".config/a9/b2/9")));
    for name in own {
        assert!(is_private(&scratch, scratch.home.join(&name)), "{name}");
    }
}

#[test]
fn a_link_between_mirrored_files_stays_inside() {
    let user = User::with(["repo/app/data"]);
    let app = user.home.join("repo/app");
    symlink(app.join("data"), app.join("link")).unwrap();
    let scratch = user.scratch(&["tool"]);
    assert!(is_private(&scratch, scratch.dir.join("link")));
}

#[test]
fn changes_are_listed_and_the_originals_stay() {
    let user = User::with(["same", "edited", "gone"].map(|name| format!("repo/app/{name}")));
    let scratch = user.scratch(&["tool"]);
    fs::create_dir(scratch.dir.join("__pycache__")).unwrap();
    for (name, text) in [
        ("same", "real"),
        ("edited", "a"),
        ("new", "b"),
        ("__pycache__/a", "c"),
    ] {
        fs::write(scratch.dir.join(name), text).unwrap();
    }
    fs::remove_file(scratch.dir.join("gone")).unwrap();
    let expected = [("edited", Some("a")), ("gone", None), ("new", Some("b"))];
    let expected = expected.map(|(name, text)| (name.into(), text.map(Into::into)));
    assert_eq!(scratch.changes().unwrap(), expected.into());
    drop(scratch);
    for name in ["edited", "gone"] {
        assert_eq!(
            fs::read(user.home.join("repo/app").join(name)).unwrap(),
            b"real"
        );
    }
}
