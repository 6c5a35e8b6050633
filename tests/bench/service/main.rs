//! Benchmarks of the service around the codecs. Each prints a Markdown table. Name some to run only those.

mod buffers;
mod housekeeping;
mod import;
mod polling;
mod pretend_stack;
mod restart;
mod similar;
mod throughput;
mod upload;

#[tokio::main]
async fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |name: &str| named.is_empty() || named.iter().any(|it| it == name);
    // First, while this process's memory is still its own.
    if wanted("housekeeping") {
        housekeeping::run().await;
    }
    if wanted("upload") {
        upload::run().await;
    }
    if wanted("throughput") {
        throughput::rates().await;
    }
    if wanted("fairness") {
        throughput::fairness().await;
    }
    if wanted("claim") {
        buffers::claims().await;
        buffers::claims_beside_low_jobs().await;
    }
    if wanted("import") {
        import::run().await;
    }
    if wanted("import-rate") {
        import::beside_a_bare_loop().await;
        import::at_each_size().await;
    }
    if wanted("restart") {
        restart::run().await;
    }
    if wanted("million-rows") {
        import::memory().await;
    }
    if wanted("listing") {
        buffers::listings().await;
    }
    if wanted("similar") {
        similar::run().await;
    }
    // Last, because it leaves Postgres at a low priority.
    if wanted("polling") {
        polling::run().await;
    }
}

fn table(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn percentile<T: Ord + Copy>(samples: &mut [T], percent: usize) -> T {
    samples.sort_unstable();
    samples[(samples.len() - 1) * percent / 100]
}
