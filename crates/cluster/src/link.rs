//! Who may talk to whom. Ballista's calls have no authentication, and a task can run any program. So without a secret, only
//! this machine's own user is let in. With one, every connection is TLS in which both ends show the key that it gives.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ballista_core::extension::EndpointOverrideFn;
use ballista_core::serde::protobuf::GetJobStatusParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use futures::{Stream, StreamExt};
use rcgen::{CertificateParams, KeyPair, PKCS_ED25519};
use sha2::{Digest, Sha256};
use skep_core::settings::CLUSTER_SECRET;
use skep_core::{Error, IoContext, Result, Settings};
use tokio::net::{TcpListener, TcpStream};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};

use crate::{LARGEST_MESSAGE, USUAL_PORT};

/// Anyone who can connect sees the certificate, and can then try secrets against it at leisure.
const SHORTEST_SECRET: usize = 32;
/// In the certificate.
const NAME: &str = "skep";
/// What comes before an Ed25519 key in PKCS #8. See RFC 8410.
const KEY_START: [u8; 16] = [0x30, 0x2E, 2, 1, 0, 0x30, 5, 6, 3, 0x2B, 0x65, 0x70, 4, 0x22, 4, 0x20];
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A peer that does not answer a ping for this long is gone.
const SILENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Link(Option<(Certificate, Identity)>);

/// The innermost, as the outer ones say only "transport error".
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    innermost.split(" (os error").next().unwrap_or_default().to_owned()
}

pub fn with_port(address: &str) -> String {
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if has_port { address.to_owned() } else { format!("{address}:{USUAL_PORT}") }
}

/// Without a secret, another user's scheduler could run programs here, or would be sent a session's keys.
async fn check_own(address: &str) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    if tokio::net::lookup_host(address).await?.any(|place| !place.ip().is_loopback()) {
        return Err("it is not on loopback".into());
    }
    let socket = TcpStream::connect(address).await?;
    // A socket has no user until it has been accepted.
    let deadline = std::time::Instant::now() + CONNECT_TIME;
    while std::time::Instant::now() < deadline {
        if skep_thrift::owner::is_own_user(socket.local_addr()?, socket.peer_addr()?) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Err("it is another user's".into())
}

impl Link {
    pub fn new(settings: &Settings) -> Result<Self> {
        let secret = settings.text(&CLUSTER_SECRET);
        if secret.is_empty() {
            return Ok(Self(None));
        } else if secret.chars().count() < SHORTEST_SECRET {
            let error =
                Error::semantic(format!("`{}` needs at least {SHORTEST_SECRET} characters", CLUSTER_SECRET.name));
            return Err(error.with_hint("`openssl rand -hex 32` makes one"));
        }
        let key = [&KEY_START[..], &Sha256::digest(format!("skep cluster\0{secret}"))].concat();
        let key = KeyPair::from_pkcs8_der_and_sign_algo(&key.into(), &PKCS_ED25519).map_err(Error::internal)?;
        let certificate = CertificateParams::new([NAME.to_owned()]).and_then(|it| it.self_signed(&key));
        let certificate = certificate.map_err(Error::internal)?.pem();
        Ok(Self(Some((Certificate::from_pem(&certificate), Identity::from_pem(&certificate, key.serialize_pem())))))
    }

    pub fn is_secure(&self) -> bool {
        self.0.is_some()
    }

    pub fn dialer(&self) -> EndpointOverrideFn {
        let keys = self.0.clone();
        Arc::new(move |endpoint: Endpoint| {
            let endpoint = endpoint
                .connect_timeout(CONNECT_TIME)
                .http2_keep_alive_interval(SILENCE / 2)
                .keep_alive_timeout(SILENCE);
            let Some((certificate, identity)) = keys.clone() else { return Ok(endpoint) };
            let tls = ClientTlsConfig::new().ca_certificate(certificate).identity(identity).domain_name(NAME);
            Ok(endpoint.tls_config(tls.timeout(CONNECT_TIME))?)
        })
    }

    pub async fn scheduler(&self, address: &str) -> Result<SchedulerGrpcClient<Channel>> {
        let (address, scheme) = (with_port(address), if self.is_secure() { "https" } else { "http" });
        let connect = async {
            if !self.is_secure() {
                check_own(&address).await?;
            }
            let endpoint = self.dialer()(Endpoint::from_shared(format!("{scheme}://{address}"))?.tcp_nodelay(true))?;
            let mut scheduler = SchedulerGrpcClient::new(endpoint.connect().await?);
            // A server that turns us away does so only now.
            tokio::time::timeout(CONNECT_TIME, scheduler.get_job_status(GetJobStatusParams::default())).await??;
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(scheduler)
        };
        let scheduler = connect.await.map_err(|error| {
            let (cause, failure) = (cause(&*error), format!("cannot reach the scheduler at {address}"));
            let hint = format!("both ends need the same `{}`, or else the same user", CLUSTER_SECRET.name);
            let failure = Error::execution(format!("{failure}: {cause}"));
            if cause.contains("refused") || cause.contains("lookup") { failure } else { failure.with_hint(hint) }
        })?;
        Ok(scheduler.max_decoding_message_size(LARGEST_MESSAGE).max_encoding_message_size(LARGEST_MESSAGE))
    }

    /// A server, where it listens, and the connections that it admits.
    pub async fn listen(
        &self,
        address: &str,
    ) -> Result<(Server, SocketAddr, impl Stream<Item = std::io::Result<TcpStream>> + use<>)> {
        let places: Vec<_> = tokio::net::lookup_host(address).await.naming(address)?.collect();
        if !self.is_secure() && places.iter().any(|place| !place.ip().is_loopback()) {
            let error = Error::semantic(format!("other machines could run programs here through {address}"));
            return Err(error.with_hint(format!("set `{}` on every machine of the cluster", CLUSTER_SECRET.name)));
        }
        let listener = TcpListener::bind(&places[..]).await.naming(address)?;
        let (own, is_secure) = (listener.local_addr().naming(address)?, self.is_secure());
        let is_own =
            move |socket: &TcpStream| socket.peer_addr().is_ok_and(|peer| skep_thrift::owner::is_own_user(own, peer));
        let admits =
            move |socket: &std::io::Result<_>| std::future::ready(is_secure || socket.as_ref().is_ok_and(is_own));
        let mut server = Server::builder();
        if let Some((certificate, identity)) = self.0.clone() {
            let tls = ServerTlsConfig::new().identity(identity).client_ca_root(certificate).timeout(CONNECT_TIME);
            server = server.tls_config(tls).map_err(Error::internal)?;
        }
        Ok((server, own, TcpIncoming::from(listener).with_nodelay(Some(true)).filter(admits)))
    }
}
