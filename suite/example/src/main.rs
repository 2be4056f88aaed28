//! The suite as a program, with the options of `faultpad run`.

fn main() -> std::process::ExitCode {
    faultpad_harness::main(&faultpad_example::SUITE)
}
