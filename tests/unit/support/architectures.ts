// The keys of published models' config.json that bear on memory.

const attention = (layers: number, heads: number, cachedHeads: number, headSize: number, hidden: number) => ({
  num_hidden_layers: layers,
  num_attention_heads: heads,
  num_key_value_heads: cachedHeads,
  head_dim: headSize,
  hidden_size: hidden,
});

const fullEvery = (step: number, layers: number, other: string): string[] =>
  Array.from({ length: layers }, (_, index) => ((index + 1) % step === 0 ? "full_attention" : other));

const seeing = <Text>(text: Text) => ({ text_config: text, vision_config: { num_attention_heads: 12 } });

const qwenHybrid = (layers: number, valueHeads: number) => ({
  layer_types: fullEvery(4, layers, "linear_attention"),
  linear_num_value_heads: valueHeads,
  linear_key_head_dim: 128,
  linear_value_head_dim: 128,
  mtp_num_hidden_layers: 1,
  vocab_size: 248320,
});

const nemotron = (full: number, mamba: number, mambaHeads: number) => ({
  hybrid_override_pattern: "*".repeat(full) + "ME".repeat(mamba),
  mamba_num_heads: mambaHeads,
  mamba_head_dim: 64,
  ssm_state_size: 128,
  vocab_size: 131072,
});

export const QWEN3_1_7B = { ...attention(28, 16, 8, 128, 2048), max_position_embeddings: 40960 };
export const QWEN3_30B = attention(48, 32, 4, 128, 2048);
export const LLAMA_70B = { num_hidden_layers: 80, num_attention_heads: 64, num_key_value_heads: 8, hidden_size: 8192 };
export const MINIMAX_M2 = { ...attention(62, 48, 8, 128, 3072), attn_type_list: Array<number>(62).fill(1) };
export const QWEN_27B = seeing({ ...attention(64, 24, 4, 256, 5120), ...qwenHybrid(64, 48) });

export const QWEN_35B = seeing({
  ...attention(40, 16, 2, 256, 2048),
  ...qwenHybrid(40, 32),
  num_experts: 256,
  moe_intermediate_size: 512,
});

export const QWEN_122B = seeing({ ...attention(48, 32, 2, 256, 3072), ...qwenHybrid(48, 64) });

const gemma4 = (shape: ReturnType<typeof attention>, globalHeads: number, more = {}) =>
  seeing({
    ...shape,
    layer_types: fullEvery(6, shape.num_hidden_layers, "sliding_attention"),
    sliding_window: 1024,
    num_global_key_value_heads: globalHeads,
    global_head_dim: 512,
    vocab_size: 262144,
    ...more,
  });

export const GEMMA_E4B = gemma4(attention(42, 8, 2, 256, 2560), 2, { sliding_window: 512, num_kv_shared_layers: 18 });
export const GEMMA_12B = gemma4(attention(48, 16, 8, 256, 3840), 1);
export const GEMMA_26B = gemma4(attention(30, 16, 8, 256, 2816), 2);
export const GEMMA_31B = gemma4(attention(60, 32, 16, 256, 5376), 4);

export const GEMMA3_12B = seeing({
  ...attention(48, 16, 8, 256, 3840),
  model_type: "gemma3_text",
  sliding_window: 1024,
  vocab_size: 262208,
});

export const LFM_350M = {
  ...attention(16, 16, 8, 64, 1024),
  layer_types: [...Array<string>(10).fill("conv"), ...Array<string>(6).fill("full_attention")],
  vocab_size: 65536,
};

export const LAGUNA = {
  ...attention(48, 48, 8, 128, 3072),
  layer_types: fullEvery(4, 48, "sliding_attention"),
  sliding_window: 512,
  vocab_size: 100352,
};

export const STEP_FLASH = {
  ...attention(45, 64, 8, 128, 4096),
  layer_types: fullEvery(4, 48, "sliding_attention").slice(3),
  sliding_window: 512,
};

export const NEMOTRON_OMNI = seeing({ ...attention(52, 32, 2, 128, 2688), ...nemotron(6, 23, 64) });

export const NEMOTRON_SUPER = {
  ...attention(88, 32, 2, 128, 4096),
  ...nemotron(8, 40, 128),
  num_nextn_predict_layers: 1,
  n_routed_experts: 512,
  moe_latent_size: 1024,
  moe_intermediate_size: 2688,
  mlp_hidden_act: "relu2",
};

export const DEEPSEEK_V3 = {
  num_hidden_layers: 61,
  num_attention_heads: 128,
  num_key_value_heads: 128,
  hidden_size: 7168,
  kv_lora_rank: 512,
  qk_rope_head_dim: 64,
  first_k_dense_replace: 3,
  vocab_size: 129280,
};

export const GLM_5_2 = {
  ...attention(78, 64, 64, 192, 6144),
  kv_lora_rank: 512,
  qk_rope_head_dim: 64,
  index_head_dim: 128,
  index_topk_freq: 4,
  index_skip_topk_offset: 3,
  first_k_dense_replace: 3,
  n_routed_experts: 256,
  moe_intermediate_size: 2048,
  num_nextn_predict_layers: 1,
  vocab_size: 154880,
  quantization_config: { quant_method: "compressed-tensors" },
};

export const QWEN_397B = seeing({
  ...attention(60, 32, 2, 256, 4096),
  ...qwenHybrid(60, 64),
  num_experts: 512,
  moe_intermediate_size: 1024,
});

export const GLM_4_6 = {
  ...attention(92, 96, 8, 128, 5120),
  n_routed_experts: 160,
  moe_intermediate_size: 1536,
  vocab_size: 151552,
};

export const DEEPSEEK_V4 = {
  ...attention(43, 64, 1, 512, 4096),
  compress_ratios: [0, 0, ...Array.from({ length: 41 }, (_, index) => (index % 2 === 0 ? 4 : 128)), 0],
  sliding_window: 128,
  index_head_dim: 128,
  num_nextn_predict_layers: 1,
  vocab_size: 129280,
  quantization_config: { quant_method: "fp8" },
};
