//! HiveServer2 and beeline: the two ends of TCLIService. Nothing here knows how a statement runs, or the terminal.

pub mod beeline;
mod cell;
mod hiveserver2;
mod idl;
mod page;
mod status;
mod types;

pub use hiveserver2::direct::{Direct, DirectSession, DirectStatement};
pub use hiveserver2::{HiveServer, serve};
pub use page::Page;
