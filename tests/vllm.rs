//! The vLLM plan against published logs, against its source's rules, and on random input.

mod common;

use common::vllm::{Case, Job, SETS, Spread, cases, gib};
use fastrand::Rng;
use headroom::choice::Choice;
use headroom::engines::vllm::{Kv, Plan, Quant, Release, Settings};
use headroom::hardware::Card;
use headroom::import::{MAX_LAYERS, MAX_SIZE, presets};
use headroom::link;
use headroom::model::{Edits, Size};
use headroom::precision::Precision;
use headroom::units::Bytes;

type Change<'a> = &'a dyn Fn(&mut Job);

fn release(text: &str) -> Release {
    Release::parse(text).unwrap()
}

/// One request of 8,192 tokens on H100s under 0.19.0, but for the change.
fn run(model: &str, gpus: u64, change: Change) -> Result<(Plan, Vec<String>), String> {
    let mut job = Job {
        model: presets::find(model).unwrap(),
        card: Card::find("h100-80gb").unwrap(),
        gpus,
        precision: Precision::Bf16,
        seq: 8192,
        batch: 1,
        settings: Settings { release: release("0.19.0"), ..Settings::DEFAULT },
    };
    change(&mut job);
    job.run()
}

#[track_caller]
fn plan(model: &str, gpus: u64, change: Change) -> Plan {
    run(model, gpus, change).unwrap().0
}

fn line(plan: &Plan, name: &str) -> Bytes {
    plan.lines.iter().filter(|line| line.name == name).map(|line| line.bytes).sum()
}

#[test]
fn weights_and_available_memory_match_the_logs() {
    let cases = cases();
    for set in SETS {
        let weights = Spread::of(&cases, set, Case::weights_error);
        let available = Spread::of(&cases, set, Case::available_error);
        assert!(weights.median < 1.0, "{}: {}%", set.0, weights.median);
        assert!(available.median < 0.5 && available.p90 < 1.5, "{}", set.0);
    }
}

#[test]
fn a_request_and_a_token_cost_what_the_logs_imply() {
    for case in cases().iter().filter(|case| case.logged["pp"] == 1) {
        let scale = case.figure("available_kv_gib") / gib(case.plan.available_kv);
        let concurrency = case.plan.max_concurrency * scale / case.figure("max_concurrency");
        let tokens = case.plan.kv_tokens as f64 * scale / case.figure("kv_tokens");
        let is_close = |ratio: f64| (ratio - 1.0).abs() < 0.005;
        assert!(
            is_close(concurrency) && is_close(tokens),
            "{concurrency} {tokens} {}",
            case.logged
        );
    }
}

#[test]
fn the_logged_starts_start_and_the_failures_do_not() {
    for Case { logged, plan } in cases() {
        assert_eq!(logged["started"], plan.starts, "{logged}");
        assert_eq!(logged["started"], plan.total() <= plan.capacity, "{logged}");
    }
}

#[test]
fn the_doubt_covers_nine_logs_in_ten() {
    let cases = cases();
    let covered = cases.iter().filter(|case| case.available_error().abs() <= gib(case.plan.doubt));
    assert!(10 * covered.count() >= 9 * cases.len());
}

#[test]
fn latent_attention_is_cached_compact_on_every_rank() {
    // A log in kaito-project/kaito, issue 2132: 22.5 GiB needed.
    let long = |gpus| plan("mistral-small-4-119b", gpus, &|job| job.seq = 1 << 20).kv_needed;
    assert_eq!([long(2), long(8)], [Bytes::mib(23_040); 2]);
    let sparse = plan("deepseek-v3.2", 8, &|job| job.settings.kv = Kv::Fp8);
    assert_eq!(sparse.kv_needed, Bytes((656 + 132) * 61 * 8192));
}

#[test]
fn a_hybrid_block_grows_to_cover_one_state() {
    // A log in kyuz0/amd-r9700-vllm-toolboxes: blocks of 544, and 33.47 requests in 7.09 GiB.
    let hybrid = plan("qwen3-next-80b-a3b", 2, &|job| job.seq = 16_384);
    assert_eq!(line(&hybrid, "Recurrent state"), Bytes(36 * 544 * 1024));
    assert!((7.09 / gib(hybrid.kv_needed) / 33.47 - 1.0).abs() < 0.005);
}

