//! `skep cluster scheduler`. It keeps nothing on the disk, and workers ask it for tasks.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_core::utils::{default_config_producer, default_session_builder};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::create_scheduler;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use skep_core::{Error, Result, Settings};

use crate::LARGEST_MESSAGE;
use crate::link::{Link, cause};
use crate::stage::Codec;

/// A worker whose cores are all busy is heard from every five seconds.
const SILENT_SECONDS: u64 = 12;
/// How long the rows of a job stay on the workers if its client has died, or reads them slowly.
const KEPT_SECONDS: u64 = 12 * 3600;

/// Runs until the process is stopped. `ready` is told where it listens.
pub fn schedule(address: &str, settings: &Settings, ready: impl FnOnce(SocketAddr)) -> Result<()> {
    let link = Link::new(settings)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(64 << 20).enable_all().build();
    runtime.map_err(Error::internal)?.block_on(async {
        let (mut server, own, connections) = link.listen(address).await?;
        let config = SchedulerConfig {
            scheduling_policy: TaskSchedulingPolicy::PullStaged,
            override_physical_codec: Some(Arc::new(Codec::default())),
            executor_timeout_seconds: SILENT_SECONDS,
            expire_dead_executor_interval_seconds: 1,
            no_executors_grace_period_seconds: SILENT_SECONDS,
            finished_job_data_clean_up_interval_seconds: KEPT_SECONDS,
            finished_job_state_clean_up_interval_seconds: 60,
            ..SchedulerConfig::default()
        };
        let cluster = BallistaCluster::new_memory(
            own.to_string(),
            Arc::new(default_session_builder),
            Arc::new(default_config_producer),
        );
        let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await;
        let service = SchedulerGrpcServer::new(scheduler.map_err(Error::internal)?);
        let service = service.max_decoding_message_size(LARGEST_MESSAGE).max_encoding_message_size(LARGEST_MESSAGE);
        ready(own);
        server
            .add_service(service)
            .serve_with_incoming(connections)
            .await
            .map_err(|error| Error::execution(cause(&error)))
    })
}
