//! `skep cluster worker`. It asks the scheduler for tasks, and serves their rows to other workers and to clients.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::serde::protobuf::{ExecutorRegistration, ExecutorStoppedParams};
use ballista_core::serde::scheduler::{ExecutorOperatingSystemSpecification, ExecutorSpecification};
use ballista_core::serde::{BallistaCodec, BallistaLogicalExtensionCodec};
use ballista_core::utils::default_config_producer;
use ballista_executor::execution_engine::DefaultExecutionEngine;
use ballista_executor::execution_loop::poll_loop;
use ballista_executor::executor::Executor;
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::ExecutorHealth;
use ballista_executor::metrics::LoggingMetricsCollector;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skep_core::{Error, IoContext, Result, Settings};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use crate::LARGEST_MESSAGE;
use crate::link::{Link, cause, with_port};
use crate::pool::Pool;
use crate::stage::Codec;
use crate::task::Planner;

/// The wait between two requests for work grows from the one to the other as the worker stays idle.
const PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(40)];

pub struct Worker<'a> {
    pub scheduler: &'a str,
    /// Where it listens.
    pub address: &'a str,
    /// How many tasks it runs at once.
    pub cores: usize,
    /// For the rows that tasks give.
    pub folder: &'a Path,
    pub planner: Arc<Planner>,
}

/// The next stage becomes ready a moment after a task has ended, maybe elsewhere.
async fn prod(executor: Arc<Executor>, poll: Arc<Notify>) {
    let mut busy = Instant::now();
    loop {
        tokio::time::sleep((busy.elapsed() / 50).clamp(PAUSES[0], PAUSES[1])).await;
        busy = if executor.active_task_count() > 0 { Instant::now() } else { busy };
        poll.notify_one();
    }
}

/// Runs until the process is told to stop. `ready` is told where the others reach it.
pub fn work(worker: Worker, settings: &Settings, ready: impl FnOnce(SocketAddr)) -> Result<()> {
    // A merge reads from every task of the stage before it at once.
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: getrlimit(Resource::Nofile).maximum, ..getrlimit(Resource::Nofile) },
    );
    let (link, folder) = (Link::new(settings)?, worker.folder.to_string_lossy().into_owned());
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(async {
        let (mut server, mut own, connections) = link.listen(worker.address).await?;
        let mut scheduler = link.scheduler(worker.scheduler).await?;
        if own.ip().is_unspecified() {
            let route = tokio::net::TcpStream::connect(with_port(worker.scheduler)).await.and_then(|it| it.local_addr());
            own.set_ip(route.naming(worker.scheduler)?.ip());
        }
        let registration = ExecutorRegistration {
            id: ballista_core::ids::new_instance_id(),
            host: own.to_string().rsplit_once(':').map(|(host, _)| host.to_owned()),
            port: own.port().into(),
            grpc_port: own.port().into(),
            specification: Some(ExecutorSpecification::default().with_vcores(worker.cores as u32).into()),
            os_info: Some(ExecutorOperatingSystemSpecification::default().into()),
            ballista_protocol_version: ballista_core::BALLISTA_PROTOCOL_VERSION,
        };
        let environment = RuntimeEnvBuilder::new().with_temp_file_path(&folder).build_arc().map_err(Error::execution)?;
        let (environment, config) = (Arc::new(move |_: &_| Ok(Arc::clone(&environment))), Arc::new(default_config_producer));
        let (engine, metrics) = (DefaultExecutionEngine::with_client_pool(Arc::new(Pool::new(&link))), LoggingMetricsCollector::default());
        let (engine, metrics) = (Arc::new(engine), Arc::new(metrics));
        let executor = Arc::new(Executor::new(registration, &folder, environment, config, Arc::default(), metrics, worker.cores, engine));
        let codec: BallistaCodec =
            BallistaCodec::new(Arc::new(BallistaLogicalExtensionCodec::default()), Arc::new(Codec::for_worker(Arc::clone(&worker.planner))));
        let rows = FlightServiceServer::new(BallistaFlightService::new(folder)).max_encoding_message_size(LARGEST_MESSAGE);
        let (poll, mut terminated) = (Arc::new(Notify::new()), signal(SignalKind::terminate()).naming("signals")?);
        tokio::spawn(prod(Arc::clone(&executor), Arc::clone(&poll)));
        let asking = poll_loop(scheduler.clone(), Arc::clone(&executor), codec, Some(poll), None, ExecutorHealth::new());
        ready(own);
        let outcome = tokio::select! {
            outcome = asking => outcome.map_err(Error::execution),
            outcome = server.add_service(rows).serve_with_incoming(connections) => outcome.map_err(|it| Error::execution(cause(&it))),
            _ = terminated.recv() => Ok(()),
            _ = tokio::signal::ctrl_c() => Ok(()),
        };
        // So that its tasks are given to others at once.
        let farewell = ExecutorStoppedParams { executor_id: executor.metadata.id.clone(), reason: "stopped".to_owned() };
        drop(tokio::time::timeout(Duration::from_secs(2), scheduler.executor_stopped(farewell)).await);
        outcome
    });
    runtime.shutdown_background();
    outcome
}
