//! From a Kafka message to an event.

use rdkafka::Message;
use skep_core::strings;
use skep_formats::read_avro_long as long;

use super::settings::Kafka;
use crate::event::{Events, Headers, TIMESTAMP};
use crate::log;

fn sized<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let length = usize::try_from(long(bytes)?).ok()?;
    bytes.split_off(..length)
}

/// What Flume's Kafka sink and channel write: Avro's map of headers, and then the body.
pub fn flume_event(mut bytes: &[u8]) -> Option<(Headers, &[u8])> {
    let (bytes, mut headers) = (&mut bytes, Headers::new());
    loop {
        let count = long(bytes)?;
        if count == 0 {
            return sized(bytes).filter(|_| bytes.is_empty()).map(|body| (headers, body));
        } else if count < 0 {
            // The block's size.
            long(bytes)?;
        }
        for _ in 0..count.unsigned_abs() {
            headers.insert(strings::from_bytes(sized(bytes)?).into(), strings::from_bytes(sized(bytes)?).into());
        }
    }
}

impl Kafka {
    pub fn event(&self, message: &impl Message) -> Events {
        let payload = message.payload().unwrap_or_default();
        let unpacked = self.has_flume_events.then(|| flume_event(payload));
        if matches!(unpacked, Some(None)) {
            log::warn(format!(
                "some messages of `{}` are not in Flume's format, and are taken as they are",
                message.topic()
            ));
        }
        let (mut headers, body) = unpacked.flatten().unwrap_or((Headers::new(), payload));
        let own =
            [(TIMESTAMP, skep_core::now()), ("partition", message.partition().into()), ("offset", message.offset())];
        for (name, value) in own {
            headers.entry(name.to_owned()).or_insert_with(|| value.to_string());
        }
        if let Some(name) = &self.topic_header {
            headers.entry(name.clone()).or_insert_with(|| message.topic().to_owned());
        }
        headers.extend(message.key().map(|key| ("key".to_owned(), strings::from_bytes(key).into_owned())));
        Events::one(headers, body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flume_s_format_is_read_and_no_damage_to_it_panics() {
        let whole = [b"\x02\x08host\x04w1\x00\x90\x01", &[b'x'; 72][..]].concat();
        assert_eq!(flume_event(&whole), Some(([("host".to_owned(), "w1".to_owned())].into(), &[b'x'; 72][..])));
        assert!((0..whole.len()).all(|length| flume_event(&whole[..length]).is_none()));
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let mut damaged = whole.clone();
            (0..3).for_each(|_| damaged[random.usize(..12)] = random.u8(..));
            assert!(flume_event(&damaged).is_none_or(|(_, body)| damaged.ends_with(body)));
        }
    }
}
