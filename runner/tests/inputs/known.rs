use crate::acme::*;

#[test]
fn an_entry_covers_only_what_was_seen() {
    for (seen, later) in [("exit 4", "exit 5"), ("kill -ABRT $$", "kill -SEGV $$")] {
        let folder = project(seen);
        folder.shell("clivet run --write-known").exits(0);
        folder.shell("clivet run").exits(0);
        folder.write("acme.sh", later).shell("clivet run").exits(1);
        folder.shell("clivet run --write-known").exits(0);
    }
}

#[test]
fn a_known_mismatch_with_a_schema_hides_no_other() {
    let folder = project("echo '[1,2,3,4,5,6,7]'");
    let case = "[[case]]\nid = 'a'\nclause = 'A-1'\n[[case.step]]\n\
        expect = [{ on = 'stdout', framing = 'document', schema.items = { type = 'string', maxLength = 1 } }]";
    folder
        .write("acme/cases/all.toml", case)
        .shell("clivet run --write-known")
        .exits(0);
    folder
        .write("acme.sh", "echo '[8,9]'")
        .shell("clivet run")
        .exits(0);
    folder
        .write("acme.sh", r#"echo '[1,2,3,4,5,6,"long"]'"#)
        .shell("clivet run")
        .exits(1);
}

#[test]
fn edits_made_during_the_run_are_kept() {
    let folder = project("");
    let target = folder.path("clivet.toml");
    let stale = "[[known]]\ncase = 'gone'\nreason = 'stale'\n";
    let mine = "[[known]]\ncase = 'echo/d'\nreason = 'mine' # why\n";
    folder
        .write("clivet.toml", [UNBOUND, BIND, stale].concat())
        .write(
            "edited",
            ["timeout = '99s'\n", UNBOUND, BIND, mine, stale].concat(),
        )
        .write(
            "acme.sh",
            format!(
                "[ $1 = a ] && cp {:?} {target:?}; {BROKEN}",
                folder.path("edited")
            ),
        );
    folder.shell("clivet run --write-known").exits(0);
    let text = folder.read("clivet.toml");
    assert!(
        text.contains(mine) && text.contains("99s") && text.contains("echo/b"),
        "{text}"
    );
    assert!(!text.contains("stale"), "{text}");

    folder
        .write("clivet.toml", [UNBOUND, BIND].concat())
        .write("edited", "half = ");
    let said = folder.shell("clivet run --write-known").exits(3).stderr;
    assert!(said.contains("case = \"echo/b\""), "{said}");
    assert_eq!(folder.read("clivet.toml"), "half = ");
}

#[test]
fn shards_that_write_at_once_lose_no_entry() {
    let folder = project("exit 4");
    folder.shell("for n in 1 2 3; do clivet run --shard $n/3 --write-known & done; wait");
    folder.shell("clivet run").exits(0);
}
