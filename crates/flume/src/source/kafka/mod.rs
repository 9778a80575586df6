//! The Kafka source. Its offsets commit with the output. The group's own offsets follow them, for other members and
//! for whoever watches the lag.

mod message;
mod settings;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub use message::flume_event;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::error::KafkaResult;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};
use settings::Kafka;
use skep_core::{Error, Result, lock};

use super::Source;
use crate::channel::{Batch, Outlet, Stage};
use crate::config::Section;
use crate::log;

const BATCH_SIZE: usize = 2000;
const BATCH_BYTES: usize = 512 << 10;
/// How often the group is told, and how long it can take to notice that the agent is stopping.
const INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);

pub fn configure(section: &Section) -> Result<Box<dyn Source>> {
    Ok(Box::new(Kafka::configure(section)?))
}

struct Member {
    outlet: Outlet,
    starts_at_end: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// Another cluster's offsets mean nothing here.
    cluster: String,
    batch: Batch,
    /// The next offsets of the partitions that are in the batch, and of those that the group has not been told.
    unsent: BTreeMap<(String, i32), i64>,
    untold: BTreeMap<(String, i32), i64>,
}

impl Progress {
    fn mark_name(&self, topic: &str, partition: i32) -> String {
        format!("{}/{topic}/{partition}", self.cluster)
    }
}

impl Source for Kafka {
    fn input(&self) -> Option<String> {
        Some(format!("the Kafka group `{}`", self.group))
    }

    fn shares_input(&self) -> bool {
        true
    }

    fn run(self: Box<Self>, outlet: Outlet) -> Result<()> {
        let name = outlet.name.clone();
        let failed = |cause| Error::execution(cause).within(&name);

        let member = Member { outlet, starts_at_end: self.starts_at_end, progress: Mutex::default() };
        let consumer: BaseConsumer<Member> = self.client.create_with_context(member).map_err(failed)?;
        consumer.subscribe(&self.topics.iter().map(String::as_str).collect::<Vec<_>>()).map_err(failed)?;
        let (member, mut told) = (consumer.context(), Instant::now());
        while !member.outlet.stop.has_rung() {
            let mut bytes = 0;
            for count in 0..BATCH_SIZE {
                let Some(polled) = consumer.poll(if count == 0 { INTERVAL } else { Duration::from_millis(1) }) else {
                    break;
                };
                let Ok(message) = polled.inspect_err(|cause| member.warn(cause)) else { break };
                let mut progress = member.progress();
                progress.batch.events.push(self.event(&message));
                progress.unsent.insert((message.topic().to_owned(), message.partition()), message.offset() + 1);
                bytes += message.payload_len();
                if bytes >= BATCH_BYTES {
                    break;
                }
            }
            member.send()?;
            if told.elapsed() >= INTERVAL {
                member.tell_group(&consumer)?;
                told = Instant::now();
            }
        }
        member.tell_group(&consumer)
    }
}

impl Member {
    fn warn(&self, cause: impl std::fmt::Display) {
        log::warn(format!("{}: {cause}", self.outlet.name));
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        lock(&self.progress)
    }

    fn send(&self) -> Result<()> {
        let mut progress = self.progress();
        let mut batch = std::mem::take(&mut progress.batch);
        for ((topic, partition), next) in std::mem::take(&mut progress.unsent) {
            batch.mark(&progress.mark_name(&topic, partition), &next)?;
            progress.untold.insert((topic, partition), next);
        }
        self.outlet.send(batch)
    }

    /// Makes what has been read durable, and then commits it in the group. The group is never ahead.
    fn tell_group(&self, consumer: &BaseConsumer<Self>) -> Result<()> {
        self.send()?;
        let untold = std::mem::take(&mut self.progress().untold);
        if untold.is_empty() {
            return Ok(());
        }
        self.outlet.send_and_wait(Batch::default(), Stage::Durable)?;
        let offsets = untold.into_iter().map(|(partition, next)| (partition, Offset::Offset(next))).collect();
        let told =
            TopicPartitionList::from_topic_map(&offsets).and_then(|list| consumer.commit(&list, CommitMode::Async));
        told.unwrap_or_else(|cause| self.warn(cause));
        Ok(())
    }

    /// Starts each partition at the later of its mark and the group's offset, which another member may have moved.
    /// The start is marked too, or after a crash "the end" would lie beyond messages that were never delivered.
    fn take_on(
        &self,
        consumer: &BaseConsumer<Self>,
        partitions: &mut TopicPartitionList,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let marks = self.outlet.marks::<i64>()?;
        let committed = consumer.committed_offsets(partitions.clone(), TIMEOUT)?;
        let mut progress = self.progress();
        progress.cluster =
            consumer.client().fetch_cluster_id(Duration::ZERO).unwrap_or_else(|| progress.cluster.clone());
        for entry in committed.elements() {
            entry.error()?;
            let (topic, partition) = (entry.topic(), entry.partition());
            let group = if let Offset::Offset(next) = entry.offset() { Some(next) } else { None };
            let next = match marks.get(&progress.mark_name(topic, partition)).copied().max(group) {
                Some(next) => next,
                None if self.starts_at_end => consumer.fetch_watermarks(topic, partition, TIMEOUT)?.1,
                None => consumer.fetch_watermarks(topic, partition, TIMEOUT)?.0,
            };
            partitions.set_partition_offset(topic, partition, Offset::Offset(next))?;
            progress.unsent.insert((topic.to_owned(), partition), next);
        }
        Ok(consumer.assign(partitions)?)
    }
}

impl ClientContext for Member {}

impl ConsumerContext for Member {
    /// If the agent has failed meanwhile, the main loop finds out.
    fn rebalance(&self, consumer: &BaseConsumer<Self>, change: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        while change == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS && !self.outlet.stop.has_rung() {
            match self.take_on(consumer, partitions) {
                Ok(()) => {
                    let _ = self.tell_group(consumer);
                    return log::info(format!("{} reads {} partition(s)", self.outlet.name, partitions.count()));
                }
                Err(cause) => self.warn(cause),
            }
            self.outlet.stop.sleep(INTERVAL);
        }
        let _ = self.tell_group(consumer);
        consumer.unassign().unwrap_or_else(|cause| self.warn(cause));
    }

    fn commit_callback(&self, outcome: KafkaResult<()>, _: &TopicPartitionList) {
        outcome.unwrap_or_else(|cause| self.warn(format!("the group's offsets stay behind: {cause}")));
    }
}
