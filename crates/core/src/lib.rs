//! The vocabulary that every other crate shares: Hive's types, table definitions, settings and the
//! error type. Nothing here knows the grammar, the engine or where files live.

mod activity;
pub mod constraint;
mod error;
mod notice;
pub mod page;
pub mod partition;
mod portion;
mod role;
pub mod settings;
pub mod status_line;
mod stored_as;
pub mod strings;
pub mod table;
pub mod transform;
mod types;

pub use activity::Activity;
pub use error::{Error, ErrorKind, IoContext, Result, Span};
pub use notice::{Noticed, Notices, Tally};
pub use portion::Portion;
pub use role::Role;
pub use settings::Settings;
pub use types::{MAX_PRECISION, ShownIn, Type};

/// Milliseconds since 1970.
pub fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

/// For a mutex that guards nothing which a panic could leave half changed.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
