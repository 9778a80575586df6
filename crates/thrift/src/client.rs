//! Calls a server's methods.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use skep_core::{Error, IoContext, Result, strings};

use crate::http::{self, Head};
use crate::transport::{self, PLAIN, SASL_COMPLETE, SASL_OK, SASL_START, Stream};
use crate::{Method, Outcome, Protocol, Reader, machine, malformed, message};

const LARGEST_ANSWER: usize = 1 << 30;
/// An HTTP server may close a connection that has been idle for longer, and a call is not safe to send twice.
const KEEP_ALIVE: Duration = Duration::from_secs(4);
const CONNECT_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Default, PartialEq)]
pub enum Transport {
    #[default]
    Buffered,
    Framed,
    /// With PLAIN.
    Sasl,
    /// At this path.
    Http(String),
}

/// Where a server is, and how to speak to it.
#[derive(Clone, Default)]
pub struct Address {
    pub host: String,
    pub port: u16,
    pub transport: Transport,
    pub protocol: Protocol,
    pub user: String,
    pub password: String,
    pub tls: Option<Arc<rustls::ClientConfig>>,
    /// How long to wait for an answer.
    pub timeout: Option<Duration>,
}

pub struct Client {
    address: Address,
    /// Gone after a failure, which leaves it in the middle of a message, or when an HTTP server has ended it.
    stream: Option<Stream>,
    sequence: i32,
    answered: Instant,
}

impl Address {
    fn authority(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// A server on this machine may listen on loopback alone, so the machine's own names lead there too.
    fn places(&self) -> io::Result<Vec<SocketAddr>> {
        let found = (&*self.host, self.port).to_socket_addrs().map(Vec::from_iter);
        let is_own = |place: &SocketAddr| machine::is_own_address(place.ip());
        if machine::is_own_name(&self.host) || found.as_ref().is_ok_and(|all| all.iter().any(is_own)) {
            let own = found.unwrap_or_default().into_iter().filter(is_own);
            return Ok(own.chain([(Ipv4Addr::LOCALHOST, self.port).into()]).collect());
        }
        found
    }

    fn open(&self) -> io::Result<Stream> {
        let mut socket = Err(ErrorKind::NotFound.into());
        for place in self.places()? {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&place, CONNECT_TIME));
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(self.timeout)?;
        let mut stream = match self.tls.clone() {
            None => transport::buffered(socket),
            Some(config) => {
                let name = self.host.clone().try_into().map_err(malformed)?;
                let connection = rustls::ClientConnection::new(config, name).map_err(malformed)?;
                transport::buffered(rustls::StreamOwned::new(connection, socket))
            }
        };
        if self.transport == Transport::Sasl {
            let login = format!("\0{}\0{}", self.user, self.password);
            transport::send_sasl(&mut stream, SASL_START, PLAIN)?;
            transport::send_sasl(&mut stream, SASL_OK, &strings::to_bytes(&login))?;
            match transport::read_sasl(&mut stream)? {
                (SASL_COMPLETE, _) => {}
                (_, reason) => return Err(io::Error::other(String::from_utf8_lossy(&reason))),
            }
        }
        Ok(stream)
    }

    /// Gives the answer, and whether the connection can be used again.
    fn post(&self, stream: &mut Stream, path: &str, call: &[u8]) -> io::Result<(Vec<u8>, bool)> {
        let (host, login) = (self.authority(), http::basic(&self.user, &self.password));
        let headers =
            [("Host", &*host), ("Content-Type", http::THRIFT), ("X-XSRF-HEADER", "true"), ("Authorization", &login)];
        let headers = &headers[..if self.user.is_empty() { 3 } else { 4 }];
        http::write(stream, &format!("POST /{} HTTP/1.1", path.trim_start_matches('/')), headers, call)?;
        let head = Head::read(stream)?;
        let ([_, status, reason], body) = (&head.line, head.read_body(stream, LARGEST_ANSWER)?);
        if status != "200" {
            let reason =
                if head.has("content-type", "text/plain") { &String::from_utf8_lossy(&body) } else { &**reason };
            return Err(io::Error::other(format!("HTTP {status}: {reason}")));
        }
        Ok((body, !head.is_last()))
    }

    fn explain<T>(&self, outcome: io::Result<T>) -> Result<T> {
        let reworded = outcome.map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::other("the server closed the connection"),
            ErrorKind::WouldBlock => io::Error::other("the server did not answer in time"),
            _ => error,
        });
        reworded.naming(self.authority())
    }
}

impl Client {
    pub fn connect(address: &Address) -> Result<Self> {
        Ok(Self {
            stream: Some(address.explain(address.open())?),
            address: address.clone(),
            sequence: 0,
            answered: Instant::now(),
        })
    }

    /// Whether no failure has left it in the middle of a message.
    pub fn is_open(&self) -> bool {
        self.stream.is_some()
    }

    pub fn call<M: Method>(&mut self, arguments: &M) -> Result<Outcome<M>> {
        let stream = match (self.stream.take(), &self.address.transport) {
            (Some(_), Transport::Http(_)) if self.answered.elapsed() > KEEP_ALIVE => self.address.open(),
            (Some(stream), _) => Ok(stream),
            (None, Transport::Http(_)) => self.address.open(),
            (None, _) => return Err(Error::execution("the connection was lost").within(self.address.authority())),
        };
        let outcome = stream.and_then(|stream| self.exchange(stream, arguments));
        self.answered = Instant::now();
        self.address.explain(outcome)
    }

    fn exchange<M: Method>(&mut self, mut stream: Stream, arguments: &M) -> io::Result<Outcome<M>> {
        self.sequence = self.sequence.wrapping_add(1);
        let (sequence, protocol) = (self.sequence, self.address.protocol);
        let call = message::write_call(protocol, sequence, arguments);
        let read = |input: &mut dyn io::Read| {
            message::read_answer::<M>(sequence, &mut Reader::new(protocol, input, LARGEST_ANSWER))
        };
        let (outcome, goes_on) = match &self.address.transport {
            Transport::Buffered => {
                transport::send(&mut stream, &[], &call)?;
                (read(&mut stream), true)
            }
            Transport::Framed | Transport::Sasl => {
                transport::send_frame(&mut stream, &call)?;
                (read(&mut &transport::read_frame(&mut stream, LARGEST_ANSWER)?[..]), true)
            }
            Transport::Http(path) => {
                let (answer, goes_on) = self.address.post(&mut stream, path, &call)?;
                (read(&mut &answer[..]), goes_on)
            }
        };
        // An exception is a whole message too.
        let is_whole = outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Other);
        self.stream = (goes_on && is_whole).then_some(stream);
        outcome
    }
}
