# yaml-language-server: $schema=../schemas/model.json
description: MiniMax M2 in 4 bits, with tool calls and a long context.
reportedSpeed: { "1": 39, "10": 70 }
model: QuantTrio/MiniMax-M2-AWQ
tensorParallel: 2
args:
  # CUDA graphs come out of this share too, and less can leave too little KV cache for the context.
  gpu-memory-utilization: 0.8
  max-model-len: 128000
  load-format: fastsafetensors
  enable-auto-tool-choice: true
  tool-call-parser: minimax_m2
  reasoning-parser: minimax_m2_append_think
