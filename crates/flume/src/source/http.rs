//! The `http` source: a request holds a JSON array of events, and is answered once they are all durable.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde::Deserialize;
use serde_json::Value;
use skep_core::{Error, IoContext, Result, strings};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::{Address, MOST_CONNECTIONS, Source};
use crate::channel::{Batch, Outlet, Stage};
use crate::config::Section;
use crate::event::{Events, LARGEST};

/// For a request's headers, and again for its body.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The bytes of all the requests in progress. Others wait their turn.
const MOST_HELD: usize = 4 * LARGEST;

type Refusal = (StatusCode, String);

struct Http(Address);

pub fn configure(section: &Section) -> Result<Box<dyn Source>> {
    section.kind("handler", Some("json"), &[("json", "source.http.JSONHandler", ())], "")?;
    for key in ["ssl", "enableSSL"] {
        if section.flag(key, false)? {
            return Err(Error::not_implemented("TLS").within(section.place(key)));
        }
    }
    // Jetty's threads and buffers, and a name that the guide's own example gives.
    for part in ["handler", "QueuedThreadPool", "HttpConfiguration", "ServerConnector"] {
        section.section(part).pairs().for_each(drop);
    }
    Ok(Box::new(Http(Address::configure(section)?)))
}

struct Shared {
    outlet: Outlet,
    room: Semaphore,
    stop: UnixStream,
}

impl Source for Http {
    fn run(self: Box<Self>, outlet: Outlet) -> Result<()> {
        let (listener, name) = (self.0.listen(&outlet)?, outlet.name.clone());
        let accept = async {
            let (listener, stop) = (
                TcpListener::from_std(listener)?,
                UnixStream::from_std(outlet.stop.as_fd().try_clone_to_owned()?.into())?,
            );
            let (shared, mut clients) =
                (Arc::new(Shared { outlet, room: Semaphore::new(MOST_HELD), stop }), JoinSet::new());
            loop {
                tokio::select! {
                    _ = shared.stop.readable() => break,
                    Some(_) = clients.join_next() => {}
                    accepted = listener.accept(), if clients.len() < MOST_CONNECTIONS => match accepted {
                        Ok((socket, _)) => drop(clients.spawn(serve(socket, Arc::clone(&shared)))),
                        Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                    },
                }
            }
            drop(listener);
            clients.join_all().await;
            Ok(())
        };
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .and_then(|runtime| runtime.block_on(accept))
            .naming(name)
    }
}

async fn serve(socket: TcpStream, shared: Arc<Shared>) {
    let service = hyper::service::service_fn(|request| async {
        let (status, text) = receive(request, &shared).await.err().unwrap_or_default();
        let mut response = Response::new(if text.is_empty() { text } else { text + "\n" });
        *response.status_mut() = status;
        Ok::<_, Infallible>(response)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(64 << 10).half_close(true);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
    tokio::select! {
        _ = &mut connection => {}
        _ = shared.stop.readable() => {
            // A request that has been taken gets its answer, or its client would send it again.
            connection.as_mut().graceful_shutdown();
            let _ = tokio::time::timeout(Duration::from_secs(5), connection).await;
        }
    }
}

async fn receive(request: Request<Incoming>, shared: &Shared) -> Result<(), Refusal> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, "a request may have at most 16 MB".to_owned());
    let unavailable = || (StatusCode::SERVICE_UNAVAILABLE, "the agent has stopped".to_owned());
    let size = request.body().size_hint().exact().unwrap_or(LARGEST as u64);
    if ![Method::POST, Method::GET].contains(request.method()) {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "use POST".to_owned()));
    } else if size > LARGEST as u64 {
        return Err(too_large());
    }
    let content_type = request
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let _room = shared.room.acquire_many(size as u32).await.map_err(|_| unavailable())?;
    let body = match tokio::time::timeout(TIMEOUT, Limited::new(request.into_body(), LARGEST).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
        _ => return Err((StatusCode::BAD_REQUEST, "the request's body did not arrive".to_owned())),
    };
    let events = posted_events(&body, &content_type).map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
    let outlet = shared.outlet.clone();
    let sent = tokio::task::spawn_blocking(move || outlet.send_and_wait(Batch::of(events), Stage::Durable));
    sent.await.ok().and_then(Result::ok).ok_or_else(unavailable)
}

#[derive(Deserialize)]
struct Posted {
    headers: Option<BTreeMap<String, Value>>,
    body: Option<Value>,
}

/// Flume takes a number or a boolean for a string, too.
fn text(value: Value) -> Result<String, String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        Value::Array(_) | Value::Object(_) => Err("a body or a header must be a string".to_owned()),
    }
}

pub fn posted_events(body: &[u8], content_type: &str) -> Result<Vec<Events>, String> {
    let charset = content_type
        .split(';')
        .find_map(|part| part.trim().strip_prefix("charset="))
        .map(|name| name.trim_matches('"'));
    let json = match charset {
        None | Some("utf-8" | "utf8") => strings::from_bytes(body),
        Some("utf-16") => encoding_rs::UTF_16BE.decode(body).0,
        Some(other) => return Err(format!("the character set {other} is not implemented")),
    };
    let posted: Vec<Posted> = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|cause| format!(r#"expected JSON such as [{{"headers": {{}}, "body": "text"}}]: {cause}"#))?;
    let mut events = Vec::new();
    for Posted { headers, body } in posted {
        let headers = headers
            .into_iter()
            .flatten()
            .map(|(name, value)| Ok((name, text(value)?)))
            .collect::<Result<_, String>>()?;
        Events::push(&mut events, &headers, &strings::to_bytes(&text(body.unwrap_or_default())?));
    }
    Ok(events)
}
