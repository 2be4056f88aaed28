//! Turns a linked ELF into a PS4 homebrew eboot.bin.
