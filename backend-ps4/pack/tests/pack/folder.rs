//! Writing the application folder.

use std::fs;

use faultpad_pack::Error;

use crate::{pack, sample};

#[test]
fn only_the_two_files_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("faultpad.args"), "--self-test").unwrap();
    fs::write(path("eboot.bin"), "earlier").unwrap();
    let application = pack(&sample()).unwrap();
    application.write(folder.path()).unwrap();

    assert_eq!(fs::read(path("eboot.bin")).unwrap(), application.eboot);
    assert_eq!(fs::read(path("sce_sys/param.sfo")).unwrap(), application.param_sfo);
    assert_eq!(fs::read(path("faultpad.args")).unwrap(), b"--self-test");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    let permissions = |name| fs::metadata(path(name)).unwrap().permissions();
    assert_eq!(permissions("eboot.bin"), permissions("faultpad.args"));
}

#[test]
fn when_one_file_cannot_be_written_the_other_stays_as_it_was() {
    let files = ["eboot.bin", "sce_sys/param.sfo"];
    for [blocked, kept] in [files, [files[1], files[0]]] {
        let folder = tempfile::tempdir().unwrap();
        let [blocked, kept, system] =
            [blocked, kept, "sce_sys"].map(|name| folder.path().join(name));
        fs::create_dir(&system).unwrap();
        fs::create_dir(&blocked).unwrap();
        fs::write(&kept, "earlier").unwrap();

        let outcome = pack(&sample()).unwrap().write(folder.path());
        assert!(matches!(outcome, Err(Error::Write { path, .. }) if path == blocked));
        assert_eq!(fs::read(kept).unwrap(), b"earlier");
        let counts = [folder.path(), &system].map(|path| fs::read_dir(path).unwrap().count());
        assert_eq!(counts, [2, 1], "no temporary file is left");
    }
}
