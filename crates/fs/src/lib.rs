//! From the paths that users write to files, on disk or in a [`Remote`] store: locations, listings, globs and reading.
//! Nothing here decides to change a file; that is the warehouse's job.

mod glob;
mod input;
mod listing;
mod location;
mod remote;

pub use glob::matcher;
pub use input::Input;
pub use listing::{Entry, FileId, FileSystem, Ownership};
pub use location::{Location, Store, user_name};
pub use remote::{Attribute, Pending, Remote, Upload, in_parallel};
