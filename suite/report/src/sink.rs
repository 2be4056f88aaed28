//! Where a [`Writer`](crate::Writer)'s bytes go.

use core::fmt;

/// Something that takes bytes, one `write` call at a time.
pub trait Sink {
    /// Writes a prefix of `bytes`, with no buffering, and says how long the prefix was.
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError>;

    /// Writes all of `bytes`, going on after a short write or an interruption.
    #[inline(always)] // each frame that is left after a system call costs a mispredicted return
    fn write_all(&mut self, mut bytes: &[u8]) -> Result<(), WriteError> {
        while !bytes.is_empty() {
            match self.write(bytes) {
                Ok(0) => return Err(WriteError::Stalled),
                Ok(count) => bytes = bytes.get(count..).unwrap_or_default(),
                Err(SinkError::Interrupted) => {}
                Err(SinkError::Os(errno)) => return Err(WriteError::Os(errno)),
            }
        }
        Ok(())
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        (**self).write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> Result<(), WriteError> {
        (**self).write_all(bytes)
    }
}

/// Why a [`Sink`] wrote nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinkError {
    /// Try again at once: `EINTR`, or `EAGAIN` after the sink has waited.
    Interrupted,
    /// Any other failure, with its errno.
    Os(i32),
}

/// Why the report could not be written. The run must end, since its records would be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteError {
    /// The sink failed with this errno.
    Os(i32),
    /// The sink accepts no more bytes and gives no errno.
    Stalled,
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot write the report: ")?;
        match *self {
            #[cfg(feature = "std")]
            Self::Os(errno) => write!(f, "{}", std::io::Error::from_raw_os_error(errno)),
            #[cfg(not(feature = "std"))]
            Self::Os(errno) => write!(f, "errno {errno}"),
            Self::Stalled => f.write_str("the output accepts no more bytes"),
        }
    }
}

impl core::error::Error for WriteError {}

/// A [`Sink`] over a file, a pipe or a `Vec<u8>`. It flushes after every write.
#[cfg(feature = "std")]
#[derive(Debug)]
pub struct IoSink<W>(pub W);

#[cfg(feature = "std")]
impl<W: std::io::Write> Sink for IoSink<W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        let written = self.0.write(bytes).and_then(|count| self.0.flush().map(|()| count));
        written.or_else(after_error)
    }
}

#[cfg(feature = "std")]
#[cold]
fn after_error(error: std::io::Error) -> Result<usize, SinkError> {
    match (error.kind(), error.raw_os_error()) {
        (std::io::ErrorKind::Interrupted, _) => Err(SinkError::Interrupted),
        // Another program can leave a shared pipe or terminal non-blocking.
        (std::io::ErrorKind::WouldBlock, _) => {
            std::thread::sleep(std::time::Duration::from_millis(1));
            Err(SinkError::Interrupted)
        }
        (_, Some(errno)) => Err(SinkError::Os(errno)),
        (_, None) => Ok(0),
    }
}
