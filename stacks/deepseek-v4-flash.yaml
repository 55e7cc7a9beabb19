# yaml-language-server: $schema=../schemas/model.json
description: DeepSeek V4 Flash 0731, from a community image and without Ray.
# The report gives 15 to 20.
reportedSpeed: { "1": 15 }
model: deepseek-ai/DeepSeek-V4-Flash-0731
tensorParallel: 2
executor: native
runtime:
  # Its owners also run it with `privileged: true`. The GPU, RDMA and locked memory are given without that.
  image: ghcr.io/anemll/dspark-vllm-gx10:0.1.1
  # As in both published Compose files for this image.
  runAsRoot: true
args:
  # More ran out of memory under load.
  gpu-memory-utilization: 0.78
  max-model-len: 131072
  max-num-seqs: 6
  max-num-batched-tokens: 8192
  # In this image nvfp4_ds_mla is no smaller, and without a patch it decodes long contexts slowly.
  kv-cache-dtype: fp8_ds_mla
  block-size: 256
  moe-backend: flashinfer_b12x
  trust-remote-code: true
  tokenizer-mode: deepseek_v4
  enable-auto-tool-choice: true
  tool-call-parser: deepseek_v4
  reasoning-parser: deepseek_v4
supervision:
  # Some kernels compile during a request, for minutes and inside vLLM's own process.
  stallSeconds: 1800
env:
  VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS: "1800"
  NODE_RANK: "{rank}"
  NCCL_CUMEM_ENABLE: "0"
  NCCL_IB_QPS_PER_CONNECTION: "4"
  VLLM_USE_B12X_MOE: "1"
  VLLM_USE_BREAKABLE_CUDAGRAPH: "0"
  VLLM_SPARSE_INDEXER_MAX_LOGITS_MB: "256"
  FLASHINFER_DISABLE_VERSION_CHECK: "1"
  # Kernels that are compiled at the start must be for this GPU.
  TORCH_CUDA_ARCH_LIST: 12.1a
  CUTE_DSL_ARCH: sm_121a
  FLASHINFER_CUDA_ARCH_LIST: 12.1a
