"""Trace the peak tensor memory of PyTorch + transformers + peft, for each case of a JSONL file.

    python trace.py cases.jsonl traced.jsonl                # no GPU needed: fake tensors
    python trace.py cases.jsonl real.jsonl --device cuda    # single-GPU cases, run for real

A case is a link as JSON. Its `config` is a path, or the configuration itself.
The `--device cuda` path is untested: it has not been run on a GPU yet.
"""

import argparse
import gc
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import peft
import torch
import torch.distributed as dist
import transformers
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.testing._internal.distributed.fake_pg import FakeStore
from transformers.modeling_layers import GradientCheckpointingLayer

from cuda_paths import FLASH_STAND_IN, cuda_behaviour
from meter import fake_execution, held_bytes
from models import Json, build_model, cached_tensors
from quantised import quantise

# A name that a model lacks is passed over.
QV_TARGETS = ["q_proj", "v_proj", "qkv_proj", "c_attn", "query_key_value", "q_b_proj", "kv_b_proj"]
KO_TARGETS = [
    "k_proj",
    "o_proj",
    "attn.c_proj",
    "dense",
    "self_attn.out_proj",
    "q_a_proj",
    "kv_a_proj_with_mqa",
]
LORA_TARGETS: dict[str, list[str] | str] = {
    "qv": QV_TARGETS,
    "qkvo": QV_TARGETS + KO_TARGETS,
    "all-linear": "all-linear",
}
QUANTISED = ("int8", "int4")
LOADED_AS = {"fp16": torch.float16, **dict.fromkeys(("bf16", *QUANTISED), torch.bfloat16)}
AUTOCAST = {"amp-fp16": torch.float16, **dict.fromkeys(("amp-bf16", *QUANTISED), torch.bfloat16)}
BEFORE_AMPERE = ("t4", "v100-16gb", "v100-32gb", "rtx-2060", "rtx-2080-ti")


@contextmanager
def fake_cluster(case: Json) -> Iterator[Any]:
    """Yield rank 0's device mesh, or None when nothing is sharded."""
    if (gpus := case["gpus"]) == 1 or case["strategy"] == "ddp":
        yield None
        return
    shape = {"shard": gpus}
    if case["strategy"] == "hsdp":
        shape = {"replicate": gpus // case["shard"], "shard": case["shard"]}
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=gpus)
    try:
        mesh = init_device_mesh("cpu", tuple(shape.values()), mesh_dim_names=tuple(shape))
        yield None if case["strategy"] == "zero1" else mesh
    finally:
        dist.destroy_process_group()


def build(case: Json, folder: Path, device: str, mesh: Any = None) -> nn.Module:
    if case["precision"] == "mixed" and mesh is None:
        raise ValueError("mixed precision needs a sharded strategy and several GPUs")
    if case["mode"] == "serve" and case["gpus"] > 1:
        raise ValueError("serving is traced on one GPU only")
    keys = case["config"]
    keys = json.loads((folder / keys).read_text()) if isinstance(keys, str) else keys
    dtype = LOADED_AS.get(case["precision"], torch.float32)
    attention = case["attention"]
    if attention == "flash":
        attention = "flash_attention_2" if device == "cuda" else FLASH_STAND_IN
    with torch.device(device):
        model = build_model(keys, dtype=dtype, attn_implementation=attention)
    if case["precision"] in QUANTISED:
        quantise(model, case["precision"], device)
    if case["mode"] == "serve":
        return model.eval()
    if case["precision"] in QUANTISED:
        peft.prepare_model_for_kbit_training(model, use_gradient_checkpointing=False)
    if case["checkpointing"]:
        model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
    if case["tuning"] == "lora":
        targets = LORA_TARGETS[case["targets"]]
        lora = peft.LoraConfig(task_type="CAUSAL_LM", r=case["rank"], target_modules=targets)
        model = peft.get_peft_model(model, lora)
    if mesh is not None:
        options: Json = {"mesh": mesh}
        if case["precision"] == "mixed":
            options["mp_policy"] = MixedPrecisionPolicy(torch.bfloat16, torch.float32)
        if case["strategy"] == "zero2":
            options["reshard_after_forward"] = False
        layers = [m for m in model.modules() if isinstance(m, GradientCheckpointingLayer)]
        for module in [*layers, model]:
            fully_shard(module, **options)
    return model.train()


def fullest_partition(trainable: list[nn.Parameter]) -> list[nn.Parameter]:
    """The parameters whose state ZeroRedundancyOptimizer gives to its fullest rank."""
    optimizer: Any = ZeroRedundancyOptimizer(trainable, torch.optim.SGD)
    ranks = optimizer._partition_parameters()
    return max((groups[0]["params"] for groups in ranks), key=held_bytes)


