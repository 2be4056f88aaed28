//! The `.gp4` project file, which tells a packaging tool what goes into a package.
//!
//! Its elements are those that LibOrbisPkg reads (`GP4/Gp4Project.cs`), with the values that
//! OpenOrbis's samples give them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

type Xml = Writer<Vec<u8>>;

/// A fixed date keeps the output the same from one build to the next.
const TIMESTAMP: &str = "2020-01-01 00:00:00";
/// The format requires 32 characters, and homebrew uses zeros.
const PASSCODE: &str = "00000000000000000000000000000000";

/// The folders within a folder, by name.
#[derive(Default)]
struct Folders<'a>(BTreeMap<&'a str, Folders<'a>>);

/// `files` are paths from the project's own folder, with `/` between their parts.
pub fn encode(content_id: &str, files: &BTreeSet<String>) -> Vec<u8> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    project(&mut xml, content_id, files).expect("writing to memory cannot fail");
    xml.into_inner()
}

fn project(xml: &mut Xml, content_id: &str, files: &BTreeSet<String>) -> io::Result<()> {
    let mut root = Folders::default();
    for (folder, _) in files.iter().filter_map(|file| file.rsplit_once('/')) {
        folder.split('/').fold(&mut root, |parent, name| parent.0.entry(name).or_default());
    }
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("utf-8"), None)))?;
    parent(xml, "psproject", &[("fmt", "gp4"), ("version", "1000")], |xml| {
        parent(xml, "volume", &[], |xml| volume(xml, content_id))?;
        parent(xml, "files", &[("img_no", "0")], |xml| {
            (files.iter()).try_for_each(|file| {
                leaf(xml, "file", &[("targ_path", file), ("orig_path", file)], "")
            })
        })?;
        parent(xml, "rootdir", &[], |xml| folders(xml, &root))
    })
}

fn volume(xml: &mut Xml, content_id: &str) -> io::Result<()> {
    leaf(xml, "volume_type", &[], "pkg_ps4_app")?;
    leaf(xml, "volume_id", &[], "PS4VOLUME")?;
    leaf(xml, "volume_ts", &[], TIMESTAMP)?;
    let package = [
        ("content_id", content_id),
        ("passcode", PASSCODE),
        ("storage_type", "digital50"),
        ("app_type", "full"),
    ];
    leaf(xml, "package", &package, "")?;
    // The whole application is one chunk, which is installed before it starts.
    parent(xml, "chunk_info", &[("chunk_count", "1"), ("scenario_count", "1")], |xml| {
        let chunk = [("id", "0"), ("layer_no", "0"), ("label", "Chunk #0")];
        parent(xml, "chunks", &[], |xml| leaf(xml, "chunk", &chunk, ""))?;
        let scenario =
            [("id", "0"), ("type", "sp"), ("initial_chunk_count", "1"), ("label", "Scenario #0")];
        parent(xml, "scenarios", &[("default_id", "0")], |xml| {
            leaf(xml, "scenario", &scenario, "0")
        })
    })
}

fn folders(xml: &mut Xml, within: &Folders) -> io::Result<()> {
    within.0.iter().try_for_each(|(name, children)| {
        parent(xml, "dir", &[("targ_name", name)], |xml| folders(xml, children))
    })
}

fn parent(
    xml: &mut Xml,
    name: &str,
    attributes: &[(&str, &str)],
    children: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let element = xml.create_element(name).with_attributes(attributes.iter().copied());
    element.write_inner_content(children).map(drop)
}

fn leaf(xml: &mut Xml, name: &str, attributes: &[(&str, &str)], text: &str) -> io::Result<()> {
    let element = xml.create_element(name).with_attributes(attributes.iter().copied());
    match text {
        "" => element.write_empty().map(drop),
        _ => element.write_text_content(BytesText::new(text)).map(drop),
    }
}
