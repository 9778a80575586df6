//! Interceptors, which change, mark or drop a source's events.

use skep_core::{Error, Result, strings};
use skep_values::date_pattern::DatePattern;
use skep_values::time::Zone;

use crate::config::{Section, regex};
use crate::event::{Events, Headers, TIMESTAMP};
use crate::{host, log};

/// Adds what becomes of the events to a list.
pub type Interceptor = Box<dyn FnMut(Events, &mut Vec<Events>) + Send>;

type Configure = fn(&Section) -> Result<Interceptor>;

const KINDS: [(&str, &str, Configure); 6] = [
    ("timestamp", "interceptor.TimestampInterceptor", timestamp),
    ("host", "interceptor.HostInterceptor", host),
    ("static", "interceptor.StaticInterceptor", fixed),
    ("regex_filter", "interceptor.RegexFilteringInterceptor", filter),
    ("regex_extractor", "interceptor.RegexExtractorInterceptor", extractor),
    ("search_replace", "interceptor.SearchAndReplaceInterceptor", replace),
];

pub fn configure(section: &Section) -> Result<Interceptor> {
    section.kind("type", None, &KINDS, "remove_header")?(section)
}

fn header(
    section: &Section,
    name: &str,
    preserves: bool,
    value: impl Fn() -> String + Send + 'static,
) -> Result<Interceptor> {
    let (name, preserves) = (name.to_owned(), section.flag("preserveExisting", preserves)?);
    Ok(Box::new(move |mut events, out| {
        if !preserves || !events.headers.contains_key(&name) {
            events.headers.insert(name.clone(), value());
        }
        out.push(events);
    }))
}

fn timestamp(section: &Section) -> Result<Interceptor> {
    header(section, section.text("headerName").unwrap_or(TIMESTAMP), false, || skep_core::now().to_string())
}

fn host(section: &Section) -> Result<Interceptor> {
    let value = if section.flag("useIP", true)? { host::address() } else { Ok(host::full_name()) };
    let value = value.map_err(|error| error.within(section.place("useIP")))?;
    header(section, section.text("hostHeader").unwrap_or("host"), false, move || value.clone())
}

fn fixed(section: &Section) -> Result<Interceptor> {
    let value = section.text("value").unwrap_or("value").to_owned();
    header(section, section.text("key").unwrap_or("key"), true, move || value.clone())
}

/// An event on which a pattern gives up, as after too much backtracking, goes on as it came.
fn give_up(name: &str, pattern: &str) {
    log::warn(format!("{name}: '{pattern}' fails on some events, which pass unchanged"));
}

fn filter(section: &Section) -> Result<Interceptor> {
    let (mut pattern, excludes) = (section.read("regex", Some(".*"), regex)?, section.flag("excludeEvents", false)?);
    let name = section.name().to_owned();
    Ok(Box::new(move |events, out| {
        for body in events.bodies() {
            let found = pattern.find(&strings::from_bytes(body), 0).inspect_err(|_| give_up(&name, pattern.pattern()));
            if found.map_or(true, |found| found.is_some() != excludes) {
                Events::push(out, &events.headers, body);
            }
        }
    }))
}

fn replace(section: &Section) -> Result<Interceptor> {
    let (mut pattern, name) = (section.read("searchPattern", None, regex)?, section.name().to_owned());
    let replacement = section.text("replaceString").unwrap_or_default().to_owned();
    // The pattern has the same groups with an empty alternative, and then matches at once.
    let trial = regex(&format!("|{}", pattern.pattern()))?.replace_all("", &replacement, &mut String::new());
    trial.map_err(|cause| Error::semantic(cause).within(section.place("replaceString")))?;
    let charset = section.optional("charset", skep_formats::Charset::named)?.flatten();
    let mut replaced = String::new();
    Ok(Box::new(move |events, out| {
        for body in events.bodies() {
            replaced.clear();
            let text = charset.map_or_else(|| strings::from_bytes(body), |charset| charset.decode(body));
            let outcome = pattern.replace_all(&text, &replacement, &mut replaced);
            let is_changed = outcome.inspect_err(|_| give_up(&name, pattern.pattern())).is_ok() && replaced != text;
            let mut encoded = Vec::new();
            let body = match charset {
                _ if !is_changed => body.into(),
                None => strings::to_bytes(&replaced),
                Some(charset) => {
                    charset.encode(replaced.as_bytes(), &mut encoded);
                    encoded.into()
                }
            };
            Events::push(out, &events.headers, &body);
        }
    }))
}

/// A header that takes one group of a match. With a pattern, the group is a time and the header its milliseconds.
struct Extracted {
    header: String,
    time: Option<DatePattern>,
}

impl Extracted {
    fn configure(section: &Section) -> Result<Self> {
        let kinds = [
            ("default", "interceptor.RegexExtractorInterceptorPassThroughSerializer", false),
            ("millis", "interceptor.RegexExtractorInterceptorMillisSerializer", true),
        ];
        // Joda's `Y` is the year of the era, and its `ZZ` an offset with a colon.
        let joda =
            |pattern: &str| DatePattern::new(&pattern.replace('Y', "y").replace("ZZ", "XXX")).map_err(Error::semantic);
        let is_time = section.kind("type", Some("default"), &kinds, "")?;
        let time = is_time.then(|| section.read("pattern", None, joda)).transpose()?;
        Ok(Self { header: section.required("name")?.to_owned(), time })
    }

    fn value(&self, group: &str, zone: Zone) -> Option<String> {
        let Some(pattern) = &self.time else { return Some(group.to_owned()) };
        pattern.parse(group.as_bytes(), zone).map(|milliseconds| milliseconds.to_string())
    }
}

fn extractor(section: &Section) -> Result<Interceptor> {
    let (mut pattern, name) = (section.read("regex", None, regex)?, section.name().to_owned());
    section.required("serializers")?;
    let configure = |name| Extracted::configure(&section.section("serializers").section(name));
    let extracted = section.names("serializers").into_iter().map(configure).collect::<Result<Vec<_>>>()?;
    let (zone, groups) = (section.zone(), pattern.groups().min(extracted.len()));
    Ok(Box::new(move |events, out| {
        // Neighbours mostly have the same groups, and then share their headers.
        let (mut last, mut headers) = (vec![None::<String>; groups], Headers::clone(&events.headers));
        for body in events.bodies() {
            let text = strings::from_bytes(body);
            let found = pattern.find(&text, 0).inspect_err(|_| give_up(&name, pattern.pattern())).ok().flatten();
            let group = |index: usize| found.as_ref().and_then(|_| pattern.group(index + 1)).map(|range| &text[range]);
            if !last.iter().map(Option::as_deref).eq((0..groups).map(group)) {
                (last, headers) =
                    ((0..groups).map(|index| group(index).map(str::to_owned)).collect(), events.headers.clone());
                for (extracted, group) in
                    extracted.iter().zip(&last).filter_map(|(it, group)| Some((it, group.as_ref()?)))
                {
                    match extracted.value(group, zone) {
                        Some(value) => drop(headers.insert(extracted.header.clone(), value)),
                        None => {
                            log::warn(format!("{name}: some events' `{}` does not fit its pattern", extracted.header))
                        }
                    }
                }
            }
            Events::push(out, &headers, body);
        }
    }))
}
