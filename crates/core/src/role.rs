//! What a server's client may do.

use std::fmt::{self, Display};

use crate::{Error, Result};

/// Each role may do all that those before it may. Outside a server, the user is an admin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Role {
    Reader,
    Writer,
    /// Reaches the machine's files and runs programs, as the server's own user.
    #[default]
    Admin,
}

impl Role {
    pub fn named(name: &str) -> Result<Self> {
        let mut all = [Self::Reader, Self::Writer, Self::Admin].into_iter();
        let unknown = || Error::semantic(format!("no role `{name}`")).with_hint("choose reader, writer or admin");
        all.find(|role| role.to_string().eq_ignore_ascii_case(name)).ok_or_else(unknown)
    }

    /// Refuses `what`, unless this role is at least `needed`.
    pub fn require(self, needed: Role, what: impl Display) -> Result<()> {
        match self >= needed {
            true => Ok(()),
            false => Err(Error::semantic(format!("permission denied: {what} needs the role {needed}, not {self}"))),
        }
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Reader => "reader",
            Self::Writer => "writer",
            Self::Admin => "admin",
        })
    }
}
