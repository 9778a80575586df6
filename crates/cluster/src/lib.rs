//! Runs a statement on several machines. Ballista schedules the tasks, moves rows between them, and repeats those of a
//! worker that has died.
//!
//! It never sees one of skep's operators, whose functions are closures. A job is a tree of opaque stages, and each carries the
//! statement's *brief*: what a process needs to plan the statement for itself. A worker does so, checks that it has made
//! the same plan, and runs one partition of one stage.

mod client;
mod link;
mod pool;
mod scheduler;
mod stage;
mod task;
mod worker;

pub use client::Job;
pub use scheduler::schedule;
pub use task::{Assignment, Planner};
pub use worker::{Worker, work};

pub const USUAL_PORT: u16 = 50050;
/// A task's message has the statement's list of files.
const LARGEST_MESSAGE: usize = 1 << 30;
