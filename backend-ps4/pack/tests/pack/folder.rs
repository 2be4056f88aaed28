//! Writing the application folder.

use std::fs;
use std::path::Path;

use faultpad_pack::{Application, Error, Options};

use crate::{pack, sample};

const PACKAGED: [&str; 5] = [
    "eboot.bin",
    "sce_module/libSceFios2.prx",
    "sce_module/libc.prx",
    "sce_sys/icon0.png",
    "sce_sys/param.sfo",
];

fn write(folder: &Path, name: &str, contents: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), contents).unwrap();
}

/// The path of every file in the folder, in order.
fn files(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| file.path().strip_prefix(folder).unwrap().display().to_string()).collect()
}

/// An attribute of each element of this name in the project file.
fn in_project(folder: &Path, element: &str, attribute: &str) -> Vec<String> {
    let text = fs::read_to_string(folder.join("faultpad.gp4")).unwrap();
    let project = roxmltree::Document::parse(&text).unwrap();
    let elements = project.descendants().filter(|node| node.has_tag_name(element));
    elements.map(|node| node.attribute(attribute).unwrap().to_owned()).collect()
}

#[test]
fn the_project_lists_every_file_but_itself_and_the_elf() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let application = pack(&sample()).unwrap();
    application.write(folder).unwrap();

    let [eboot, rest @ ..] = PACKAGED;
    assert_eq!(files(folder), [&[eboot, "eboot.bin.elf", "faultpad.gp4"], &rest[..]].concat());
    assert_eq!(in_project(folder, "file", "targ_path"), PACKAGED);
    assert_eq!(in_project(folder, "file", "orig_path"), PACKAGED);
    assert_eq!(in_project(folder, "dir", "targ_name"), ["sce_module", "sce_sys"]);
    let content_id = in_project(folder, "package", "content_id");
    assert_eq!(content_id, ["IV0000-FPAD00001_00-FAULTPAD00000000"]);

    let read = |name| fs::read(folder.join(name)).unwrap();
    assert_eq!(read("eboot.bin"), application.eboot);
    assert_eq!(read("eboot.bin.elf"), sample());
    assert_eq!(read("sce_sys/param.sfo"), application.param_sfo);
    // The PNG header: 512 by 512, 8 bits for each of red, green and blue, and not interlaced.
    assert_eq!(read("sce_sys/icon0.png")[12..29], *b"IHDR\0\0\x02\0\0\0\x02\0\x08\x02\0\0\0");
}

#[test]
fn a_users_files_are_kept_and_those_of_the_application_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let listed = ["assets/a/<b> & \"c\".txt", "faultpad.args", PACKAGED[2], PACKAGED[3]];
    let unlisted = ["assets/.hidden", "main.c", "pkg.gp4"];
    for name in listed.iter().chain(&unlisted) {
        write(folder, name, "mine");
    }
    pack(&sample()).unwrap().write(folder).unwrap();

    for name in listed.iter().chain(&unlisted) {
        assert_eq!(fs::read(folder.join(name)).unwrap(), b"mine", "{name}");
    }
    let mut expected = [&listed[..2], &PACKAGED].concat();
    expected.sort_unstable();
    assert_eq!(in_project(folder, "file", "targ_path"), expected);
    assert_eq!(in_project(folder, "dir", "targ_name"), ["assets", "a", "sce_module", "sce_sys"]);
    let permissions = |name| fs::metadata(folder.join(name)).unwrap().permissions();
    assert_eq!(permissions("eboot.bin"), permissions("faultpad.args"));
}

#[test]
fn our_own_modules_follow_the_sdk_version() {
    let folder = tempfile::tempdir().unwrap();
    for sdk_version in [0x0100_0051, 0x0550_0000] {
        let options = Options { sdk_version, ..Options::default() };
        let application = Application::pack(&sample(), &options).unwrap();
        application.write(folder.path()).unwrap();
        for (path, module) in application.modules {
            assert!(fs::read(folder.path().join(path)).unwrap() == module);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_name_that_the_project_cannot_hold_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "assets/two\nlines", "");
    let message = pack(&sample()).unwrap().write(folder.path()).unwrap_err().to_string();
    assert!(message.contains(r"two\nlines"), "{message}");
}

#[test]
fn when_one_file_cannot_be_written_nothing_changes() {
    for blocked in PACKAGED.into_iter().chain(["eboot.bin.elf", "faultpad.gp4"]) {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let kept = if blocked == "eboot.bin" { "sce_sys/param.sfo" } else { "eboot.bin" };
        fs::create_dir_all(folder.join(blocked)).unwrap();
        write(folder, kept, "earlier");

        let outcome = pack(&sample()).unwrap().write(folder);
        assert!(matches!(outcome, Err(Error::Write { path, .. }) if path == folder.join(blocked)));
        assert_eq!(fs::read(folder.join(kept)).unwrap(), b"earlier");
        assert_eq!(files(folder), [kept]);
    }
}
