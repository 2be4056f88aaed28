//! One frame of a backtrace.

/// One frame of a backtrace, with its text as `&str` or `String`. Text that is not known is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "views", derive(serde::Serialize))]
pub struct Frame<Text> {
    /// The function's name, demangled.
    pub function: Text,
    /// The source file.
    pub file: Text,
    /// The line in that file.
    pub line: Option<u32>,
    /// The name of the program or library file that holds the code.
    pub module: Text,
    /// The address in that module.
    pub offset: Option<u64>,
    /// Whether the function was inlined into that of the next frame.
    pub inlined: bool,
    /// How many further copies of the cycle that ends here were left out. 0 for most frames.
    pub repeats: u32,
    /// How many frames that cycle has, this one included. 0 if `repeats` is 0.
    pub cycle: u16,
}

impl<Text> Frame<Text> {
    /// The same frame with another type of text.
    pub fn map<'a, Other>(&'a self, convert: impl Fn(&'a Text) -> Other) -> Frame<Other> {
        let Self { line, offset, inlined, repeats, cycle, .. } = *self;
        let [function, file, module] = [&self.function, &self.file, &self.module].map(convert);
        Frame { function, file, line, module, offset, inlined, repeats, cycle }
    }
}
