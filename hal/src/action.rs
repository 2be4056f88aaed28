//! What a signal does when it arrives, and which signals are blocked, in a portable form.

/// A set of signals. Bit `n - 1` stands for the platform's signal number `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub u128);

impl Mask {
    /// No signal.
    pub const EMPTY: Self = Self(0);

    /// Whether the set holds the signal with this number.
    pub const fn contains(self, number: i32) -> bool {
        self.0 >> (number - 1) & 1 != 0
    }

    /// The set with this signal added or removed.
    #[must_use]
    pub const fn with(self, number: i32, is_member: bool) -> Self {
        Self(self.0 & !(1 << (number - 1)) | (is_member as u128) << (number - 1))
    }
}

bitflags::bitflags! {
    /// The options of an [`Action`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ActionFlags: u64 {
        /// `SA_SIGINFO`: the handler takes three arguments.
        const INFO = 1 << 32;
        /// `SA_ONSTACK`: it runs on the thread's alternate stack.
        const ALTERNATE_STACK = 1 << 33;
        /// `SA_NODEFER`: its own signal is not blocked while it runs.
        const NO_DEFER = 1 << 34;
        /// `SA_RESETHAND`: it runs once, and the default action then applies.
        const ONE_SHOT = 1 << 35;
        /// `SA_RESTART`: a system call that it interrupts starts again.
        const RESTART = 1 << 36;
        // The low 32 bits carry the platform's other flags, so that an action is restored whole.
        const _ = !0;
    }
}

/// A platform's value for each of the [`ActionFlags`].
pub struct FlagValues(pub [(ActionFlags, i32); 5]);

impl FlagValues {
    /// Translates the platform's `sa_flags`.
    pub fn to_portable(&self, mut native: i32) -> ActionFlags {
        let mut flags = ActionFlags::empty();
        for &(flag, value) in &self.0 {
            flags.set(flag, native & value != 0);
            native &= !value;
        }
        flags | ActionFlags::from_bits_retain(native.cast_unsigned().into())
    }

    /// Translates to the platform's `sa_flags`.
    pub fn to_native(&self, flags: ActionFlags) -> i32 {
        let mut native = flags.bits() as i32;
        for &(flag, value) in &self.0 {
            native |= if flags.contains(flag) { value } else { 0 };
        }
        native
    }
}

/// What a signal does when it arrives: C's `struct sigaction`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Action {
    /// The handler's address, [`Action::DEFAULT_HANDLER`] or [`Action::IGNORE_HANDLER`].
    pub handler: usize,
    /// How the handler is called.
    pub flags: ActionFlags,
    /// The signals that are blocked while it runs.
    pub mask: Mask,
}

impl Action {
    /// `SIG_DFL`.
    pub const DEFAULT_HANDLER: usize = 0;
    /// `SIG_IGN`.
    pub const IGNORE_HANDLER: usize = 1;
    /// The default action, which for every [`Signal`](crate::Signal) ends the process.
    pub const DEFAULT: Self = Self::new(Self::DEFAULT_HANDLER, ActionFlags::empty());

    /// An action that blocks no other signal.
    pub const fn new(handler: usize, flags: ActionFlags) -> Self {
        Self { handler, flags, mask: Mask::EMPTY }
    }
}
