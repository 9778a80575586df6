//! Connections to workers, kept for the next fetch. A task makes one fetch for each task of the stage before it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ballista_core::client::BallistaClient;
use ballista_core::client_pool::{BallistaClientPool, PooledClient};
use ballista_core::error::Result;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::utils::GrpcClientConfig;
use skep_core::lock;

use crate::LARGEST_MESSAGE;
use crate::link::Link;

const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// How often a fetch is tried before its worker counts as lost, and the milliseconds between two tries.
const TRIES: (u8, u64) = (3, 200);
/// The bytes that may be on their way in one connection. Each has one fetch at a time, so a slow reader holds up no other.
const WINDOW: u32 = 4 << 20;

type Idle = Vec<((String, u16), Instant, BallistaClient)>;

pub struct Pool {
    link: Link,
    idle: Arc<Mutex<Idle>>,
}

impl Pool {
    pub fn new(link: &Link) -> Self {
        Self { link: link.clone(), idle: Arc::default() }
    }

    pub async fn take(&self, host: &str, port: u16) -> Result<PooledClient> {
        self.evict_idle().await;
        let worker = (host.to_owned(), port);
        let kept = lock(&self.idle).extract_if(.., |(own, ..)| *own == worker).next();
        let client = match kept {
            Some((.., client)) => client,
            None => {
                let (dialer, is_secure) =
                    (Arc::new(BallistaConfigGrpcEndpoint::new(self.link.dialer())), self.link.is_secure());
                BallistaClient::try_new(
                    host,
                    port,
                    LARGEST_MESSAGE,
                    is_secure,
                    Some(dialer),
                    TRIES.0,
                    TRIES.1,
                    WINDOW,
                    WINDOW,
                )
                .await?
            }
        };
        let idle = Arc::clone(&self.idle);
        Ok(PooledClient::new(client, Box::new(move |client| lock(&idle).push((worker, Instant::now(), client)))))
    }
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Pool")
    }
}

#[async_trait::async_trait]
impl BallistaClientPool for Pool {
    async fn acquire(
        &self,
        host: &str,
        port: u16,
        _: &GrpcClientConfig,
        _: Option<Arc<BallistaConfigGrpcEndpoint>>,
    ) -> Result<PooledClient> {
        self.take(host, port).await
    }

    async fn evict_idle(&self) {
        lock(&self.idle).retain(|(_, since, _)| since.elapsed() < LONGEST_IDLE);
    }
}
