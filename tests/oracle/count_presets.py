"""Print the parameter count that transformers gives each preset: `count_presets.py presets.tsv`."""

import json
import sys
from pathlib import Path

import torch
import transformers


def main() -> None:
    for line in Path(sys.argv[1]).read_text().splitlines():
        preset, *_, keys = line.split("\t")
        config = transformers.AutoConfig.for_model(**json.loads(keys))
        with torch.device("meta"):
            model = transformers.AutoModelForCausalLM.from_config(config)
        print(json.dumps({"model": preset, "parameters": model.num_parameters()}))


if __name__ == "__main__":
    main()
