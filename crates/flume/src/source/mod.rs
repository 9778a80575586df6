//! Sources. Each runs on its own thread until it is told to stop.

mod cursor;
mod exec;
mod folder;
mod http;
mod kafka;
mod netcat;
mod spool;
mod taildir;
mod text;
mod watch;

use std::net::TcpListener;

pub use http::posted_events;
pub use kafka::flume_event;
use skep_core::{IoContext, Result};
pub use text::{Decoding, charset};

use crate::channel::Outlet;
use crate::config::Section;
use crate::log;

/// The most clients that a network source serves at once.
const MOST_CONNECTIONS: usize = 256;

pub trait Source: Send {
    /// What it reads, if it keeps positions there. They are stored under this text and not under the source's name,
    /// since nearly every agent is called `a1`.
    fn input(&self) -> Option<String> {
        None
    }

    /// Whether several sources can divide the input among themselves.
    fn shares_input(&self) -> bool {
        false
    }

    fn run(self: Box<Self>, outlet: Outlet) -> Result<()>;
}

type Configure = fn(&Section) -> Result<Box<dyn Source>>;

const KINDS: [(&str, &str, Configure); 6] = [
    ("spooldir", "source.SpoolDirectorySource", spool::configure),
    ("taildir", "source.taildir.TaildirSource", taildir::configure),
    ("exec", "source.ExecSource", exec::configure),
    ("netcat", "source.NetcatSource", netcat::configure),
    ("http", "source.http.HTTPSource", http::configure),
    ("kafka", "source.kafka.KafkaSource", kafka::configure),
];

pub fn configure(section: &Section) -> Result<Box<dyn Source>> {
    let others = "avro thrift jms seq netcatudp syslogtcp syslogudp multiport_syslogtcp";
    section.kind("type", None, &KINDS, others)?(section)
}

/// Where a network source listens.
struct Address {
    host: String,
    port: u16,
    place: String,
}

impl Address {
    fn configure(section: &Section) -> Result<Self> {
        section.required("port")?;
        let port = section.bounded("port", 0..=u16::MAX.into())?.unwrap_or_default() as u16;
        // Java takes `localhost` to be this address, where the resolver may give IPv6's first.
        let host = section.text("bind").filter(|host| *host != "localhost").unwrap_or("127.0.0.1").to_owned();
        Ok(Self { host, port, place: section.place("port") })
    }

    /// The listener does not block.
    fn listen(&self, outlet: &Outlet) -> Result<TcpListener> {
        let listen = || {
            let listener = TcpListener::bind((&*self.host, self.port))?;
            log::info(format!("{} listens on {}", outlet.name, listener.local_addr()?));
            listener.set_nonblocking(true).map(|()| listener)
        };
        listen().naming(format!("{}:{}", self.host, self.port)).map_err(|error| error.within(&self.place))
    }
}
