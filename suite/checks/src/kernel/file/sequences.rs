//! Seeded sequences of operations on files, against a model.
//!
//! Each check adds a few operations to those of the one before. A platform with a bug in one of them
//! so still has the others checked.

use core::fmt::Display;

use fastrand::Rng;

use super::*;
use crate::kernel::descriptor::dup;
use crate::kernel::directory::rename;

const STEPS: usize = 150;
const LONGEST_TRANSFER: usize = 48;
const LARGEST_OFFSET: usize = 200;
/// Writes that would make a file longer than this are left out.
const CAPACITY: usize = 512;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Read,
    Write,
    Seek,
    Pread,
    Pwrite,
    Ftruncate,
    Fstat,
    Open,
    Unlink,
    Rename,
    Dup,
}

use Operation::*;

const OPERATIONS: [Operation; 11] =
    [Read, Write, Seek, Pread, Pwrite, Ftruncate, Fstat, Open, Unlink, Rename, Dup];

// SAFETY: the body owns nothing, passes buffers with their lengths, and stays in a scratch folder.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::with_data("reads-writes-and-seeks-match-a-model", &read, Spec, &Seek, run),
        Check::with_data("transfers-at-offsets-match-a-model", &pwrite, Spec, &Pwrite, run),
        Check::with_data("size-changes-match-a-model", &ftruncate, Spec, &Fstat, run),
        Check::with_data("several-descriptors-match-a-model", &open, Spec, &Open, run),
        Check::with_data("renamed-and-removed-files-match-a-model", &rename, Spec, &Rename, run),
        Check::with_data("copied-descriptors-match-a-model", &dup, Spec, &Dup, run)
            .listed_on(&HOST),
    ]
};

#[derive(Clone, Copy)]
struct Contents {
    /// Zero from `length` on.
    bytes: [u8; CAPACITY],
    length: usize,
}

/// What an `open` makes, and `dup` shares.
#[derive(Clone, Copy)]
struct Description {
    file: usize,
    offset: usize,
    flags: c_int,
}

