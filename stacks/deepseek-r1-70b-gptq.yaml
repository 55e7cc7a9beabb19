# yaml-language-server: $schema=../schemas/model.json
description: DeepSeek R1 distilled into Llama 70B, in 4 bits.
model: empirischtech/DeepSeek-R1-Distill-Llama-70B-gptq-4bit
tensorParallel: 2
runtime:
  # The last vLLM that loads GPTQ with desc_act. The default's Transformers also garbles this family's answers.
  package: 0.29.0
  packages: [transformers==5.27.1]
args:
  # vLLM's default, 0.92, is more than two linked Sparks usually have free.
  gpu-memory-utilization: 0.7
  max-model-len: 8000
