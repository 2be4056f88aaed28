//! What the platform says about the eboot's own module. shadPS4 and fpPS4 agree on the layouts.

use super::*;

type Handles = [c_int; 256];
type List = Function<unsafe extern "C" fn(&mut Handles, usize, &mut usize) -> c_int>;
type Describe = Function<unsafe extern "C" fn(c_int, &mut Info) -> c_int>;

functions! {
    import "libkernel" {
        fn sceKernelGetModuleList(handles: &mut Handles, most: usize, count: &mut usize) -> c_int;
        fn sceKernelGetModuleInfo(handle: c_int, info: &mut Info) -> c_int;
        fn sceKernelGetModuleInfoInternal(handle: c_int, info: &mut Extended) -> c_int;
        fn sceKernelGetModuleInfoFromAddr(address: usize, flags: c_int, info: &mut Extended) -> c_int;
        fn sceKernelGetModuleInfoForUnwind(address: usize, flags: c_int, info: &mut ForUnwind) -> c_int;
        fn sceKernelGetProcParam() -> *const [u32; 5];
    }
    import "libkernel_module_info" {
        fn sceKernelGetModuleList2(handles: &mut Handles, most: usize, count: &mut usize) -> c_int;
        fn sceKernelGetModuleInfo2(handle: c_int, info: &mut Info) -> c_int;
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Segment {
    address: usize,
    length: u32,
    protection: c_int,
}

/// Each record starts with its own size and the module's name.
#[repr(C)]
struct Record<Fields> {
    size: usize,
    name: [u8; 256],
    fields: Fields,
}

#[repr(C)]
struct Segments {
    all: [Segment; 4],
    count: u32,
}

#[repr(C)]
struct InfoFields {
    segments: Segments,
    /// The fingerprint, whose first four bytes lie in the padding before this.
    fingerprint: [u8; 16],
}

#[repr(C)]
struct ExtendedFields {
    handle: c_int,
    /// Thread-local storage, initialisers and unwind tables.
    others: [u32; 21],
    segments: Segments,
}

#[repr(C)]
struct UnwindFields {
    tables: [usize; 3],
    first_segment: [usize; 2],
}

type Info = Record<InfoFields>;
type Extended = Record<ExtendedFields>;
type ForUnwind = Record<UnwindFields>;
const _: () = assert!(
    size_of::<Info>() == 0x160 && size_of::<Extended>() == 0x1A8 && size_of::<ForUnwind>() == 0x130
);

/// The eboot's handle.
const PROGRAM: c_int = 0;
const UNKNOWN: c_int = sce_error(Abi::PS4.ESRCH);
/// Its address lies in a writable segment.
static VARIABLE: AtomicUsize = AtomicUsize::new(1);

pub static SECTION: Section = Section::new(
    "059-moduleinfo",
    "Module information",
    "The eboot is found and described",
    CHECKS,
)
.on_workers()
.listed_on(&CONSOLE);

// SAFETY: the bodies own nothing, and give each call a record of the size that it says.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("list-has-the-eboot", &sceKernelGetModuleList, Implementations, |probe| {
            lists(probe, &sceKernelGetModuleList)
        }),
        Check::new(
            "titles-list-has-the-eboot",
            &sceKernelGetModuleList2,
            Implementations,
            |probe| lists(probe, &sceKernelGetModuleList2),
        ),
        Check::new("info-has-the-segments", &sceKernelGetModuleInfo, Implementations, |probe| {
            describes(probe, &sceKernelGetModuleInfo)
        }),
        Check::new(
            "titles-info-has-the-segments",
            &sceKernelGetModuleInfo2,
            Implementations,
            |probe| describes(probe, &sceKernelGetModuleInfo2),
        ),
        Check::new(
            "info-needs-the-records-size",
            &sceKernelGetModuleInfo,
            Implementations,
            |probe| {
                probe.status(
                    "a size of 8",
                    sceKernelGetModuleInfo(PROGRAM, &mut Info { size: 8, ..blank() }),
                    INVALID,
                )
            },
        ),
        Check::new(
            "info-needs-a-loaded-module",
            &sceKernelGetModuleInfo,
            Implementations,
            |probe| {
                probe.status("handle 0x7ff0", sceKernelGetModuleInfo(0x7FF0, &mut blank()), UNKNOWN)
            },
        ),
        Check::new(
            "extended-info-has-the-segments",
            &sceKernelGetModuleInfoInternal,
            Implementations,
            |probe| {
                let mut info = blank();
                must!(probe, sceKernelGetModuleInfoInternal(PROGRAM, &mut info));
                is_the_eboot(probe, &info.name, &info.fields.segments)
            },
        ),
        Check::new("address-finds-its-module", &sceKernelGetModuleInfoFromAddr, Assumed, |probe| {
            let mut info = blank();
            must!(probe, sceKernelGetModuleInfoFromAddr(code(), 1, &mut info));
            is_the_eboot(probe, &info.name, &info.fields.segments)?;
            probe.equal("the handle", info.fields.handle, PROGRAM)
        }),
        Check::new("stack-is-in-no-module", &sceKernelGetModuleInfoFromAddr, Assumed, |probe| {
            probe.status(
                "the lookup",
                sceKernelGetModuleInfoFromAddr(stack_address(), 1, &mut blank()),
                UNKNOWN,
            )
        }),
        Check::new(
            "unwind-info-has-the-code",
            &sceKernelGetModuleInfoForUnwind,
            Assumed,
            |probe| {
                let mut info = blank();
                must!(probe, sceKernelGetModuleInfoForUnwind(code(), 1, &mut info));
                let [start, length] = info.fields.first_segment;
                probe.equal(
                    "the first segment holds the code",
                    code().wrapping_sub(start) < length,
                    true,
                )
            },
        ),
        Check::new(
            "unwind-info-points-at-the-tables",
            &sceKernelGetModuleInfoForUnwind,
            Assumed,
            |probe| {
                let mut info = blank();
                must!(probe, sceKernelGetModuleInfoForUnwind(code(), 1, &mut info));
                let UnwindFields { tables: [index, frames, _], first_segment: [start, length] } =
                    info.fields;
                let are_inside = [index, frames].map(|table| table.wrapping_sub(start) < length);
                probe.equal(
                    "the first segment holds both tables",
                    are_inside == [true; 2],
                    true,
                )?;
                probe.equal("the version of .eh_frame_hdr", peek(index), 1)
            },
        ),
        Check::new(
            "process-parameters-are-the-eboots",
            &sceKernelGetProcParam,
            Implementations,
            |probe| {
                let parameters = sceKernelGetProcParam();
                probe.equal("the result is null", parameters.is_null(), false)?;
                let magic = [8, 9, 10, 11].map(|at| peek(parameters.addr() + at));
                probe.holds("the magic", &magic, b"ORBI")
            },
        ),
    ]
};

