# yaml-language-server: $schema=../schemas/model.json
description: MiniMax M2.5 in its own FP8 weights.
model: MiniMaxAI/MiniMax-M2.5
tensorParallel: 4
args:
  # The community recipe has 0.9, which linked Sparks do not always have free. A quarter of the weights needs far less.
  gpu-memory-utilization: 0.8
  max-model-len: 128000
  trust-remote-code: true
  enable-auto-tool-choice: true
  tool-call-parser: minimax_m2
  reasoning-parser: minimax_m2_append_think
env:
  # DeepGEMM has crashed on this GPU with FP8 weights. Triton's kernels are used instead.
  VLLM_USE_DEEP_GEMM: "0"
