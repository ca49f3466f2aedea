//! Times one estimate: `cargo bench --bench estimate`.

use std::hint::black_box;
use std::time::Instant;

use headroom::link::decode;
use headroom::scenario::estimate;

const LINKS: [&str; 12] = [
    "model=gpt2&gpus=1&seq=1024",
    "model=llama-3.1-8b&strategy=ddp",
    "model=llama-3.1-8b&strategy=fsdp",
    "model=llama-3.1-405b&strategy=fsdp&gpus=131072&precision=mixed&checkpointing=true",
    "model=qwen3-30b-a3b&strategy=zero1&gpus=64",
    "model=gemma-3-1b&strategy=fsdp&tuning=lora&precision=amp-bf16&attention=eager",
    "model=llama-3.1-8b&gpus=1&tuning=qlora&checkpointing=true",
    "model=deepseek-v3&gpus=1024&strategy=fsdp&checkpointing=true",
    "mode=serve&model=llama-3.1-8b",
    "mode=serve&model=llama-3.1-405b&gpus=16&precision=int4",
    "mode=serve&engine=vllm&model=llama-3.1-405b&gpus=16&pp=2",
    "mode=serve&engine=llama.cpp&model=llama-3.1-405b&gpus=8&quant=Q4_K_M",
];

fn main() {
    println!("median µs  link");
    for link in LINKS {
        let scenario = decode(link).0.scenario;
        let time_batch = |_| {
            let start = Instant::now();
            (0..100).for_each(|_| _ = black_box(estimate(black_box(&scenario))));
            start.elapsed().as_secs_f64() * 1e6 / 100.0
        };
        let mut times: Vec<_> = (0..101).map(time_batch).collect();
        times.sort_by(f64::total_cmp);
        println!("{:9.1}  {link}", times[50]);
    }
}
