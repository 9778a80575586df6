//! Escapes in a sink's path: `%Y` for the event's time, `%{name}` for a header, and `%[IP]` for this machine.

use std::io::Write;

use skep_core::{Error, Result, strings};
use skep_values::date_pattern::DatePattern;
use skep_values::time::{self, Zone};

use crate::config::{self, Section};
use crate::event::Events;
use crate::{host, log};

#[rustfmt::skip]
const DATES: [(char, &str); 21] = [
    ('a', "EEE"), ('A', "EEEE"), ('b', "MMM"), ('B', "MMMM"), ('c', "EEE MMM d HH:mm:ss yyyy"), ('d', "dd"), ('e', "d"),
    ('D', "MM/dd/yy"), ('H', "HH"), ('I', "hh"), ('j', "DDD"), ('k', "H"), ('l', "h"), ('m', "MM"), ('n', "M"),
    ('M', "mm"), ('p', "a"), ('S', "ss"), ('y', "yy"), ('Y', "yyyy"), ('z', "ZZZ"),
];
/// In milliseconds: the years 1 to 9999.
const TIMES: std::ops::Range<i64> = -62_135_596_800_000..253_402_300_800_000;
/// Of a name in a path, leaving room for a file's number and suffix. And of all that escapes add to a path.
const LONGEST_NAME: usize = 200;
const LONGEST_PATH: usize = 1000;

enum Piece {
    Literal(String),
    Header(String),
    Date(DatePattern),
    Seconds,
    Milliseconds,
}

pub struct Template(Vec<Piece>);

/// How a sink tells an event's time.
pub struct Clock {
    sink: String,
    zone: Zone,
    ignores_header: bool,
    /// The seconds in the unit, how many units are rounded to, and how many make the next larger one.
    rounding: Option<(i64, i64, i64)>,
}

impl Clock {
    pub fn configure(section: &Section) -> Result<Self> {
        let zone = section.optional("timeZone", config::zone)?.unwrap_or(section.zone());
        section.moot("roundUnit roundValue");
        let mut rounding = None;
        if section.flag("round", false)? {
            let units = [("second", (1, 60)), ("minute", (60, 60)), ("hour", (3600, 24))];
            let (unit, cycle) = section.choice("roundUnit", Some("second"), &units)?;
            rounding = Some((unit, section.bounded("roundValue", 1..=cycle as u64)?.unwrap_or(1) as i64, cycle));
        }
        let ignores_header = section.flag("useLocalTimeStamp", false)?;
        Ok(Self { sink: section.name().to_owned(), zone, ignores_header, rounding })
    }

    /// Flume would stall on an event without a time, and all the others behind it.
    fn time_of(&self, events: &Events) -> i64 {
        if !self.ignores_header {
            if let Some(time) = events.timestamp().filter(|time| TIMES.contains(time)) {
                return time;
            }
            log::warn(format!(
                "{}: some events have no valid `timestamp` header, and are filed by their arrival",
                self.sink
            ));
        }
        skep_core::now()
    }

    /// Seconds since 1970, rounded down on the zone's clocks.
    fn rounded(&self, milliseconds: i64) -> i64 {
        let seconds = milliseconds.div_euclid(1000);
        let Some((unit, step, cycle)) = self.rounding else { return seconds };
        let clock = seconds + self.zone.offset_at(seconds);
        let past = clock.rem_euclid(unit * cycle) % (unit * step);
        // The clocks may have been changed since then.
        match self.zone.offset_at(seconds - past) == clock - seconds {
            true => seconds - past,
            false => clock - past - self.zone.offset_of_clock(clock - past),
        }
    }

    /// Appends the template's text for these events. `time` is found when it is first needed, and then kept.
    pub fn expand(&self, template: &Template, events: &Events, time: &mut Option<i64>, out: &mut Vec<u8>) {
        for piece in &template.0 {
            let mut time = || *time.get_or_insert_with(|| self.time_of(events));
            match piece {
                Piece::Literal(text) => out.extend_from_slice(text.as_bytes()),
                Piece::Header(name) => out.extend(events.headers.get(name).map_or("", |value| value).as_bytes()),
                Piece::Date(pattern) => pattern.write(i128::from(self.rounded(time())) * time::SECOND, self.zone, out),
                Piece::Seconds => drop(write!(out, "{}", self.rounded(time()))),
                Piece::Milliseconds => drop(write!(out, "{}", time())),
            }
        }
    }
}

