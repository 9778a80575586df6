//! `flume-ng agent`: runs Flume's configuration files, and delivers each event exactly once.
//!
//! Each source has a thread, and sends batches down one `channel` to the `pump`. A batch holds events and the
//! positions that the source reached by reading them. The pump takes the events through interceptors and selectors to
//! the sinks, which append them to *parts*: output files that are still open, kept in the home where no query looks.
//!
//! A *checkpoint* is one commit of the warehouse. It stores the positions and the length of every open part, and moves
//! the parts that have closed into their folders. After a crash the open parts are cut back to those lengths and the
//! sources start from those positions, so the two always agree. That is also all the durability a channel could
//! give, which is why `memory` and `file` channels are both just names for a route.

mod agent;
mod bell;
mod channel;
mod config;
mod event;
pub mod fuzz;
mod host;
mod interceptor;
mod log;
mod pump;
mod selector;
mod sink;
mod source;
mod store;
mod topology;

pub use agent::{Options, run};