#[test]
fn layers_of_unlike_pages_share_one_pool() {
    // A log in sostrowsk/dgx-spark-local-llm: 14.78 requests in 83.89 GiB.
    let unlike = plan("gemma-4-26b-a4b", 1, &|job| {
        (job.seq, job.settings.max_tokens) = (262_144, Some(2496))
    });
    assert!((83.89 / gib(unlike.kv_needed) / 14.78 - 1.0).abs() < 0.005);
}

#[test]
fn heads_are_copied_past_their_number_and_shared_layers_cache_nothing() {
    let needed = |gpus| plan("qwen3-30b-a3b", gpus, &|_| {}).kv_needed;
    assert_eq!([needed(4) * 4, needed(8) * 4], [needed(1); 2]);
    // Of 35 layers, 3 cache everything and 12 a window, which here is all and one block more.
    let shared = plan("gemma-4-e2b", 1, &|_| {}).kv_needed;
    assert_eq!(shared, Bytes(3 * 2048 * 8192 + 12 * 1024 * (8192 + 32)));
}

#[test]
fn replicas_share_the_requests_and_with_ep_the_experts() {
    let spread = |ep| {
        plan("qwen3-30b-a3b", 8, &|job| {
            (job.settings.tp, job.settings.ep, job.batch) = (Some(2), ep, 8)
        })
    };
    let (copies, parallel) = (spread(1), spread(8));
    assert_eq!(line(&copies, "Experts"), line(&parallel, "Experts") * 4);
    assert_eq!(copies.kv_needed, plan("qwen3-30b-a3b", 2, &|job| job.batch = 2).kv_needed);
}

#[test]
fn releases_differ_in_what_the_budget_holds() {
    let under = |text, utilization, eager| {
        plan("llama-3.1-8b", 1, &|job| {
            job.settings = Settings { release: release(text), utilization, eager, ..job.settings }
        })
    };
    let graphs_cost = |text| {
        under(text, Some(900), true).available_kv - under(text, Some(900), false).available_kv
    };
    assert_eq!(graphs_cost("0.19.0"), Bytes::ZERO);
    assert_eq!(graphs_cost("0.36.0"), line(&under("0.36.0", None, false), "CUDA graphs"));
    let (newest, total) = (under("0.36.0", None, false), Card::find("h100-80gb").unwrap().usable);
    assert_eq!(newest.budget, total);
    assert!(newest.starts && newest.capacity <= total - Bytes::mib(1024));
    assert_eq!(under("0.19.0", None, false).budget, total.percent(90));
}

#[test]
fn the_first_engine_profiles_a_whole_request() {
    // Two logs in vllm-project/vllm, issue 10517.
    for (seq, logged, started) in [(20_000, 3.81, true), (29_000, 2.89, false)] {
        let old = plan("llama-3.1-8b", 1, &|job| {
            (job.card, job.seq) = (Card::find("rtx-3090").unwrap(), seq);
            job.settings.release = release("0.6.4");
        });
        assert!((gib(old.available_kv) - logged).abs() < 0.5 && old.starts == started, "{seq}");
    }
}

