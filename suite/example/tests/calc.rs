//! The suite as tests, for `cargo test` and `cargo nextest`.

fn main() -> std::process::ExitCode {
    faultpad_harness::test_main(&faultpad_example::SUITE)
}
