//! What the fuzzer calls: every parser here, with no source, sink or file.

use skep_core::Result;

use crate::config::Config;
use crate::event::{Events, Headers};
use crate::interceptor;
use crate::selector::Selector;
use crate::sink::{Clock, Template, confine, delimiter};
use crate::source::{Decoding, charset, flume_event, posted_events};

/// `properties` are those of a source and of a sink, without a prefix. `bytes` are taken for a request, for a message of
/// Kafka's and for lines.
pub fn parse(properties: &[u8], bytes: &[u8]) -> Result<()> {
    let config = Config::parse("fuzz", properties, &[])?;
    let root = config.root();
    // These would ask a name server about this machine.
    if root.pairs().any(|(_, value)| value.to_lowercase().contains("host") || value.contains("%[")) {
        return Ok(());
    }
    let mut list = posted_events(bytes, root.text("contentType").unwrap_or_default()).unwrap_or_default();
    list.extend(flume_event(bytes).map(|(headers, body)| Events::one(headers, body)));
    let (input, output) = (charset(&root, "inputCharset")?, charset(&root, "outputCharset")?);
    let longest = root.bounded("maxLineLength", 1..=1 << 20)?.map(|longest| longest as usize);
    let decoding = Decoding { input, output, longest, ..Decoding::default() };
    list.push(Events::lines(Headers::new(), decoding.apply([bytes, b"\n"].concat())));
    for name in root.names("interceptors") {
        let mut intercept = interceptor::configure(&root.section(name))?;
        std::mem::take(&mut list).into_iter().for_each(|events| intercept(events, &mut list));
    }
    root.optional("delimiter", delimiter)?;
    let (selector, clock) = (Selector::configure(&root, &["a", "b"])?, Clock::configure(&root)?);
    let template = root.read("path", None, Template::parse)?;
    for events in list {
        assert_eq!(events.bodies().count(), events.count());
        selector.choose(&events.headers);
        let mut path = Vec::new();
        clock.expand(&template, &events, &mut None, &mut path);
        assert!(!(confine(&String::from_utf8_lossy(&path)) + ".1").split('/').any(|name| ["", ".."].contains(&name)));
    }
    Ok(())
}
