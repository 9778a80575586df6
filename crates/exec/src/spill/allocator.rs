//! What is asked of the allocator and the kernel beyond allocating.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Huge pages pay for themselves once the operators hold this much.
const MUCH: usize = 512 << 20;
const PLENTY: usize = 8 << 30;

static HAS_SMALL_PAGES: AtomicBool = AtomicBool::new(false);

pub fn resident() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: usize = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes << 10)
}

fn refuse_huge_pages(refuses: bool) {
    let unused: libc::c_ulong = 0;
    // SAFETY: it takes only integers.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, libc::c_ulong::from(refuses), unused, unused, unused) };
}

/// A huge page is cleared whole however little of it is used, and a virtual machine has often given its free ones back to
/// the host. That made short statements up to half slower.
pub fn start_with_small_pages() {
    HAS_SMALL_PAGES.store(true, Relaxed);
    refuse_huge_pages(true);
}

/// The allocator gives free pages back after 10 ms, and the next table or sort then pays to touch them again. With memory to
/// spare, it keeps them for longer.
pub fn suit(limit: usize) {
    /// `mi_option_purge_delay`, which the bindings do not name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: it sets a number, which other threads only read.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, if limit >= PLENTY { 500 } else { 10 }) }
}

/// For each step by which what a statement holds has changed.
pub fn adapt(held: usize, limit: usize) {
    if held >= MUCH && HAS_SMALL_PAGES.swap(false, Relaxed) {
        refuse_huge_pages(false);
    }
    // Each thread's heap keeps what it once needed, and a task that holds much moves from thread to thread.
    if resident().is_some_and(|resident| resident > limit / 4 * 3) {
        // SAFETY: any thread may call this at any time.
        unsafe { libmimalloc_sys::mi_collect(true) }
    }
}
