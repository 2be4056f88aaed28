//! Alternates Rust and C pads, and faults once inside each on the way out.

use faultpad_ffi as _;

type Body = extern "C" fn(usize);

unsafe extern "C" {
    safe fn touch(address: usize);
    safe fn address_caught_by_call(body: Body, depth: usize) -> usize;
    safe fn address_caught_by_arm(body: Body, depth: usize) -> usize;
}

extern "C" fn descend(depth: usize) {
    if depth > 1 {
        let caught = match depth % 4 {
            0 => address_caught_by_call(descend, depth - 1),
            2 => address_caught_by_arm(descend, depth - 1),
            // SAFETY: no frame holds anything to drop.
            _ => unsafe { faultpad::catch(|| descend(depth - 1)) }.unwrap_err().address().unwrap(),
        };
        assert_eq!(caught, depth - 1);
    }
    touch(depth);
}

fn main() {
    // SAFETY: no frame of `descend` holds anything to drop.
    let fault = unsafe { faultpad::catch(|| descend(12)) }.unwrap_err();
    assert_eq!(fault.address(), Some(12));
    println!("nested");
}
