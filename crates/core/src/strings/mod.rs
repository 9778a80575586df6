//! Strings that keep their bytes.
//!
//! Hive copies a STRING untouched, whether or not it is UTF-8, while Arrow's strings must be valid. So a byte that
//! is not part of a valid character, a *stray* byte, is held as one of the last 128 code points of Unicode, and
//! writers turn it back. Those code points count as stray bytes themselves, which makes the mapping reversible.

mod column;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) use column::KEPT;
pub use column::{BytesBuilder, INLINE, TextBuilder, any_may_hold_stray, fit, from_binary};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const STRAY_BASE: u32 = 0x10_FF00;
/// The first byte of every reserved code point.
const RESERVED_LEAD: u8 = 0xF4;

/// The byte that `c` stands for, if it is reserved.
pub fn stray_byte(c: char) -> Option<u8> {
    (c as u32 >= STRAY_BASE + 0x80).then_some(c as u8)
}

fn is_plain(bytes: &[u8]) -> bool {
    skep_values::utf8::is_below_last_plane(bytes)
}

/// Whether [`to_bytes`] could change this text.
pub fn may_hold_stray(text: &[u8]) -> bool {
    memchr::memchr(RESERVED_LEAD, text).is_some()
}

pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if !may_hold_stray(bytes)
        && let Ok(text) = simdutf8::basic::from_utf8(bytes)
    {
        return Cow::Borrowed(text);
    }
    let reserved = |byte: &u8| char::from_u32(STRAY_BASE + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len() * 2);
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match stray_byte(c) {
                Some(_) => text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(reserved)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(reserved));
    }
    Cow::Owned(text)
}

/// Undoes [`from_bytes`].
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !may_hold_stray(text.as_bytes()) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = text.as_bytes().to_vec();
    restore(&mut bytes, 0);
    Cow::Owned(bytes)
}

/// Undoes [`from_bytes`] in place, for all the strings that were written into `bytes` from `start` on.
pub fn restore(bytes: &mut Vec<u8>, start: usize) {
    let Some(first) = memchr::memchr(RESERVED_LEAD, &bytes[start..]) else { return };
    let (mut read, mut written) = (start + first, start + first);
    while read < bytes.len() {
        let (byte, length) = match bytes[read..] {
            [RESERVED_LEAD, 0x8F, high @ (0xBE | 0xBF), low, ..] => (high << 6 | low & 0x3F, 4),
            _ => (bytes[read], 1),
        };
        bytes[written] = byte;
        (read, written) = (read + length, written + 1);
    }
    bytes.truncate(written);
}

/// The file that a user's text names.
pub fn to_path(text: &str) -> PathBuf {
    OsStr::from_bytes(&to_bytes(text)).into()
}

pub fn from_path(path: impl AsRef<Path>) -> String {
    from_bytes(path.as_ref().as_os_str().as_bytes()).into_owned()
}

/// Two digits for each byte, in lower case.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first `count` characters of `text`.
#[inline]
pub fn truncate(text: &str, count: usize) -> &str {
    if text.len() <= count { text } else { text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end]) }
}
