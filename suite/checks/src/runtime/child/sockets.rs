//! Local sockets. Each is one of a pair or has a name in the scratch folder, so none is on a network.

use core::ffi::c_int;

use faultpad_core::{ABI, Bytes, Check, functions};

use super::{Program, done, equal, errno, program};
use crate::runtime::text::callee::{input, out};

// These checks run only on Linux, whose kernel fixes these numbers and layouts for every C library.
const AF_UNIX: c_int = 1;
const SOCK_STREAM: c_int = 1;
const SOCK_DGRAM: c_int = 2;
const SOL_SOCKET: c_int = 1;
const SO_TYPE: c_int = 3;
const SO_KEEPALIVE: c_int = 9;
const SHUT_WR: c_int = 1;
const MSG_PEEK: c_int = 2;
const MSG_TRUNC: usize = 0x20;
const MSG_NOSIGNAL: c_int = 0x4000;

/// A `sockaddr_un` with the path `new`.
const ADDRESS: &[u8; 6] = b"\x01\0new\0";

/// `msghdr`, whose shorter fields are padded to a word.
#[derive(Default)]
#[repr(C)]
struct Message {
    address: [usize; 2],
    parts: usize,
    count: usize,
    control: [usize; 2],
    flags: usize,
}

functions! {
    import "libkernel" {
        fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int;
        fn socketpair(family: c_int, kind: c_int, protocol: c_int, ends: &mut [c_int; 2]) -> c_int;
        fn bind(end: c_int, address: &[u8; 6], size: u32) -> c_int;
        fn connect(end: c_int, address: &[u8; 6], size: u32) -> c_int;
        fn listen(end: c_int, backlog: c_int) -> c_int;
        fn accept(end: c_int, address: &mut [u8; 16], size: &mut u32) -> c_int;
        fn getsockname(end: c_int, address: &mut [u8; 16], size: &mut u32) -> c_int;
        fn getpeername(end: c_int, address: &mut [u8; 16], size: &mut u32) -> c_int;
        fn getsockopt(end: c_int, level: c_int, name: c_int, value: &mut c_int, size: &mut u32) -> c_int;
        fn setsockopt(end: c_int, level: c_int, name: c_int, value: &c_int, size: u32) -> c_int;
        fn shutdown(end: c_int, how: c_int) -> c_int;
        fn send(end: c_int, bytes: *const u8, size: usize, flags: c_int) -> isize;
        fn recv(end: c_int, to: *mut u8, size: usize, flags: c_int) -> isize;
        fn sendto(end: c_int, bytes: *const u8, size: usize, flags: c_int, address: &[u8; 6], length: u32) -> isize;
        fn recvfrom(end: c_int, to: *mut u8, size: usize, flags: c_int, address: &mut [u8; 16], length: &mut u32) -> isize;
        fn sendmsg(end: c_int, message: &Message, flags: c_int) -> isize;
        fn recvmsg(end: c_int, message: &mut Message, flags: c_int) -> isize;
    }
}

fn pair(kind: c_int) -> [c_int; 2] {
    let mut ends = [-1; 2];
    // SAFETY: it writes only `ends`.
    unsafe { done!(socketpair(AF_UNIX, kind, 0, &mut ends)) };
    ends
}

fn sends(end: c_int, bytes: &[u8]) {
    // SAFETY: the pointer and the size describe `bytes`.
    equal("send", unsafe { send(end, bytes.as_ptr(), bytes.len(), 0) }, bytes.len() as isize);
}

fn receives(end: c_int, flags: c_int, wanted: &[u8]) {
    let mut buffer = [0; 16];
    // SAFETY: the pointer and the size describe the buffer.
    let count = unsafe { recv(end, buffer.as_mut_ptr(), buffer.len(), flags) };
    equal("recv", buffer.get(..count as usize).map(Bytes), Some(Bytes(wanted)));
}

fn gives_the_address(what: &str, call: impl FnOnce(&mut [u8; 16], &mut u32)) {
    let (mut address, mut size) = ([0; 16], 16);
    call(&mut address, &mut size);
    equal(what, address.get(..size as usize).map(Bytes), Some(Bytes(ADDRESS)));
}

