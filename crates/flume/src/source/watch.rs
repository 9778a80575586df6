//! When to look at folders again. What a source does never depends on a notification: one only ends a long pause.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use crate::bell::{Bell, readable};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The pause is short after activity, and grows to the usual one. Then the kernel, if it will, says when to look.
pub struct Watch {
    usual: Duration,
    last: Duration,
    notifications: Option<OwnedFd>,
}

impl Watch {
    pub fn new(usual: Duration) -> Self {
        Self { usual: usual.max(SHORTEST_PAUSE), last: SHORTEST_PAUSE, notifications: system::open() }
    }

    /// Returns sooner if `wake` rings, and tells whether `stop` has. The usual pause is longer for many `files`.
    pub fn pause<'f>(
        &mut self,
        was_busy: bool,
        files: usize,
        mut folders: impl Iterator<Item = &'f str>,
        [stop, wake]: [&Bell; 2],
    ) -> bool {
        let usual = self.usual.max(LONGEST_PAUSE.min(Duration::from_millis(files as u64)));
        let was_idle = !was_busy && self.last >= usual;
        self.last = if was_busy { SHORTEST_PAUSE } else { usual.min(self.last.saturating_mul(3) / 2) };
        let watched = self
            .notifications
            .as_ref()
            .filter(|it| self.last >= usual && folders.all(|folder| system::add(it, folder)));
        // Watches start a round early, so that the last look saw all that came before them.
        let Some(notifications) = watched.filter(|_| was_idle) else { return stop.wait(wake, Some(self.last)) };
        let [stops, _, has_changed] =
            readable([stop.as_fd(), wake.as_fd(), notifications.as_fd()], Some(LONGEST_PAUSE.max(usual)));
        if has_changed {
            while rustix::io::read(notifications, &mut [0; 4096]).is_ok_and(|count| count > 0) {}
            // If it was only a busy neighbour, the next pause is a usual one.
            self.last = usual.saturating_sub(SHORTEST_PAUSE);
        }
        stops
    }
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    use super::OwnedFd;
    use skep_core::strings::to_path;

    pub fn open() -> Option<OwnedFd> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()
    }

    pub fn add(notifications: &OwnedFd, folder: &str) -> bool {
        let changes =
            WatchFlags::CREATE | WatchFlags::MOVE | WatchFlags::DELETE | WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        inotify::add_watch(notifications, to_path(folder), changes | WatchFlags::MOVE_SELF).is_ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::OwnedFd;

    pub fn open() -> Option<OwnedFd> {
        None
    }

    pub fn add(_: &OwnedFd, _: &str) -> bool {
        false
    }
}
