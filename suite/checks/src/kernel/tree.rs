//! A seeded sequence of changes to a small tree of files and folders, against a model.

use fastrand::Rng;

use super::directory::rename;
use super::scratch::*;
use super::support::*;

/// The first half can be folders, and each has one name inside it.
const NAMES: [&str; 6] = ["a", "b", "c", "a/x", "b/x", "c/x"];
const TOP: usize = NAMES.len() / 2;
const CHANGES: usize = 40;

/// What each name is: 0, `S_IFREG` or `S_IFDIR`.
type Tree = [c_int; NAMES.len()];

#[derive(Clone, Copy, Debug)]
enum Change {
    Mkdir,
    Create,
    Rmdir,
    Unlink,
    Rename { to: usize },
}

use Change::*;

/// With `tries_the_impossible`, it also makes the changes that must fail.
pub fn follows_a_model(probe: &Probe, tries_the_impossible: bool) -> Outcome {
    let (scratch, status) = (Scratch::new(probe)?, probe.opaque());
    let mut paths = [scratch.root(); NAMES.len()];
    for (path, name) in paths.iter_mut().zip(NAMES) {
        *path = scratch.path(name)?;
    }
    // Files at the top are removed first, so that tidying up never follows a path through one.
    NAMES[..TOP].iter().try_for_each(|name| scratch.path(name).map(drop))?;
    let (mut tree, mut random, mut step) = (Tree::default(), Rng::with_seed(0x7EE), 0);
    while step < CHANGES {
        let [at, to] = [(); 2].map(|()| random.usize(..NAMES.len()));
        let change =
            [Mkdir, Mkdir, Create, Rmdir, Unlink, Rename { to }, Rename { to }][random.usize(..7)];
        let is_modelled = !matches!(change, Rename { .. })
            || (at != to && (to < TOP || (inside(&tree, at) == 0 && to != at + TOP)));
        let after = is_modelled.then(|| changed(tree, change, at)).flatten();
        if !is_modelled || (after.is_none() && !tries_the_impossible) {
            continue;
        }
        (tree, step) = (after.unwrap_or(tree), step + 1);
        // SAFETY: the paths are C strings in the scratch folder.
        let result = unsafe {
            match change {
                Mkdir => mkdir(paths[at], PRIVATE),
                Create => try_open(paths[at], ABI.O_WRONLY | ABI.O_CREAT | ABI.O_EXCL),
                Rmdir => rmdir(paths[at]),
                Unlink => unlink(paths[at]),
                Rename { to } => rename(paths[at], paths[to]),
            }
        };
        let what = format_args!("step {step}, {change:?} of {}", NAMES[at]);
        probe.equal(what, result, if after.is_some() { 0 } else { -1 })?;
        for at in (0..NAMES.len()).filter(|&at| can_exist(&tree, at)) {
            // SAFETY: it writes only `status`.
            let exists = unsafe { stat(paths[at], status) } == 0;
            let seen = if exists { status.get(ABI.st_mode) as c_int & ABI.S_IFMT } else { 0 };
            probe.equal(format_args!("after {what}, the type of {}", NAMES[at]), seen, tree[at])?;
        }
    }
    Ok(())
}

fn can_exist(tree: &Tree, at: usize) -> bool {
    at < TOP || tree[at - TOP] == ABI.S_IFDIR
}

fn inside(tree: &Tree, at: usize) -> c_int {
    if at < TOP { tree[at + TOP] } else { 0 }
}

/// The tree after a change, if that is possible.
fn changed(mut tree: Tree, change: Change, at: usize) -> Option<Tree> {
    let (old, content, is_free) =
        (tree[at], inside(&tree, at), tree[at] == 0 && can_exist(&tree, at));
    tree[at] = match change {
        Mkdir if is_free => ABI.S_IFDIR,
        Create if is_free => ABI.S_IFREG,
        Rmdir if old == ABI.S_IFDIR && content == 0 => 0,
        Unlink if old == ABI.S_IFREG => 0,
        Rename { to }
            if old != 0
                && can_exist(&tree, to)
                && [0, old].contains(&tree[to])
                && inside(&tree, to) == 0 =>
        {
            tree[to] = old;
            if content != 0 {
                tree.swap(at + TOP, to + TOP);
            }
            0
        }
        _ => return None,
    };
    Some(tree)
}
