// Synthetic model files, as buffers that hold only the header.

function number(bytes, value) {
  const buffer = Buffer.alloc(8);
  buffer.writeBigUInt64LE(BigInt(value));
  return buffer.subarray(0, bytes);
}

const string = (text) => Buffer.concat([number(8, Buffer.byteLength(text)), Buffer.from(text)]);

// A GGUF type, then the bytes of the value.
function typed(value) {
  if (value.bytes) return [number(4, 9), value.bytes];
  if (typeof value === "string") return [number(4, 8), string(value)];
  return [number(4, 4), number(4, value)];
}

function strings(count, text) {
  const bytes = Buffer.alloc(12 + count * (8 + text(count).length));
  let end = bytes.writeUInt32LE(count, bytes.writeUInt32LE(8)) + 4;
  for (let index = 0; index < count; index++) {
    const length = bytes.write(text(index), end + 8);
    end = bytes.writeUInt32LE(length, end) + 4 + length;
  }
  return { bytes: bytes.subarray(0, end) };
}

export const CONFIG = {
  model_type: "llama",
  vocab_size: 262144,
  hidden_size: 16384,
  intermediate_size: 32768,
  num_hidden_layers: 2,
  num_attention_heads: 128,
  num_key_value_heads: 8,
  tie_word_embeddings: true,
};

// The names in safetensors and in GGUF, and the shape in PyTorch's order.
const LAYER = [
  ["input_layernorm", "attn_norm", [16384]],
  ["post_attention_layernorm", "ffn_norm", [16384]],
  ["self_attn.q_proj", "attn_q", [16384, 16384]],
  ["self_attn.k_proj", "attn_k", [1024, 16384]],
  ["self_attn.v_proj", "attn_v", [1024, 16384]],
  ["self_attn.o_proj", "attn_output", [16384, 16384]],
  ["mlp.gate_proj", "ffn_gate", [32768, 16384]],
  ["mlp.up_proj", "ffn_up", [32768, 16384]],
  ["mlp.down_proj", "ffn_down", [16384, 32768]],
];

// The embedding alone has 2^32 elements and takes 8 GiB.
export const TENSORS = [
  ["model.embed_tokens", "token_embd", [262144, 16384]],
  ...[0, 1].flatMap((layer) =>
    LAYER.map(([hub, gguf, shape]) => [
      `model.layers.${layer}.${hub}`,
      `blk.${layer}.${gguf}`,
      shape,
    ]),
  ),
  ["model.norm", "output_norm", [16384]],
];

const elements = (shape) => shape.reduce((product, size) => product * size);
export const PARAMETERS = TENSORS.reduce((sum, [, , shape]) => sum + elements(shape), 0);

// In F16. Like a real byte-pair tokenizer, it has a merge for each token.
export function gguf({ tokens = 10, name = "Tiny" } = {}) {
  const keys = Object.entries({
    "general.architecture": "llama",
    "general.name": name,
    "tokenizer.ggml.tokens": strings(tokens, (index) => `t${index}`),
    "tokenizer.ggml.merges": strings(tokens, (index) => `m ${index}`),
    "llama.block_count": 2,
    "llama.embedding_length": 16384,
    "llama.feed_forward_length": 32768,
    "llama.attention.head_count": 128,
    "llama.attention.head_count_kv": 8,
  });
  return Buffer.concat([
    ...[Buffer.from("GGUF"), number(4, 3), number(8, TENSORS.length), number(8, keys.length)],
    ...keys.flatMap(([key, value]) => [string(key), ...typed(value)]),
    ...TENSORS.flatMap(([, name, shape]) => [
      ...[string(`${name}.weight`), number(4, shape.length)],
      ...shape.toReversed().map((size) => number(8, size)),
      ...[number(4, 1), number(8, 0)],
    ]),
  ]);
}

export function safetensors(tensors = TENSORS) {
  let end = 0;
  const entry = (shape) => ({
    dtype: "F16",
    shape,
    data_offsets: [end, (end += 2 * elements(shape))],
  });
  const entries = tensors.map(([name, , shape]) => [`${name}.weight`, entry(shape)]);
  return string(JSON.stringify(Object.fromEntries(entries)));
}
