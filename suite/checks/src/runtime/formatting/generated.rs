//! Which reference judges each function. Those that share their code with `snprintf` or `sscanf` in
//! any library get only the first row, of mixed formats.

use faultpad_core::Check;
use faultpad_core::Provenance::Spec;

use super::printf::Like::{Asprintf, Snprintf, Sprintf, Swprintf};
use super::printf::{self, corners, prints};
use super::scanf::cases::Formats::{Ranges, Unfinished};
use super::scanf::{self, scans};
use crate::platforms::HOST;
use crate::runtime::buffers::buffer;
use crate::runtime::functions::*;
use crate::runtime::text::callee::{callees, generated, generated_rows};
use crate::runtime::text::variadic::Passing::{Directly, InList};

callees!(vsnprintf, vsprintf, vasprintf, pub swprintf, vswprintf, vsscanf, pub swscanf, vswscanf);

const PRINTED: &[(&str, printf::cases::Formats)] = printf::cases::FORMATS;
const SCANNED: &[(&str, scanf::cases::Formats)] = scanf::cases::FORMATS;

// SAFETY: the bodies own only mappings and blocks, which leak if they are not freed. The arguments
// match their formats.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        generated_rows!(Narrow snprintf, Spec, PRINTED, prints(Snprintf, Directly, 1600)),
        generated_rows!(Narrow vsnprintf, Spec, PRINTED.split_at(1).0, prints(Snprintf, InList, 800)),
        generated_rows!(Narrow sprintf, Spec, PRINTED.split_at(1).0, prints(Sprintf, Directly, 500)),
        generated_rows!(Narrow vsprintf, Spec, PRINTED.split_at(1).0, prints(Sprintf, InList, 500)),
        generated_rows!(Narrow asprintf, Derived, PRINTED.split_at(1).0, prints(Asprintf, Directly, 500)),
        generated_rows!(Narrow vasprintf, Derived, PRINTED.split_at(1).0, prints(Asprintf, InList, 500)),
        generated_rows!(Wide swprintf, Spec, PRINTED, prints(Swprintf, Directly, 400)),
        generated_rows!(Wide vswprintf, Spec, PRINTED.split_at(1).0, prints(Swprintf, InList, 500)),
        generated!("prints-pointers", Narrow snprintf, Implementations, corners::prints_pointers(Snprintf)),
        generated!("prints-pointers", Wide swprintf, Implementations, corners::prints_pointers(Swprintf)),
        generated!("prints-the-extreme-floats", Narrow snprintf, Spec, corners::prints_extremes()),
        generated!("rounds-at-every-place", Narrow snprintf, Spec, corners::prints_at_every_place()),
        generated!("prints-any-byte", Narrow snprintf, Spec, corners::prints_any_byte()),
        generated!("refuses-a-length-beyond-int", Narrow vsnprintf, Spec, corners::refuses_overflow(Snprintf))
            .expected_on(&HOST),
        generated!("refuses-a-length-beyond-int", Wide vswprintf, Spec, corners::refuses_overflow(Swprintf))
            .expected_on(&HOST),

        generated_rows!(Narrow sscanf, Spec, SCANNED, scans(Directly, 400)),
        generated_rows!(Narrow vsscanf, Spec, SCANNED.split_at(1).0, scans(InList, 100)),
        generated_rows!(Wide swscanf, Spec, SCANNED, scans(Directly, 250)),
        generated_rows!(Wide vswscanf, Spec, SCANNED.split_at(1).0, scans(InList, 100)),
        generated!("sets-take-ranges", Narrow sscanf, Implementations, scans(Directly, 200, Ranges)),
        generated!("sets-take-ranges", Wide swscanf, Implementations, scans(Directly, 200, Ranges)),
        generated!("refuses-an-unfinished-field", Narrow sscanf, Spec, scans(Directly, 600, Unfinished)),
        generated!("refuses-an-unfinished-field", Wide swscanf, Spec, scans(Directly, 300, Unfinished)),

        Check::new("sscanf-reads-a-printed-pointer", &sscanf, Spec, |probe| {
            let (mut text, mut read, pointer) = (buffer::<64>(b""), [0_usize; 2], 0x7F12_3456_789A_usize);
            snprintf(text.as_mut_ptr(), text.len(), c"%p".as_ptr(), pointer);
            probe.equal("the result", sscanf(text.as_ptr().cast(), c"%p".as_ptr(), &raw mut read), 1)?;
            probe.equal("the pointer and its neighbour", read, [pointer, 0])
        })
        .needs(&["038-format/snprintf-prints-pointers"]),
        Check::new("sscanf-takes-high-bytes", &sscanf, Spec, |probe| {
            let (mut first, mut second) = (buffer::<4>(b""), buffer::<4>(b""));
            let (text, format) = (c"\xFF\x80\xE9\xFE\xA0\xFF", c"%3[\x80\xFF]\xE9%3s");
            let result = sscanf(text.as_ptr(), format.as_ptr(), &raw mut first, &raw mut second);
            probe.equal("the result", result, 2)?;
            probe.holds("the set", &first, b"\xFF\x80\0#")?;
            probe.holds("the string", &second, b"\xFE\xA0\xFF\0")
        }),
        generated!("m-allocates-the-field", Narrow sscanf, Spec, scanf::allocates()).expected_on(&HOST),
        generated!("m-allocates-the-field", Wide swscanf, Spec, scanf::allocates()).expected_on(&HOST),
    ]
};
