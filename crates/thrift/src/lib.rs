//! Thrift's wire formats, and the guards that every server shares. Nothing here knows a service.
//!
//! [`structs!`] and [`methods!`] declare what an IDL file would. A [`Client`] calls those methods, and a [`Server`]
//! hands them to a [`Service`], on a thread for each connection, once it has admitted the caller. It can
//! also show a [`Site`] to a browser.

mod admission;
mod client;
mod connection;
mod http;
pub mod machine;
mod message;
pub mod owner;
mod protocol;
mod server;
mod site;
pub mod tls;
mod transport;
mod users;
mod wire;

pub use admission::Peer;
pub use client::{Address, Client, Transport};
pub use message::{Answered, Call, Method, Outcome};
pub use protocol::{Kind, Protocol, Reader, Writer};
pub use server::{Listen, Server, Service, Stop};
pub use site::{Site, Visit};
pub use users::Users;
pub use wire::{Field, Struct, Wire};

/// For bytes that break a protocol's rules. The connection that they came on is of no further use.
fn malformed(cause: impl std::fmt::Display) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, cause.to_string())
}
