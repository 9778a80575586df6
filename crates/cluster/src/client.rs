//! Sends a statement to the scheduler, and fetches its rows from the workers.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::operator_metric::Metric;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{self, ExecuteQueryParams, KeyValuePair, PartitionLocation, execute_query_params};
use datafusion_proto::physical_plan::AsExecutionPlan;
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::TryStreamExt;
use prost::Message;
use skep_core::settings::CLUSTER;
use skep_core::{Error, Noticed, Notices, Result, Settings};
use skep_exec::{Prepared, Stages, from_wire};
use skep_functions::from_engine;
use skep_warehouse::Pin;
use tokio::sync::mpsc::{Sender, channel};
use tonic::transport::Channel;

use crate::link::{Link, cause, with_port};
use crate::pool::Pool;
use crate::stage::{self, Codec, Order, StageExec};
use crate::task::{START_AGAIN, unpack};

/// How often a job is started, while workers keep dying under it.
const ATTEMPTS: usize = 4;

pub struct Job {
    pub stages: Stages,
    pub brief: Vec<u8>,
    /// Whether the last stage writes its rows.
    pub writes: bool,
    pub notices: Arc<Notices>,
    /// Keeps the files that the workers read.
    pub pin: Pin,
}

struct Client {
    scheduler: SchedulerGrpcClient<Channel>,
    address: String,
    workers: Pool,
    /// The job that the workers may be running, or have rows of.
    open_job: Option<String>,
}

enum Failure {
    /// Starting again may help.
    Lost(Error),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl Job {
    /// Nothing is sent before the first row is asked for.
    pub fn prepare(self, settings: &Settings) -> Result<Prepared> {
        let (address, link, job) = (with_port(settings.text(&CLUSTER)), Link::new(settings)?, Arc::new(self));
        Arc::clone(&job).stages.outcome(job.writes, move || {
            let (sender, mut receiver) = channel(2);
            // The engine's own threads serve no sockets.
            std::thread::spawn(move || {
                let runtime =
                    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal);
                let outcome = runtime.and_then(|runtime| runtime.block_on(job.run(address, link, &sender)));
                drop(sender.blocking_send(outcome.map(|()| None)));
            });
            let ended = || Some(Err(Error::internal("the cluster's client has stopped")));
            Box::pin(futures::stream::poll_fn(move |waker| {
                receiver.poll_recv(waker).map(|next| next.map_or_else(ended, Result::transpose))
            }))
        })
    }

    async fn run(&self, address: String, link: Link, rows: &Sender<Result<Option<RecordBatch>>>) -> Result<()> {
        let mut client =
            Client { scheduler: link.scheduler(&address).await?, address, workers: Pool::new(&link), open_job: None };
        let outcome = tokio::select! {
            outcome = self.run_with(&mut client, rows) => outcome,
            () = rows.closed() => Ok(()),
        };
        client.close_job().await;
        outcome
    }

    async fn run_with(&self, client: &mut Client, rows: &Sender<Result<Option<RecordBatch>>>) -> Result<()> {
        let Self { stages, .. } = self;
        let mut order = Order::default();
        (order.brief, order.fingerprint) = (self.brief.clone().into(), stages.fingerprint());
        for stage in stages.subqueries.iter().copied() {
            let value =
                stages.value_of(stage, &self.gather(client, stage, stages.all[stage].schema(), &order, None).await?)?;
            order.values.push((&value).try_into().map_err(Error::internal)?);
        }
        let (last, schema) = (stages.all.len() - 1, stages.result_schema(self.writes)?);
        for batch in self.gather(client, last, schema, &order, Some(rows).filter(|_| !self.writes)).await? {
            drop(rows.send(Ok(Some(batch))).await);
        }
        Ok(())
    }

    /// Sends the rows of a stage on as they come, or else gives them all. Once some have gone, it cannot start again.
    async fn gather(
        &self,
        client: &mut Client,
        stage: usize,
        schema: SchemaRef,
        order: &Order,
        rows: Option<&Sender<Result<Option<RecordBatch>>>>,
    ) -> Result<Vec<RecordBatch>> {
        let plan = StageExec::job(&self.stages, stage, &schema, order).map_err(from_engine)?;
        let plan =
            PhysicalPlanNode::try_from_physical_plan(plan, &Codec::default()).map_err(from_engine)?.encode_to_vec();
        let mut attempts = 1..ATTEMPTS;
        loop {
            let (mut kept, mut has_sent) = (Vec::new(), false);
            let attempt = async {
                let places = client.execute(plan.clone()).await?;
                let noticed = client.noticed().await?;
                for place in places {
                    let mut batches = client.fetch(&place).await?;
                    while let Some(batch) = batches.try_next().await.map_err(|error| lost(&place, &error))? {
                        let batch = from_wire(&batch, &schema).map_err(from_engine)?;
                        has_sent |= rows.is_some();
                        match rows {
                            Some(rows) => drop(rows.send(Ok(Some(batch))).await),
                            None => kept.push(batch),
                        }
                    }
                }
                Ok(noticed.into_iter().try_for_each(|noticed| self.notices.take_over(noticed))?)
            };
            let outcome = attempt.await;
            client.close_job().await;
            match outcome {
                Ok(()) => return Ok(kept),
                Err(Failure::Lost(_)) if !has_sent && attempts.next().is_some() => {}
                Err(Failure::Lost(error) | Failure::Final(error)) => return Err(error),
            }
        }
    }
}

