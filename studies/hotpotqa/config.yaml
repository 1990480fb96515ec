# ReWOO's claim on HotpotQA: does planning first save tokens, and at what cost in accuracy?
# Get the "dev set (distractor)" from https://hotpotqa.github.io, and save it as data/hotpot_dev_distractor_v1.json.
name: hotpotqa
task: qa
corpus:
  credit: HotpotQA (Yang et al. 2018), CC BY-SA 4.0. Its paragraphs are from Wikipedia, and were pooled for search.
questions:
  path: data/hotpot_dev_distractor_v1.json
  sample: {dev: 20, test: 500}
model:
  name: qwen3.5:9b
  slots: 1               # Ollama serves this family one request at a time
tools: [search, read, llm]
designs: [direct, cot, react, rewoo, llm_compiler, lazy_replan]
conditions:
  tools_down: {tool_failure: 1.0}
publish: {include_corpus: true, license: cc-by-sa-4.0}