struct Model<'a> {
    probe: &'a Probe,
    random: Rng,
    paths: [Path; 2],
    /// The file that each path names.
    names: [Option<usize>; 2],
    files: heapless::Vec<Contents, { STEPS / 4 }>,
    descriptions: heapless::Vec<Description, { STEPS + 1 }>,
    /// Each open descriptor, with the index of its description.
    descriptors: [Option<(Descriptor<'a>, usize)>; 3],
}

/// Runs a sequence of the operations up to `last`.
fn run(probe: &Probe, last: &Operation) -> Outcome {
    let scratch = Scratch::new(probe)?;
    let mut model = Model {
        probe,
        random: Rng::with_seed(0xF11E),
        paths: [scratch.path("a")?, scratch.path("b")?],
        names: [None; _],
        files: heapless::Vec::new(),
        descriptions: heapless::Vec::new(),
        descriptors: [None; _],
    };
    model.open(0, 0, ABI.O_RDWR | ABI.O_CREAT, &"the first open")?;
    for step in 1..=STEPS {
        let operation = OPERATIONS[model.random.usize(..=*last as usize)];
        model.apply(operation, &format_args!("step {step}, {operation:?}"))?;
    }
    Ok(())
}

impl<'a> Model<'a> {
    fn apply(&mut self, operation: Operation, what: &dyn Display) -> Outcome {
        let (slot, name) = (self.random.usize(..3), self.random.usize(..2));
        let any_open = (0..3).find_map(|next| self.descriptors[(slot + next) % 3]);
        match (operation, any_open) {
            (Open, _) | (_, None) => {
                let access = [ABI.O_RDONLY, ABI.O_WRONLY, ABI.O_RDWR][self.random.usize(..3)];
                let truncates = if access == ABI.O_RDONLY { 0 } else { ABI.O_TRUNC };
                let extra = [0, ABI.O_CREAT, ABI.O_CREAT | ABI.O_APPEND, ABI.O_CREAT | truncates];
                let flags = access | extra[self.random.usize(..4)];
                self.open(slot, name, flags, what)
            }
            (Unlink | Rename, _) => {
                let (moved, [path, other]) = (self.names[name].take(), [name, 1 - name]);
                // SAFETY: both paths are C strings.
                let result = or_errno(unsafe {
                    match operation {
                        Unlink => unlink(self.paths[path]),
                        _ => rename(self.paths[path], self.paths[other]),
                    }
                });
                if let (Rename, Some(_)) = (operation, moved) {
                    self.names[other] = moved;
                }
                self.probe.status(what, result, if moved.is_some() { 0 } else { ABI.ENOENT })
            }
            (Dup, Some((file, description))) => {
                // SAFETY: it takes only a number.
                let copy = if_permitted(self.probe, "dup", || unsafe { dup(file.number) })?;
                let copy = Descriptor::from_call(self.probe, "dup", || copy)?;
                self.replace(slot, (copy, description))
            }
            (_, Some((file, description))) => self.use_file(operation, file, description, what),
        }
    }

    fn replace(&mut self, slot: usize, new: (Descriptor<'a>, usize)) -> Outcome {
        self.descriptors[slot].replace(new).map_or(Ok(()), |(old, _)| old.close())
    }

    fn open(&mut self, slot: usize, name: usize, flags: c_int, what: &dyn Display) -> Outcome {
        const EMPTY: Contents = Contents { bytes: [0; _], length: 0 };
        let path = self.paths[name];
        if self.names[name].is_none() && flags & ABI.O_CREAT == 0 {
            return self.probe.status(what, or_errno(try_open(path, flags)), ABI.ENOENT);
        }
        let file = *self.names[name].get_or_insert(self.files.len());
        if file == self.files.len() {
            self.files.push(EMPTY).ok().expect("the seed makes few files");
        }
        if flags & ABI.O_TRUNC != 0 {
            self.files[file] = EMPTY;
        }
        let opened = (Descriptor::open(self.probe, path, flags)?, self.descriptions.len());
        self.descriptions.push(Description { file, offset: 0, flags }).ok().expect("one a step");
        self.replace(slot, opened)
    }

    fn use_file(
        &mut self,
        operation: Operation,
        descriptor: Descriptor<'_>,
        description: usize,
        what: &dyn Display,
    ) -> Outcome {
        let Self { probe, random, .. } = self;
        let Description { file, offset, flags } = &mut self.descriptions[description];
        let (file, number) = (&mut self.files[*file], descriptor.number);
        let (length, mut at) = (random.usize(1..=LONGEST_TRANSFER), random.usize(..LARGEST_OFFSET));
        let mut buffer = [0; LONGEST_TRANSFER];
        random.fill(&mut buffer);
        let (access, appends) = (*flags & ABI.O_ACCMODE, *flags & ABI.O_APPEND != 0);
        let given = buffer.as_mut_ptr();
        // SAFETY: each call gets the check's own descriptor, and at most the buffer's length.
        unsafe {
            match operation {
                Read | Pread if access != ABI.O_WRONLY => {
                    let result = if let Read = operation {
                        at = *offset;
                        read(number, given, length)
                    } else {
                        pread(number, given, length, at as i64)
                    };
                    let wanted = &file.bytes[at.min(file.length)..(at + length).min(file.length)];
                    let what = format_args!("{what} of {length} at {at} in {}", file.length);
                    probe.equal(what, result, wanted.len() as isize)?;
                    *offset += if let Read = operation { wanted.len() } else { 0 };
                    probe.holds(what, &buffer[..wanted.len()], wanted)
                }
                Write | Pwrite if access != ABI.O_RDONLY => {
                    let is_positioned = matches!(operation, Pwrite);
                    if !is_positioned {
                        at = if appends { file.length } else { *offset };
                    }
                    // Linux's `pwrite` appends where POSIX says that it does not.
                    if at + length > CAPACITY || (is_positioned && appends) {
                        return Ok(());
                    }
                    let result = if is_positioned {
                        pwrite(number, given, length, at as i64)
                    } else {
                        *offset = at + length;
                        write(number, given, length)
                    };
                    file.bytes[at..][..length].copy_from_slice(&buffer[..length]);
                    file.length = file.length.max(at + length);
                    probe.equal(format_args!("{what} of {length} at {at}"), result, length as isize)
                }
                Ftruncate if access != ABI.O_RDONLY => {
                    file.bytes[at..].fill(0);
                    file.length = at;
                    probe.status(format_args!("{what} to {at}"), ftruncate(number, at as i64), 0)
                }
                Fstat => probe.equal(what, descriptor.status()?.get(ABI.st_size), file.length),
                _ => {
                    let origins =
                        [(ABI.SEEK_SET, 0), (ABI.SEEK_CUR, *offset), (ABI.SEEK_END, file.length)];
                    let (whence, origin) = origins[random.usize(..3)];
                    let by = at as i64 - origin as i64;
                    *offset = at;
                    let what = format_args!("{what}: lseek by {by} from origin {whence}");
                    probe.equal(what, lseek(number, by, whence), at as i64)
                }
            }
        }
    }
}
