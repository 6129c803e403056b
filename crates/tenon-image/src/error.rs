//! Why a file could not be read or written.

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Error {
    /// An executable names a symbol that nothing defines.
    Undefined(String),
    /// The program is so large that a reference cannot reach this symbol.
    OutOfReach(String),
    /// The format cannot express something in the object.
    Unsupported(String),
    /// An image needs more of a board's memory than there is. `users` are the largest, with their bytes.
    DoesNotFit { memory: &'static str, needed: u64, size: u64, users: Vec<(String, u64)> },
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Error::Undefined(name) => write!(formatter, "nothing in this executable defines `{name}`"),
            Error::OutOfReach(name) => write!(formatter, "the program is too large: `{name}` is out of reach"),
            Error::DoesNotFit { memory, needed, size, .. } => {
                write!(
                    formatter,
                    "the program does not fit in {memory}: it needs {needed} bytes, and the board has {size}"
                )
            }
            Error::Unsupported(reason) => formatter.write_str(reason),
        }
    }
}

impl std::error::Error for Error {}
