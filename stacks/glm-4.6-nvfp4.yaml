# yaml-language-server: $schema=../schemas/model.json
description: GLM-4.6 in NVFP4, which leaves two hosts room for a short context.
reportedSpeed: { "1": 9.6 }
model: lukealonso/GLM-4.6-NVFP4
tensorParallel: 2
args:
  gpu-memory-utilization: 0.85
  max-model-len: 16384
  # The cache holds little more than one full request, and room is set aside for each sequence.
  max-num-seqs: 16
  # vLLM's own kernels. FlashInfer's, where they must be compiled, take more memory than the weights leave.
  moe-backend: cutlass
  linear-backend: cutlass
  # On two hosts, CUDA graphs would take what the weights leave for the KV cache.
  enforce-eager: true
  trust-remote-code: true
  served-model-name: glm
