/* The part of faultpad_test.h for C++. Include that file, not this one. */

#include <type_traits>
#ifdef __cpp_exceptions
#include <exception>
#endif

namespace faultpad_testing {

/* A reference to const cannot refer to a volatile variable. */
template <class T>
using Argument = std::conditional_t<std::is_scalar_v<T>, T, const T &>;

template <class T>
int compare(const char *site, int wants_equal, Argument<T> wanted, Argument<T> seen) {
    if constexpr (std::is_enum_v<T>) {
        using Number = std::underlying_type_t<T>;
        return compare<Number>(site, wants_equal, static_cast<Number>(wanted), static_cast<Number>(seen));
    } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) <= sizeof(long long)) {
        return faultpad_test_signed(site, wants_equal, wanted, seen);
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(long long)) {
        return faultpad_test_unsigned(site, wants_equal, wanted, seen);
    } else if constexpr (std::is_floating_point_v<T>) {
        const bool is_equal = wanted <= seen && wanted >= seen;
        return faultpad_test_rounded(site, wants_equal, is_equal, static_cast<double>(wanted), static_cast<double>(seen));
    } else if constexpr (std::is_pointer_v<T>) {
        using Address = const volatile void *;
        return faultpad_test_pointer(site, wants_equal, reinterpret_cast<Address>(wanted), reinterpret_cast<Address>(seen));
    } else {
        if (static_cast<bool>(wanted == seen) == (wants_equal != 0)) return 1;
        if constexpr (requires { faultpad_test_texts(site, 1, seen.data(), seen.size(), seen.data(), seen.size()); }) {
            if (!faultpad_test_texts(site, wants_equal, wanted.data(), wanted.size(), seen.data(), seen.size())) return 0;
        }
        return faultpad_test_fail(site, wants_equal ? "wanted equal values, saw different ones" : "wanted different values, saw equal ones");
    }
}

inline const char *chars(const char *text) { return text; }

/* As a template, it does not make NULL ambiguous. */
template <class Byte>
    requires std::is_same_v<Byte, unsigned char>
const char *chars(const Byte *text) { return reinterpret_cast<const char *>(text); }

#ifdef __cpp_exceptions

/* What an ASSERT throws, so that destructors run. The failure has been recorded by then. */
struct Stop {};

/* Whether `call` is there to catch it. It is not on a thread that a test has started. */
inline thread_local bool is_caught = false;

[[noreturn]] inline void stop() {
    if (is_caught) throw Stop{};
    faultpad_test_stop();
}

inline void call(void (*function)()) {
    bool has_returned = false;
    is_caught = true;
    try {
        function();
        has_returned = true;
    } catch (const Stop &) {
    } catch (const std::exception &exception) {
        faultpad_test_fail("an exception escaped", exception.what());
    } catch (...) {
        faultpad_test_fail("an exception escaped", "it is not a std::exception");
    }
    is_caught = false;
    if (!has_returned) faultpad_test_stop();
}

#define FAULTPAD_TEST_STOP_ ::faultpad_testing::stop
#define FAULTPAD_TEST_CALL_ ::faultpad_testing::call
#else
#define FAULTPAD_TEST_STOP_ faultpad_test_stop
#define FAULTPAD_TEST_CALL_ nullptr
#endif

} // namespace faultpad_testing

/* `?:` gives its two sides the type in which == would compare them. */
#define FAULTPAD_TEST_COMPARE_(text, wants_equal, wanted, seen) \
    (::faultpad_testing::compare<std::decay_t<decltype(true ? wanted : seen)>>(FAULTPAD_TEST_SITE_(text), wants_equal, wanted, seen))

#define FAULTPAD_TEST_CHARS_(text) ::faultpad_testing::chars(text)
#define FAULTPAD_TEST_NULL_ nullptr
#define FAULTPAD_TEST_DEFAULTS_
#define FAULTPAD_TEST_ALLOW_OVERRIDE_
#define FAULTPAD_TEST_END_OVERRIDE_
