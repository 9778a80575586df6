//! The one error type.

use std::fmt::{self, Display};
use std::io;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A range of bytes in the text of one statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `other`.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start, end: other.end.max(self.end) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The text is not HiveQL.
    Parse,
    /// The statement has no meaning: an unknown name, a wrong type.
    Semantic,
    /// Hive accepts this, and skep does not yet.
    NotImplemented,
    /// A file, a value or the machine failed the statement while it ran.
    Execution,
    /// Whoever reads the output has gone, as after `| head`. Nothing is reported.
    OutputClosed,
    /// A fault in skep.
    Internal,
}

/// Boxed, so that the `Result` of a per-row function stays small.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    hint: Option<String>,
    is_missing_table: bool,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), span: None, hint: None, is_missing_table: false }))
    }

    pub fn parse(message: impl Display) -> Self {
        Self::new(ErrorKind::Parse, message)
    }

    pub fn semantic(message: impl Display) -> Self {
        Self::new(ErrorKind::Semantic, message)
    }

    pub fn not_implemented(what: impl Display) -> Self {
        Self::new(ErrorKind::NotImplemented, format!("{what} is not implemented"))
    }

    pub fn execution(message: impl Display) -> Self {
        Self::new(ErrorKind::Execution, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {message}"))
    }

    /// A failed write to standard output.
    pub fn output(error: io::Error) -> Self {
        let kind =
            if error.kind() == io::ErrorKind::BrokenPipe { ErrorKind::OutputClosed } else { ErrorKind::Execution };
        Self::new(kind, format!("cannot write the output: {}", describe(&error)))
    }

    /// Points at a place in the statement, unless a more exact one is known already.
    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Forgets the place, for an error in a text that the user does not have in front of them.
    pub fn unplaced(mut self) -> Self {
        self.0.span = None;
        self
    }

    /// Says what to do next.
    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// Suggests the name in `known` that `wanted` is most likely a misspelling of.
    pub fn suggest<S: AsRef<str>>(self, wanted: &str, known: impl IntoIterator<Item = S>) -> Self {
        let scored = known.into_iter().map(|name| (strsim::damerau_levenshtein(wanted, name.as_ref()), name));
        match scored.min_by_key(|(distance, _)| *distance) {
            Some((distance, name)) if distance <= wanted.chars().count().div_ceil(3) && distance < wanted.len() => {
                self.with_hint(format!("did you mean `{}`?", name.as_ref()))
            }
            _ => self,
        }
    }

    /// Puts `subject`, such as a file's name, before the message.
    pub fn within(mut self, subject: impl Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Marks the one error that drivers tell from the others, to ask whether a table exists.
    pub fn of_missing_table(mut self) -> Self {
        self.0.is_missing_table = true;
        self
    }

    pub fn is_missing_table(&self) -> bool {
        self.0.is_missing_table
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::execution(error)
    }
}

/// The system's words for `error`, without its number.
fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// There is no `From<io::Error>`, so that no I/O error can reach the user without naming its file.
pub trait IoContext<T> {
    fn naming(self, file: impl Display) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn naming(self, file: impl Display) -> Result<T> {
        self.map_err(|error| Error::execution(format!("`{file}': {}", describe(&error))))
    }
}