impl Template {
    pub fn parse(mut text: &str) -> Result<Self> {
        let mut pieces = Vec::new();
        while let Some((literal, rest)) = text.split_once('%') {
            let unknown =
                |escape: &str| Error::semantic(format!("there is no escape `%{escape}`")).with_hint("write %% for a %");
            let first = rest.chars().next().ok_or_else(|| unknown(""))?;
            let end = match first {
                '{' => rest.find('}').ok_or_else(|| unknown(rest))? + 1,
                '[' => rest.find(']').ok_or_else(|| unknown(rest))? + 1,
                _ => first.len_utf8(),
            };
            let (escape, date) = (&rest[..end], DATES.iter().find(|(letter, _)| *letter == first));
            let piece = match (first, &*escape.to_ascii_lowercase(), date) {
                (.., Some((_, pattern))) => Piece::Date(DatePattern::new(pattern).map_err(Error::internal)?),
                ('%', ..) => Piece::Literal("%".to_owned()),
                ('s', ..) => Piece::Seconds,
                ('t', ..) => Piece::Milliseconds,
                ('{', ..) => Piece::Header(escape[1..end - 1].to_owned()),
                (_, "[localhost]", _) => Piece::Literal(host::name()),
                (_, "[ip]", _) => Piece::Literal(host::address()?),
                (_, "[fqdn]", _) => Piece::Literal(host::full_name()),
                _ => return Err(unknown(escape)),
            };
            pieces.extend([Piece::Literal(literal.to_owned()), piece]);
            text = &rest[end..];
        }
        pieces.push(Piece::Literal(text.to_owned()));
        Ok(Self(pieces))
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

/// A relative path that stays below its start and that a file system accepts, whatever headers went into it.
pub fn confine(path: &str) -> String {
    let mut confined = String::new();
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    for name in folders.split('/').filter(|name| !["", "."].contains(name)) {
        if confined.len() < LONGEST_PATH {
            confined += &(tame(if name == ".." { "%2E%2E" } else { name }) + "/");
        }
    }
    confined + &tame(file)
}

/// Replaces control characters. A name that has to be cut ends in a checksum of the whole.
fn tame(name: &str) -> String {
    let name = name.replace(|c: char| c.is_ascii_control(), "_");
    match name.len() > LONGEST_NAME {
        true => format!(
            "{}~{:08x}",
            &name[..name.floor_char_boundary(LONGEST_NAME - 9)],
            crc32fast::hash(&strings::to_bytes(&name))
        ),
        false => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn expand(settings: &str, template: &str, time: i64) -> String {
        let config = Config::parse("f", settings.replace(' ', "\n").as_bytes(), &[]).unwrap();
        let (events, mut out) = (Events::one([("timestamp".to_owned(), time.to_string())].into(), b""), Vec::new());
        Clock::configure(&config.root()).unwrap().expand(
            &Template::parse(template).unwrap(),
            &events,
            &mut None,
            &mut out,
        );
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn times_are_shown_and_rounded_on_the_zone_s_clocks() {
        let time = 1_709_647_694_123;
        assert_eq!(
            expand("timeZone=UTC", "%a %A %b %B|%c|%d %e %D %H %I %j %k %l %m %n %M %p %s %S %t %y %Y %z %%", time),
            "Tue Tuesday Mar March|Tue Mar 5 14:08:14 2024|05 5 03/05/24 14 02 065 14 2 03 3 08 PM 1709647694 14 \
             1709647694123 24 2024 +0000 %"
        );
        assert_eq!(expand("timeZone=Asia/Kolkata round=true roundUnit=minute roundValue=7", "%H%M%S", time), "193500");
        assert_eq!(
            expand("timeZone=GMT+5:30 round=true roundUnit=hour roundValue=6", "%H%M %s", time),
            "1800 1709641800"
        );
        // At 05:30 on the day when 02:00 was skipped.
        let spring = "timeZone=America/New_York round=true roundUnit=hour roundValue=12";
        assert_eq!(expand(spring, "%d %H", 1_710_063_000_000), "10 00");
    }

    #[test]
    fn no_path_climbs_or_outgrows_the_file_system() {
        let (pieces, mut random) = (["/", ".", "..", "a", "\0", "\n", &"中".repeat(90)], fastrand::Rng::with_seed(8));
        for _ in 0..3000 {
            let path: String = (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let confined = confine(&path) + ".1";
            let is_sound = |name: &str| !["", ".", ".."].contains(&name) && name.len() < 210 && !name.contains('\0');
            assert!(confined.split('/').all(is_sound) && confined.len() < 1500, "{path:?}");
        }
    }
}
