//! Plain loops with the processor's wide vectors. The binary must run where there are only narrow ones, so such a loop is
//! compiled twice.

/// Only what is inlined into `work` gains, and the closure itself needs `#[inline(always)]`.
#[inline(always)]
pub fn run<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has the features.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// With the instructions on bits that came with it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

#[inline]
pub fn extend<T>(list: &mut Vec<T>, values: impl ExactSizeIterator<Item = T>) {
    list.reserve(values.len());
    let places = list.spare_capacity_mut();
    let count = run(
        #[inline(always)]
        move || {
            let mut count = 0;
            for (place, value) in places.iter_mut().zip(values) {
                place.write(value);
                count += 1;
            }
            count
        },
    );
    // SAFETY: so many have just been written.
    unsafe { list.set_len(list.len() + count) }
}

#[inline]
pub fn collect<T>(values: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    extend(&mut list, values);
    list
}

#[inline]
pub fn fold<T: Copy, U>(values: &[T], mut total: U, add: impl Fn(U, T) -> U) -> U {
    run(
        #[inline(always)]
        move || {
            for value in values {
                total = add(total, *value);
            }
            total
        },
    )
}

#[inline]
pub fn update<T: Copy>(values: &mut [T], change: impl Fn(T) -> T) {
    run(
        #[inline(always)]
        move || {
            for value in values {
                *value = change(*value);
            }
        },
    )
}
