//! Prints the table of docs/accuracy.md: `cargo xtask accuracy`.

#[path = "../common/mod.rs"]
mod common;

use common::traced::{Case, Errors, FAMILIES, SETS, cases};

fn main() {
    println!("| Traces | Cases | Median | 90th percentile | Worst | Lowest |");
    println!("| --- | --- | --- | --- | --- | --- |");
    let mut sets: Vec<_> = SETS.iter().map(|&(file, title)| (title, cases(file))).collect();
    let (approximate, traced) = cases(FAMILIES).into_iter().partition(Case::is_approximate);
    sets.extend([
        ("Every family, random settings", traced),
        ("Those marked approximate", approximate),
    ]);
    for (title, cases) in sets {
        let Errors { median, p90, worst, lowest } = Errors::of(&cases);
        println!(
            "| {title} | {} | {median:.3}% | {p90:.3}% | {worst:.2}% | {lowest:.2}% |",
            cases.len()
        );
    }
    common::llama_cpp::print_accuracy();
    println!("\n{}", common::vllm::table());
}