def train(case: Json, model: nn.Module, tokens: Tensor, mark: Callable[[], Any]) -> Json:
    """Run two steps and report the second. `mark` returns (live bytes, peak since last call)."""
    trainable = [p for p in model.parameters() if p.requires_grad]
    kind = torch.optim.SGD if case["optimizer"] == "sgd" else torch.optim.AdamW
    fused = case["optimizer"] == "adamw"
    zero1 = case["strategy"] == "zero1" and case["gpus"] > 1
    owned = fullest_partition(trainable) if zero1 else trainable
    optimizer = kind(owned, fused=fused, foreach=not fused)
    amp = AUTOCAST.get(case["precision"])
    for _ in range(2):
        steady, _ = mark()
        with torch.autocast(tokens.device.type, amp, enabled=amp is not None):
            loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
        after_forward, forward = mark()
        loss.backward()
        del loss
        _, backward = mark()
        gradients = held_bytes(p.grad for p in trainable)
        optimizer.step()
        model.zero_grad(set_to_none=True)
        _, update = mark()
    return {
        "phase_peaks": {"forward": forward, "backward": backward, "optimizer": update},
        "steady_bytes": steady,
        "gradients_bytes": gradients,
        "optimizer_bytes": held_bytes(t for s in optimizer.state.values() for t in s.values()),
        "saved_activations_bytes": after_forward - steady,
    }


@torch.no_grad()
def prefill(model: Any, tokens: Tensor, mark: Callable[[], Any]) -> Json:
    """Make the first call that generate() makes: a mask, and positions for every row."""
    cache, mask = transformers.DynamicCache(config=model.config), torch.ones_like(tokens)
    inputs: Json = {
        "input_ids": tokens,
        "attention_mask": mask,
        "position_ids": mask.cumsum(-1) - 1,
    }
    steady, _ = mark()
    inputs["cache_params" if "mamba" in model.config.model_type else "past_key_values"] = cache
    model(**inputs, use_cache=True, logits_to_keep=1)
    entries = cached_tensors(cache)
    return {
        "phase_peaks": {"prefill": mark()[1]},
        "steady_bytes": steady,
        **dict.fromkeys(("gradients_bytes", "optimizer_bytes", "saved_activations_bytes"), 0),
        "kv_cache_bytes": held_bytes(entries),
        # Less than the above when a sliding-window layer keeps a slice of the whole prompt's cache.
        "kv_cache_visible_bytes": sum(t.nbytes for t in entries),
    }


def run(case: Json, model: nn.Module, device: str, mark: Callable[[], Any]) -> Json:
    tokens = torch.randint(100, (case["batch"], case["seq"]), device=device)
    serving = case["mode"] == "serve"
    figures = prefill(model, tokens, mark) if serving else train(case, model, tokens, mark)
    phase = max(figures["phase_peaks"], key=figures["phase_peaks"].get)
    scales = [vars(module)["scales"] for module in model.modules() if "scales" in vars(module)]
    return {
        "peak_bytes": figures["phase_peaks"][phase],
        "peak_phase": phase,
        "parameters": sum(p.numel() for p in model.parameters()),
        "trainable": sum(p.numel() for p in model.parameters() if p.requires_grad and not serving),
        "weights_bytes": held_bytes([*model.parameters(), *scales]),
        **figures,
    }


def trace_fake(case: Json, folder: Path) -> Json:
    with fake_cluster(case) as mesh, fake_execution() as meter:
        model = build(case, folder, "cpu", mesh)
        # DDP's reducer cannot run on fake tensors. It holds one more copy of every gradient.
        ddp = case["gpus"] > 1 and mesh is None
        size = sum(p.nbytes for p in model.parameters() if p.requires_grad) if ddp else 0
        buckets = torch.empty(size, dtype=torch.uint8)
        gc.collect()
        figures = run(case, model, "cpu", meter.mark)
        return figures | ({"ddp_bucket_bytes": buckets.nbytes} if ddp else {})


def measure_cuda(case: Json, folder: Path) -> Json:
    reserved = []

    def mark() -> tuple[int, int]:
        figures = torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()
        reserved.append(torch.cuda.max_memory_reserved())
        torch.cuda.reset_peak_memory_stats()
        return figures

    model = build(case, folder, "cuda")
    gc.collect()
    torch.cuda.empty_cache()
    figures = run(case, model, "cuda", mark)
    free, total = torch.cuda.mem_get_info()
    return figures | {"reserved_bytes": max(reserved[1:]), "driver_used_bytes": total - free}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path, help="config paths are relative to this file")
    parser.add_argument("output", type=Path)
    parser.add_argument("--device", choices=["fake", "cuda"], default="fake")
    args = parser.parse_args()
    cases = [json.loads(line) for line in args.cases.read_text().splitlines() if line.strip()]
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "peft"))
    with args.output.open("w", buffering=1) as output:
        for case in cases:
            if args.device == "fake":
                with cuda_behaviour(ampere=case.get("gpu") not in BEFORE_AMPERE):
                    expect = trace_fake(case, args.cases.parent)
                how = "fake tensors" + (", DDP buckets derived" * ("ddp_bucket_bytes" in expect))
            elif case["gpus"] == 1:
                try:
                    expect = measure_cuda(case, args.cases.parent)
                except torch.OutOfMemoryError:
                    expect = {"out_of_memory": True}
                how = f"real, {torch.cuda.get_device_name()}"
            else:
                continue
            print(json.dumps(case | {"expect": expect, "how": f"{libraries}; {how}"}), file=output)


if __name__ == "__main__":
    main()
