//! The built-in suite as a PS4 homebrew program.
