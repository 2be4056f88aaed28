//! Finding the kind and the place in a sanitizer's report.

use core::fmt::{self, Display};

/// Such as `heap-buffer-overflow cJSON.c:777`. A sanitizer's notes and warnings give `None`.
pub fn finding(text: &str) -> Option<impl Display> {
    let mut lines = text.lines();
    let (kind, place) = lines.find_map(headline)?;
    let place = place.or_else(|| lines.find_map(source_of_frame)).map(file_and_line);
    Some(fmt::from_fn(move |out| {
        out.write_str(kind)?;
        place.map_or(Ok(()), |place| write!(out, " {place}"))
    }))
}

fn headline(line: &str) -> Option<(&str, Option<&str>)> {
    if let Some((place, message)) = line.split_once(": runtime error: ") {
        return Some((message.split(": ").next()?, Some(place)));
    }
    let (_, rest) = line.split_once("ERROR: ").or_else(|| line.split_once("WARNING: "))?;
    let kind = match rest.split_once("Sanitizer: ")? {
        ("Leak", _) => "memory leak",
        (_, message) => {
            let ends = [" on ", " (", ": "].into_iter().filter_map(|end| message.find(end));
            message[..ends.min().unwrap_or(message.len())].trim_start_matches("attempting ")
        }
    };
    Some((kind, None))
}

/// The end of a line such as `#1 0x55d0 in parse /src/parse.c:12:5`, unless it is the sanitizer's own.
fn source_of_frame(line: &str) -> Option<&str> {
    let is_own = ["libsanitizer", "compiler-rt"].iter().any(|folder| line.contains(folder));
    let words = line.trim_start().strip_prefix('#').filter(|_| !is_own)?.split(' ');
    words.rev().find(|word| word.rsplit_once(':').is_some_and(|it| it.1.parse::<u32>().is_ok()))
}

/// Without the folder and the column.
fn file_and_line(place: &str) -> &str {
    let name = place.rsplit('/').next().unwrap_or(place);
    name.match_indices(':').nth(1).map_or(name, |(at, _)| &name[..at])
}

#[cfg(test)]
#[test]
fn each_sanitizers_report_gives_its_kind_and_place() {
    let frames =
        "\n  #0 0x1 in free ../libsanitizer/asan.cpp:52\n  #1 0x2 in f(int, int) /a/b.c:7:3";
    for (headline, wanted) in [
        ("==1==ERROR: AddressSanitizer: attempting double-free on 0x6", Some("double-free b.c:7")),
        ("==1==ERROR: LeakSanitizer: detected memory leaks", Some("memory leak b.c:7")),
        ("WARNING: ThreadSanitizer: data race (pid=1)", Some("data race b.c:7")),
        ("/a/c.c:3:9: runtime error: division by zero", Some("division by zero c.c:3")),
        ("==1==WARNING: ASan doesn't fully support makecontext", None),
    ] {
        let text = format!("{headline}{frames}");
        assert_eq!(finding(&text).map(|it| it.to_string()).as_deref(), wanted);
    }
}