#[test]
fn the_longest_context_starts_and_the_next_does_not() {
    for model in ["llama-3.1-8b", "olmo-3.1-32b", "qwen3.8-27b"] {
        let at = |seq| {
            plan(model, 1, &|job| {
                let weights = Bytes(2 * job.model.parameters());
                (job.card, job.seq) =
                    (job.card.with_size(weights.percent(111) + Bytes::mib(5000)), seq)
            })
        };
        let longest = at(8192).longest_context.unwrap();
        assert!(at(longest).starts && !at(longest + 1).starts, "{model}");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let on = |id| move |job: &mut Job| job.card = Card::find(id).unwrap();
    let refusals: [(&str, u64, Change, &str); 11] = [
        ("qwen2.5-7b", 3, &|_| {}, "heads over 3 GPUs: the nearest valid tp is 2 or 4."),
        ("phi-4", 4, &|_| {}, "KV heads over 4 GPUs"),
        ("llama-3.1-8b", 2, &|job| job.settings.tp = Some(4), "needs 4 GPUs"),
        ("llama-3.1-8b", 64, &|job| job.settings.pp = 64, "the layers number 32"),
        ("llama-2-7b", 1, &|_| {}, "beyond the model's 4,096"),
        ("llama-3.1-8b", 1, &|job| job.settings.utilization = Some(1000), "utilisation of 1"),
        ("llama-3.1-8b", 1, &|job| job.settings.max_seqs = Some(9000), "below max_num_seqs"),
        ("gpt-oss-20b", 1, &on("t4"), "Ampere card or newer for MXFP4"),
        ("bert-base", 1, &|_| {}, "encoder"),
        ("llama-3.2-11b-vision", 1, &|_| {}, "cross-attention"),
        ("jamba-v0.1", 1, &|job| job.settings = Settings::DEFAULT, "Mamba-1"),
    ];
    for (model, gpus, change, cause) in refusals {
        let refusal = run(model, gpus, change).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn notices_say_what_was_assumed() {
    let notices = |change| run("llama-3.1-8b", 1, change).unwrap().1.concat();
    assert_eq!(notices(&|_| {}), "");
    assert!(notices(&|job| job.settings.release = release("0.22.1")).contains("0.22.1"));
    assert!(notices(&|job| job.precision = Precision::Int4).contains("AWQ"));
    assert!(notices(&|job| job.settings.utilization = Some(995)).contains("lower it"));
    assert!(notices(&|job| job.batch = 2000).contains("Only 1,024 requests"));
}

#[test]
fn a_release_is_read_and_printed_back() {
    let printed = ["0.19.0", "v0.36", "0.13.0rc2.dev1"].map(|text| release(text).to_string());
    assert_eq!(printed, ["0.19.0", "0.36.0", "0.13.0"]);
    assert_eq!(["", "b9222", "19", "0.", "0.99999"].map(Release::parse), [None; 5]);
}

fn random_job(link: &str, rng: &mut Rng) -> Job {
    let scenario = link::decode(link).0.scenario;
    let mut count = |bits: u32| {
        let power = 1u64 << rng.u32(..=bits);
        (rng.u8(..3) == 0).then(|| if rng.u8(..4) > 0 { power } else { rng.u64(..=power) })
    };
    let mut edits = Edits::default();
    let is_edited = count(0).is_some();
    for &size in Size::ALL.iter().filter(|_| is_edited) {
        let limit = if size == Size::Layers { MAX_LAYERS } else { MAX_SIZE };
        edits = edits.with(size, count(limit.ilog2()).map(|value| value.max(1)));
    }
    let settings = Settings {
        utilization: count(10),
        max_seqs: count(63).and(count(63)),
        max_tokens: count(63),
        tp: count(3).or(count(63)),
        pp: count(4).unwrap_or(1),
        ep: count(17).unwrap_or(1),
        release: release(&format!("0.{}.0", rng.u8(8..40))),
        quant: rng.choice(Quant::ALL).copied().filter(|_| rng.bool()),
        kv: *rng.choice(Kv::ALL).unwrap(),
        eager: rng.bool(),
    };
    let mut model = scenario.model.edited(edits);
    // Most contexts would be refused, and test nothing further.
    let seq = scenario.seq.min(model.architecture().context.unwrap_or(u64::MAX));
    if !is_edited {
        model = scenario.model;
    }
    let (card, gpus, precision) = (scenario.card, scenario.gpus, scenario.precision);
    Job { model, card, gpus, precision, seq, batch: scenario.batch, settings }
}

#[test]
fn any_input_gives_a_consistent_plan_or_a_sentence() {
    let (mut rng, mut planned) = (Rng::with_seed(4), 0);
    for link in common::random::links(19, 4000) {
        let job = random_job(&link, &mut rng);
        let context = format!("{link} {:?} {:?}", job.settings, job.model.edits());
        let plan = match job.run() {
            Ok((plan, _)) => plan,
            Err(cause) => {
                assert!(cause.ends_with('.'), "{cause}");
                continue;
            }
        };
        planned += 1;
        let fits = plan.starts && plan.kv_needed <= plan.available_kv;
        assert_eq!(fits, plan.total() <= plan.capacity, "{context}");
        assert!(plan.capacity <= job.card.usable && plan.available_kv <= plan.budget, "{context}");
        assert!(!plan.starts || plan.longest_context >= Some(job.seq), "{context}");
        assert!(plan.weights > Bytes::ZERO && plan.max_concurrency.is_finite(), "{context}");
        assert!(plan.lines.iter().all(|line| !line.entry().formula.contains("{}")), "{context}");
    }
    assert!(planned > 1000, "{planned}");
}