// SAFETY: the bodies run in a child, and each size describes its buffer.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        program!(socketpair, "joins-two-ends", Spec, Program::new(|| {
            let [left, right] = pair(SOCK_STREAM);
            sends(left, b"there");
            sends(right, b"back");
            receives(right, MSG_PEEK, b"there");
            receives(right, 0, b"there");
            receives(left, 0, b"back");
        })),
        program!(shutdown, "ends-one-direction", Spec, Program::new(|| {
            let [left, right] = pair(SOCK_STREAM);
            done!(shutdown(left, SHUT_WR));
            equal("send afterwards", (send(left, &0, 1, MSG_NOSIGNAL), errno()), (-1, ABI.EPIPE));
            receives(right, 0, b"");
            sends(right, b"back");
            receives(left, 0, b"back");
        })),
        program!(setsockopt, "changes-what-getsockopt-gives", Spec, Program::new(|| {
            let ([end, _], mut value, mut size) = (pair(SOCK_DGRAM), -1, 4);
            done!(setsockopt(end, SOL_SOCKET, SO_KEEPALIVE, &1, 4));
            for (name, wanted) in [(SO_TYPE, SOCK_DGRAM), (SO_KEEPALIVE, 1)] {
                done!(getsockopt(end, SOL_SOCKET, name, &mut value, &mut size));
                equal(format_args!("option {name} and its size"), (value, size), (wanted, 4));
            }
            equal("setsockopt on a pipe", setsockopt(1, SOL_SOCKET, SO_KEEPALIVE, &1, 4), -1);
        })),
        program!(sendmsg, "gathers-what-recvmsg-scatters", Spec, Program::new(|| {
            let ([left, right], mut first, mut second) = (pair(SOCK_DGRAM), [0_u8; 1], [0_u8; 3]);
            let parts = [input(b"ab"), 2, input(b"cde"), 3];
            equal("sendmsg", sendmsg(left, &Message { parts: input(&parts), count: 2, ..Message::default() }, 0), 5);
            let parts = [out(&mut first), 1, out(&mut second), 3];
            let mut message = Message { parts: input(&parts), count: 2, ..Message::default() };
            equal("recvmsg, and its flags", (recvmsg(right, &mut message, 0), message.flags), (4, MSG_TRUNC));
            equal("the parts", (Bytes(&first), Bytes(&second)), (Bytes(b"a"), Bytes(b"bcd")));
        })),
        program!(accept, "takes-a-connection-to-a-name", Spec, Program::new(|| {
            let [server, client] = [(); 2].map(|()| socket(AF_UNIX, SOCK_STREAM, 0));
            equal("connect before bind", (connect(client, ADDRESS, 6), errno()), (-1, ABI.ENOENT));
            done!(bind(server, ADDRESS, 6));
            done!(listen(server, 1));
            done!(connect(client, ADDRESS, 6));
            let mut size = 16;
            let accepted = accept(server, &mut [0; 16], &mut size);
            equal("the size of the address of a peer with no name", size, 2);
            gives_the_address("getsockname", |address, size| done!(getsockname(accepted, address, size)));
            gives_the_address("getpeername", |address, size| done!(getpeername(client, address, size)));
            sends(client, b"hello");
            receives(accepted, 0, b"hello");
        }).in_a_folder()),
        program!(sendto, "reaches-a-name-that-recvfrom-gives", Spec, Program::new(|| {
            let (end, mut bytes) = (socket(AF_UNIX, SOCK_DGRAM, 0), [0; 4]);
            done!(bind(end, ADDRESS, 6));
            equal("sendto", sendto(end, b"abc".as_ptr(), 3, 0, ADDRESS, 6), 3);
            gives_the_address("the sender", |address, size| {
                equal("recvfrom", recvfrom(end, bytes.as_mut_ptr(), 4, 0, address, size), 3);
            });
            equal("the bytes", Bytes(&bytes), Bytes(b"abc\0"));
        }).in_a_folder()),
    ]
};
