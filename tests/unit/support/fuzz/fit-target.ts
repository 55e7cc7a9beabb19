import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fit } from "../../../../cli/commands/fit";
import * as architectures from "../architectures";
import type { Shape, Target } from "./fuzzer";
import { BUILT_IN_NAMES, YAML_RULES } from "./yaml-grammar";

const each = (words: string): string[] => words.split(/\s+/);
const configs = Object.values(architectures).map((config) => JSON.stringify(config).slice(1, -1));

const grammar: Target["grammar"] = {
  ...YAML_RULES,
  token: [
    ...each("a 0 . : , - ? [ ] { } # & *a ! | > ' \" \\ NaN § ‹name›"),
    " ",
    "\t",
    "\n",
    "\r",
    "\u00a0",
    "- ",
    "---\n",
  ],
  name: [
    ...each(`max-model-len gpu-memory-utilization gpu-memory-utilization-gb kv-cache-memory-bytes max-num-seqs
      speculative-config speculative-config.method hf-overrides hf-overrides.‹size› kv-cache-dtype quantization
      decode-context-parallel-size kv-cache-memory dtype moe-backend compilation-config`),
    ...BUILT_IN_NAMES,
  ],
  own: each("model revision hosts tensorParallel pipelineParallel supervision reportedSpeed runtime files use ‹key›"),
  size: [
    ...each(`num_hidden_layers num_attention_heads num_key_value_heads hidden_size kv_lora_rank index_head_dim
      layer_types indexer_types index_topk_freq index_topk_pattern compress_ratios hybrid_override_pattern model_type
      linear_attn_config kda_layers text_config quantization_config quant_method rope_scaling type sliding_window
      num_nextn_predict_layers max_position_embeddings linear_num_value_heads n_routed_experts vision_config k§`),
    ...BUILT_IN_NAMES,
  ],
  json: [
    ...each('1 0 -1 0.5 1000 1e308 9007199254740991 null true NaN "full" "fp8" "⟦M⟧" ⟦[⟧1⟦]⟧ [⟦‹json›,⟧1] [‹json›]'),
    ...each('{"‹size›":‹json›} {"‹size›":‹json›} {"toString":1} ⟦{"a":⟧1⟦}⟧ {⟦"k§":1,⟧"a":1}'),
    "⟦ ⟧1",
  ],
  members: ['"‹size›":‹json›', '"‹size›":‹json›,‹members›'],
  known: configs,
  args: ["max-num-seqs: 4", "‹name›: ‹json›", "‹name›: '‹json›'", "‹entries›", "‹args›\n  ‹args›"],
};

const MODEL = "model: acme/big\ntensorParallel: 2\n";
const SOUND = { model: `${MODEL}args:\n  max-model-len: 8192\n`, config: JSON.stringify(architectures.LLAMA_70B) };

/** Each was slow or crashed once. */
export const known: Shape[] = [
  { model: `${MODEL}args:\n⟦  k§: 1\n⟧` },
  { model: `${MODEL}args: { a: ⟦[⟧ }` },
  { model: `${MODEL}m0: &m0 {a: 1}\n⟦m§: &m§ {<<: [*m¶, *m¶]}\n⟧` },
  { model: `${MODEL}args: { max-num-seqs: "⟦1⟧x" }` },
  { config: '{"a":⟦ ⟧1}' },
  { model: `model: a${"/".repeat(99_000)}b` },
  { config: '{"num_hidden_layers":1000,"model_type":{"toString":1},⟦"k§":1,⟧"a":1}' },
  { config: '{"num_hidden_layers":2,"layer_types":⟦[⟧1⟦]⟧}' },
].map((files) => ({ ...SOUND, ...files }));

export const target: Target = {
  grammar,
  starts: [
    { ...SOUND, model: `${MODEL}args:\n  ‹args›\n` },
    { ...SOUND, model: `${SOUND.model}‹own›: ‹flow›\nenv:\n  ‹entries›\n` },
    { ...SOUND, config: "{‹known›,‹members›}" },
    { model: `${MODEL}args:\n  ‹args›\n`, config: "{‹known›,‹members›}" },
  ],
  // The last is just under the limit of a file.
  sizes: [10_000, 100_000, 4_000_000],
  answer: async (files) => {
    const [model, config] = ["model.yaml", "config.json"].map((name) => join(process.env.FUZZ_FOLDER!, name));
    writeFileSync(model!, files.model!);
    writeFileSync(config!, files.config!);
    console.log = console.warn = () => undefined;
    await fit.parseAsync([model!, "--model-config", config!, "--weights-gib", "190"], { from: "user" });
  },
};
