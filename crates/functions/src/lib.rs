//! Hive's functions, casts and operators, as expressions of the engine. Each function is one row of a table, from
//! which calls are bound and the manual's list is made. Nothing here knows the grammar or a table.
//!
//! Every expression that leaves this crate has exactly the Arrow type of its Hive type, so the engine's own coercion
//! is never needed, and never runs.

pub mod aggregate;
pub mod cast;
pub mod coerce;
mod context;
mod enforce;
mod generator;
pub mod java;
mod kernel;
mod older;
mod once;
mod registry;
mod repeats;
mod scalar;
pub mod shared;
mod signature;
mod typed;
mod window;

pub use context::{Context, Version};
pub use enforce::enforce;
pub use generator::Generated;
pub use kernel::{engine_error, from_engine};
pub use once::{is_repeatable, once};
pub use registry::{Body, Function, call, families, lookup};
pub use scalar::collection::field;
pub use scalar::conditional::case;
pub use scalar::hash::{Hashing, bucket_number};
pub use typed::Typed;
pub use window::{Frame, Framed, Positional};
