//! Lets a loop use the wider vector instructions that not every x86-64 processor has.

/// Runs `work`, compiled for AVX2 and BMI2 if the processor has them. That applies only to code that is inlined into `work`. The
/// results are the same either way.
pub fn with_wide_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has both.
        return unsafe { with_avx2(work) };
    }
    work()
}
