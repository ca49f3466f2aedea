//! Prints the table of docs/accuracy.md: `cargo xtask accuracy`.

#[path = "../common/mod.rs"]
mod common;

use common::traced::{Errors, SETS, cases};

fn main() {
    println!("| Traces | Cases | Median | 90th percentile | Worst | Lowest |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for (file, title) in SETS {
        let cases = cases(file);
        let Errors { median, p90, worst, lowest } = Errors::of(&cases);
        println!(
            "| {title} | {} | {median:.3}% | {p90:.3}% | {worst:.2}% | {lowest:.2}% |",
            cases.len()
        );
    }
    common::llama_cpp::print_accuracy();
    println!("\n{}", common::vllm::table());
}
