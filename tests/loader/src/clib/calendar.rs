//! Calendar time. The console's `struct tm` has only ISO C's nine fields, and the zone is UTC.

use std::cell::Cell;

use crate::boundary::{Export, Ptr};

type Fields = [i32; 9];

/// glibc's `struct tm`.
#[repr(C)]
struct HostTime(Fields, i64, *const libc::c_char);

impl HostTime {
    fn new(fields: Fields) -> Self {
        Self(fields, 0, c"UTC".as_ptr())
    }

    fn pointer(&mut self) -> *mut libc::tm {
        std::ptr::from_mut(self).cast()
    }
}

thread_local! {
    static FIELDS: Cell<Fields> = const { Cell::new([0; 9]) };
    static TEXT: Cell<[u8; 64]> = const { Cell::new([0; 64]) };
}

pub fn exports() -> Vec<Export> {
    exports! {
        split => plain gmtime_s, plain localtime_s;
        split_to_static => plain gmtime, plain localtime;
        join => plain mktime;
        format => plain strftime;
        describe => plain asctime;
        |time| split_to_static(time).non_null().map_or(0, describe) => plain ctime;
    }
}

fn split(time: Ptr<i64>, out: Ptr<Fields>) -> Ptr<Fields> {
    let (time, mut host) = (time.read(), HostTime::new([0; 9]));
    if host!(gmtime_r(&time, host.pointer())).is_null() {
        return Ptr::at(0);
    }
    out.write(host.0);
    out
}

fn split_to_static(time: Ptr<i64>) -> Ptr<Fields> {
    split(time, Ptr::at(FIELDS.with(Cell::as_ptr) as usize))
}

fn join(fields: Ptr<Fields>) -> i64 {
    let mut host = HostTime::new(fields.read());
    let time = host!(timegm(host.pointer()));
    fields.write(host.0);
    time
}

fn format(to: usize, size: usize, pattern: usize, fields: Ptr<Fields>) -> usize {
    host!(strftime(to as _, size, pattern as _, HostTime::new(fields.read()).pointer()))
}

fn describe(fields: Ptr<Fields>) -> usize {
    let text = TEXT.with(Cell::as_ptr) as usize;
    format(text, size_of::<[u8; 64]>(), c"%a %b %e %T %Y\n".as_ptr() as usize, fields);
    text
}
