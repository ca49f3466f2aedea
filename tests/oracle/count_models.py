"""Print the parameters and cache sizes that transformers gives, on the meta device.

python count_models.py presets.tsv             # each preset
python count_models.py presets.tsv --vary 1    # other sizes of each family, from this seed
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from models import Json, build_model, cached_tensors
from variations import vary

LENGTHS = (130, 1024)
RECURRENT = ("MambaMixer", "Mamba2Mixer", "GatedDeltaNet", "MambaLayer", "DeltaAttention")


class NoValues(TorchFunctionMode):
    """Meta tensors hold no values: answer `if tensor:` with False (mask and RoPE shortcuts)."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") == "__bool__" and args[0].is_meta:
            return False
        return func(*args, **(kwargs or {}))


def count(*modules: torch.nn.Module | None) -> int:
    return sum(
        {id(p): p.numel() for m in modules if m is not None for p in m.parameters()}.values()
    )


def shorten(model: torch.nn.Module) -> None:
    """Skip expert dispatch and run recurrent mixers on 16 tokens: neither changes a cache shape."""
    for module in model.modules():
        name = type(module).__name__
        if name.endswith("Experts") and "Llama4" not in name and "Parallel" not in name:
            module.forward = lambda x, *a, **k: torch.empty_like(x)
        elif name.endswith(RECURRENT):

            def brief(*args: Any, _inner: Any = module.forward, **kwargs: Any) -> torch.Tensor:
                x = args[0] if args else kwargs.pop("hidden_states")
                if "attention_mask" in kwargs:
                    kwargs["attention_mask"] = None
                _inner(x[:, :16], *args[1:], **kwargs)
                return torch.empty_like(x)

            module.forward = brief


def cache_bytes(model: Any, length: int) -> int:
    ids = torch.zeros(1, length, dtype=torch.long, device="meta")
    with torch.no_grad(), NoValues():
        out = model(input_ids=ids, use_cache=True)
    cache = out["cache_params"] if out.get("past_key_values") is None else out["past_key_values"]
    return sum(tensor.numel() * tensor.element_size() for tensor in cached_tensors(cache))


def measure(keys: Json, with_cache: bool) -> Json:
    with torch.device("meta"):
        model = build_model(keys, dtype=torch.bfloat16).eval()
    config = model.config
    multimodal = config.get_text_config() is not config and not config.is_encoder_decoder
    decoder = model.get_decoder() if multimodal else model
    row: Json = {
        "parameters": count(model),
        "text_parameters": count(decoder, model.get_output_embeddings()),
    }
    if with_cache and not config.is_encoder_decoder and "MaskedLM" not in type(model).__name__:
        shorten(model)
        row["cache"] = {str(n): {"bytes": cache_bytes(decoder, n)} for n in LENGTHS}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", type=Path)
    parser.add_argument("--vary", type=int, metavar="SEED")
    args = parser.parse_args()
    rng = random.Random(args.vary)
    for line in args.presets.read_text().splitlines():
        preset, _, text = line.split("\t")
        if args.vary is None:
            print(json.dumps({"model": preset} | measure(json.loads(text), with_cache=False)))
        else:
            keys = vary(rng, json.loads(text))
            print(json.dumps({"like": preset, "config": keys} | measure(keys, with_cache=True)))


if __name__ == "__main__":
    main()
