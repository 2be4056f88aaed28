//! The functions that glibc provides as they are.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::boundary::Export;
use crate::errno::Errno;

/// Bound straight to the host's code: these set no `errno`, or have arguments on the stack.
const DIRECT: &str = "abort abs labs llabs imaxabs div ldiv lldiv imaxdiv free malloc_usable_size
    memchr memrchr memcmp memcpy memmove memset bcmp bcopy bzero index rindex stpcpy strcasecmp
    strncasecmp strcat strncat strchr strrchr strcmp strncmp strcoll strxfrm strcpy strncpy strlen
    strnlen strspn strcspn strpbrk strstr strsep strtok strtok_r
    isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper isxdigit
    tolower toupper iswalnum iswalpha iswblank iswcntrl iswdigit iswgraph iswlower iswprint iswpunct
    iswspace iswupper iswxdigit towlower towupper
    atof atoi atol atoll sprintf snprintf asprintf sscanf qsort bsearch posix_memalign
    srand srandom random srand48 drand48 erand48 lrand48 nrand48 mrand48 jrand48 time clock difftime
    iswctype wctype towctrans wctrans btowc wctob mbsinit basename dirname htonl htons ntohl ntohs
    inet_addr inet_aton inet_ntoa strnlen_s sprintf_s snprintf_s vsprintf_s vsnprintf_s
    getenv setjmp longjmp localeconv isnan isinf fegetround fesetround feclearexcept feraiseexcept fetestexcept";

/// Bound in the same way: maths and random numbers of which no check reads `errno`.
const NUMERIC: &str = "acosl acoshl asinl asinhl atanl atan2l atanhl cbrtl ceill copysignl cosl
    coshl erfl erfcl expl exp2l expm1l fabsl fdiml floorl fmal fmaxl fminl fmodl
    frexpl hypotl ilogbl lgammal logl log10l log1pl log2l logbl lrintl llrintl
    lroundl llroundl modfl nextafterl nexttowardl powl remainderl remquol rintl
    nearbyintl roundl scalbnl ldexpl scalblnl sinl sinhl sqrtl tanl tanhl
    tgammal truncl nanl nexttoward nexttowardf j0 j0f j1 j1f jn jnf y0 y0f y1
    y1f yn ynf lgamma_r lgammaf_r fegetexceptflag fesetexceptflag fegetenv
    fesetenv feholdexcept feupdateenv seed48 lcong48 initstate setstate";

/// glibc's names. It keeps its own `%a` and `basename` under the plain ones. The `_s` functions here
/// are the plain ones for valid arguments, and do not report a violation.
const RENAMED: &[(&str, &str)] = &[
    ("sscanf", "__isoc99_sscanf"),
    ("vsscanf", "__isoc99_vsscanf"),
    ("setjmp", "_setjmp"),
    ("longjmp", "_longjmp"),
    ("basename", "__xpg_basename"),
    ("strnlen_s", "strnlen"),
    ("sprintf_s", "snprintf"),
    ("snprintf_s", "snprintf"),
    ("vsprintf_s", "vsnprintf"),
    ("vsnprintf_s", "vsnprintf"),
];

/// Both registers in which a C function returns a scalar.
#[repr(C)]
struct Returned(usize, f64);

/// A signature that passes on every argument of the functions below, whatever their own is.
type Forwarder = extern "C" fn(usize, usize, usize, usize, f64, f64, f64) -> Returned;

/// Lists functions whose `errno` is carried over to the guest.
macro_rules! with_errno {
    ($($name:ident)*) => {
        [$({
            static TARGET: AtomicUsize = AtomicUsize::new(0);
            extern "C" fn entry(a: usize, b: usize, c: usize, d: usize, x: f64, y: f64, z: f64) -> Returned {
                forward(&TARGET, [a, b, c, d], [x, y, z])
            }
            (stringify!($name), &TARGET, entry as Forwarder)
        }),*]
    };
}

pub fn exports() -> Vec<Export> {
    #[rustfmt::skip]
    let carried = with_errno!(
        malloc calloc realloc memalign strdup strndup vsprintf vsnprintf vasprintf vsscanf
        setenv unsetenv putenv
        strtol strtoll strtoul strtoull strtoimax strtoumax strtouq strtod strtof strtold
        acos acosf acosh acoshf asin asinf asinh asinhf atan atanf atan2 atan2f atanh atanhf cbrt cbrtf
        ceil ceilf copysign copysignf cos cosf cosh coshf erf erff erfc erfcf exp expf exp2 exp2f
        expm1 expm1f fabs fabsf fdim fdimf floor floorf fma fmaf fmax fmaxf fmin fminf fmod fmodf
        frexp frexpf hypot hypotf ilogb ilogbf ldexp ldexpf lgamma lgammaf llrint llrintf llround
        llroundf log logf log10 log10f log1p log1pf log2 log2f logb logbf lrint lrintf lround lroundf
        modf modff nan nanf nearbyint nearbyintf nextafter nextafterf pow powf remainder remainderf
        remquo remquof rint rintf round roundf scalbln scalblnf scalbn scalbnf sin sinf sincos sincosf
        sinh sinhf sqrt sqrtf tan tanf tanh tanhf tgamma tgammaf trunc truncf
    );
    // Through libm's handle, which also reaches libc, and never the loader's own copies.
    let library = host!(dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW));
    let find = |name: &str| {
        let name = RENAMED.iter().find(|(guest, _)| *guest == name).map_or(name, |(_, host)| host);
        let address =
            CString::new(name).map_or(0, |name| host!(dlsym(library, name.as_ptr())) as usize);
        assert!(address != 0, "glibc has no {name}");
        address
    };
    let carried = carried.map(|(name, target, entry)| {
        target.store(find(name), Relaxed);
        (name, entry as usize)
    });
    [DIRECT, NUMERIC]
        .into_iter()
        .flat_map(str::split_whitespace)
        .map(|name| (name, find(name)))
        .chain(carried)
        .collect()
}

fn forward(target: &AtomicUsize, [a, b, c, d]: [usize; 4], [x, y, z]: [f64; 3]) -> Returned {
    // SAFETY: `exports` stored a function that takes a subset of these registers.
    let target = unsafe { std::mem::transmute::<usize, Forwarder>(target.load(Relaxed)) };
    let errno = crate::boundary::Ptr::<i32>::at(host!(__errno_location()) as usize);
    errno.write(0);
    let returned = target(a, b, c, d, x, y, z);
    if errno.read() != 0 {
        Errno::last().set();
    }
    returned
}
