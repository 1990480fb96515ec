# Word problems with a calculator: does a plan, a loop or plain reasoning do best?
# Get grade_school_math/data/test.jsonl from https://github.com/openai/grade-school-math, and save it as data/test.jsonl.
name: gsm8k
task: qa
corpus:
  credit: GSM8K (Cobbe et al. 2021), MIT licence.
questions:
  path: data/test.jsonl
  sample: {dev: 20, test: 500}
model:
  name: qwen3.5:9b
  slots: 1               # Ollama serves this family one request at a time
tools: [calculator, llm]
designs: [direct, cot, react, rewoo, llm_compiler, lazy_replan]
conditions:
  tools_down: {tool_failure: 1.0}
publish: {include_corpus: true, license: mit}
