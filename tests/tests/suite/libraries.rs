//! The checks of the console's other libraries, on platforms that lack those libraries.

use faultpad_tests::eboot::App;

use crate::{section_of, verdicts};

const SECTIONS: &[&str] = &[
    "070-sysmodule",
    "071-rtc",
    "072-rtcmath",
    "073-rtctext",
    "074-random",
    "075-zlib",
    "076-pngdec",
    "077-pngenc",
    "078-net",
    "079-http",
    "080-fiber",
];

/// The loader models none of these libraries, so their checks are proved under an emulator.
pub fn is_of_a_library(id: &str) -> bool {
    SECTIONS.contains(&section_of(id))
}

/// The profiles leave a missing import null, or bind it to a stub that returns 0.
#[test]
fn a_library_that_the_platform_lacks_is_skipped() {
    for profile in ["console", "dlsym-only", "shadps4-main", "no-signals"] {
        let run = App::suite().run(profile, SECTIONS);
        run.assert_complete();
        let verdicts = verdicts(&run.text);
        for verdict in &verdicts {
            assert_eq!(verdict.status, "skip", "{profile}: {verdict:?}");
        }
        for section in SECTIONS {
            let first = verdicts.iter().find(|it| section_of(it.id) == *section).unwrap();
            let names_the_cause = first.detail.starts_with("the platform lacks libSce")
                || first.detail == "sceSysmoduleIsLoaded is not callable";
            assert!(names_the_cause, "{profile}: {first:?}");
        }
    }
}