fn code() -> usize {
    code as *const () as usize
}

fn blank<Fields>() -> Record<Fields> {
    // SAFETY: every record of this file holds only integers.
    Record { size: size_of::<Record<Fields>>(), ..unsafe { core::mem::zeroed() } }
}

fn lists(probe: &Probe, list: &List) -> Outcome {
    let (mut handles, mut count): (Handles, _) = ([-1; _], 0);
    // SAFETY: the capacity is the array's or less.
    unsafe {
        probe.completes(list.name(), || list(&mut handles, 256, &mut count))?;
        probe.equal(
            "the eboot is listed",
            handles.iter().take(count).any(|&it| it == PROGRAM),
            true,
        )?;
        probe.status(
            "a list with no room",
            list(&mut handles, 0, &mut count),
            sce_error(ABI.ENOMEM),
        )
    }
}

fn describes(probe: &Probe, describe: &Describe) -> Outcome {
    let mut info = blank();
    // SAFETY: it writes only `info`.
    probe.completes(describe.name(), || unsafe { describe(PROGRAM, &mut info) })?;
    is_the_eboot(probe, &info.name, &info.fields.segments)
}

fn is_the_eboot(probe: &Probe, name: &[u8], segments: &Segments) -> Outcome {
    probe.equal("the name starts with eboot", name.starts_with(b"eboot"), true)?;
    let holds = |address: usize| {
        let mut listed = segments.all.iter().take(segments.count as usize);
        listed.any(|it| address.wrapping_sub(it.address) < it.length as usize)
    };
    probe.equal("a segment holds the code", holds(code()), true)?;
    probe.equal("a segment holds the data", holds(address_of(&VARIABLE)), true)
}