fn lost(place: &PartitionLocation, error: &(dyn std::error::Error + 'static)) -> Failure {
    let worker =
        place.executor_meta.as_ref().map(|worker| format!("{}:{}", worker.host, worker.port)).unwrap_or_default();
    Failure::Lost(Error::execution(format!("cannot fetch rows from the worker at {worker}: {}", cause(error))))
}

impl Client {
    fn failed(&self, status: tonic::Status) -> Error {
        let cause = std::error::Error::source(&status).map_or(status.message().to_owned(), cause);
        Error::execution(format!("the scheduler at {}: {cause}", self.address))
    }

    /// Gives where the rows are, in their order.
    async fn execute(&mut self, plan: Vec<u8>) -> Result<Vec<PartitionLocation>, Failure> {
        let settings = [("planner.adaptive.enabled", "false"), ("scheduler.max_partitions_per_task", "1")];
        let settings =
            settings.map(|(key, value)| KeyValuePair { key: format!("ballista.{key}"), value: Some(value.to_owned()) });
        let (query, session_id) = (Some(execute_query_params::Query::PhysicalPlan(plan)), "skep".to_owned());
        let mut request = tonic::Request::new(ExecuteQueryParams {
            query,
            settings: settings.into(),
            session_id,
            ..Default::default()
        });
        ballista_core::version::insert_version_header(request.metadata_mut());
        let mut news = self.scheduler.execute_query_push(request).await.map_err(|it| self.failed(it))?.into_inner();
        while let Some(next) = news.message().await.map_err(|status| self.failed(status))? {
            let Some(protobuf::JobStatus { job_id, status, .. }) = next.status else { continue };
            self.open_job = Some(job_id);
            match status {
                Some(Status::Successful(mut job)) => {
                    job.partition_location.sort_by_key(|place| place.partition_id.as_ref().map(|id| id.partition_id));
                    return Ok(job.partition_location);
                }
                Some(Status::Failed(job)) if job.error.contains(START_AGAIN) => {
                    return Err(Failure::Lost(Error::execution(START_AGAIN)));
                }
                Some(Status::Failed(job)) => {
                    let other = || Error::execution(format!("the cluster at {}: {}", self.address, job.error.trim()));
                    return Err(unpack(&job.error).unwrap_or_else(other).into());
                }
                _ => {}
            }
        }
        Err(Error::execution(format!("the scheduler at {} has stopped", self.address)).into())
    }

    /// Once for each task, however often it has run.
    async fn noticed(&mut self) -> Result<Vec<Noticed>> {
        let request = protobuf::GetJobMetricsParams { job_id: self.open_job.clone().unwrap_or_default() };
        let stages = self.scheduler.get_job_metrics(request).await.map_err(|it| self.failed(it))?.into_inner().stages;
        let own = stages.into_iter().flat_map(|it| it.operators).filter(|it| it.operator_type == stage::NAME);
        let reports = own.flat_map(|it| it.metrics).filter_map(|metric| {
            let Metric::Count(counter) = metric.metric? else { return None };
            let (stage, task, noticed): (usize, usize, Noticed) = serde_json::from_str(&counter.name).ok()?;
            Some(((stage, task), noticed))
        });
        Ok(BTreeMap::from_iter(reports).into_values().collect())
    }

    async fn fetch(
        &self,
        place: &PartitionLocation,
    ) -> Result<datafusion::execution::SendableRecordBatchStream, Failure> {
        let (worker, partition) =
            (place.executor_meta.clone().unwrap_or_default(), place.partition_id.clone().unwrap_or_default());
        let fetch = async {
            let mut client = self.workers.take(&worker.host, worker.port as u16).await?;
            client.fetch_partition(&worker.id, &partition.into(), place.file_id, place.layout(), false).await
        };
        fetch.await.map_err(|error| lost(place, &error))
    }

    /// What this fails to remove, the scheduler does in time.
    async fn close_job(&mut self) {
        let Some(job_id) = self.open_job.take() else { return };
        drop(self.scheduler.cancel_job(protobuf::CancelJobParams { job_id: job_id.clone() }).await);
        drop(
            self.scheduler.clean_job_data(protobuf::CleanJobDataParams { job_id, remove_stage_ids: Vec::new() }).await,
        );
    }
}
