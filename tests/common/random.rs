//! Seeded random links, from ordinary to absurd.

use fastrand::Rng;
use headroom::choice::Choice;
use headroom::forward::{Kernel, Targets};
use headroom::hardware::Card;
use headroom::import::presets;
use headroom::link::{Method, Theme};
use headroom::precision::Precision;
use headroom::scenario::Mode;
use headroom::train::{Optimizer, Tuning};
use headroom::units::Unit;

use super::pair;

pub fn links(seed: u64, count: usize) -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(move |_| link(&mut rng))
}

/// Every value is valid, though they need not make sense together.
fn link(rng: &mut Rng) -> String {
    let preset = rng.choice(presets::all().collect::<Vec<_>>()).unwrap();
    let model = match rng.u8(..4) {
        0 => format!("params={}", spread(rng, 20, 46).max(1_000_000)),
        1 => pair("config", preset.config),
        _ => format!("model={}", preset.id),
    };
    let reach = if rng.u8(..8) == 0 { [17, 24, 20] } else { [7, 15, 4] };
    let mut pairs = vec![
        model,
        format!("mode={}", id::<Mode>(rng)),
        format!("gpu={}", rng.choice(Card::all().collect::<Vec<_>>()).unwrap().id),
        format!("gpus={}", spread(rng, 0, reach[0])),
        format!("seq={}", spread(rng, 0, reach[1])),
        format!("batch={}", spread(rng, 0, reach[2])),
        format!("precision={}", id::<Precision>(rng)),
        format!("attention={}", id::<Kernel>(rng)),
        format!(
            "strategy={}",
            rng.choice(["auto", "ddp", "zero1", "zero2", "fsdp", "hsdp"]).unwrap()
        ),
        format!("optimizer={}", id::<Optimizer>(rng)),
        format!("tuning={}", id::<Tuning>(rng)),
        format!("rank={}", spread(rng, 0, 12)),
        format!("targets={}", id::<Targets>(rng)),
        format!("checkpointing={}", rng.bool()),
        format!(
            "method={}&units={}&theme={}",
            id::<Method>(rng),
            id::<Unit>(rng),
            id::<Theme>(rng)
        ),
    ];
    pairs.retain(|_| rng.u8(..5) > 0);
    if rng.u8(..5) == 0 {
        pairs.push(format!(
            "vram={}.{}&shard={}",
            spread(rng, 0, 10),
            rng.u32(..),
            spread(rng, 0, 3)
        ));
    }
    rng.shuffle(&mut pairs);
    pairs.join("&")
}

fn id<T: Choice>(rng: &mut Rng) -> &'static str {
    rng.choice(T::ALL).unwrap().id()
}

/// Between two powers of two, evenly on a logarithmic scale, and often a power itself.
fn spread(rng: &mut Rng, least: u32, most: u32) -> u64 {
    let power = 1 << rng.u32(least..=most);
    if rng.bool() { power } else { rng.u64(power / 2 + 1..=power) }
}
