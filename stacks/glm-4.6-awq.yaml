# yaml-language-server: $schema=../schemas/model.json
description: GLM-4.6 in 4 bits, which nearly fills two hosts.
reportedSpeed: { "1": 15.7, "10": 29, "100": 85 }
model: QuantTrio/GLM-4.6-AWQ
tensorParallel: 2
args:
  # 0.85 is more than some linked Sparks have free. Fewer sequences than the default 256 make up most of the difference.
  gpu-memory-utilization: 0.83
  max-num-seqs: 64
  max-model-len: 8192
  enable-auto-tool-choice: true
  tool-call-parser: glm45
  reasoning-parser: glm45
