# Can a 1.7B planner, tuned on the plans of a 27B one, take its place? For a GPU; see README.md.
# Get the "dev set (distractor)" from https://hotpotqa.github.io, and save it as data/hotpot_dev_distractor_v1.json.
name: distilled-planner
task: qa
corpus:
  credit: HotpotQA (Yang et al. 2018), CC BY-SA 4.0. Its paragraphs are from Wikipedia, and were pooled for search.
questions:
  path: data/hotpot_dev_distractor_v1.json
  sample: {dev: 4000, test: 1000}   # ReWOO's teacher also wrote 4,000 plans
model:                              # the solver, and the tool `llm`
  name: qwen3.5:9b
  slots: 1                          # Ollama serves this family one request at a time
  context: 8192
models:
  teacher: {name: "qwen3.5:27b", slots: 1, context: 2048}
  untuned: {name: HuggingFaceTB/SmolLM2-1.7B-Instruct, context: 2048}
  tuned: {name: ./student, context: 2048}
tools: [search, read, llm]
designs:
  - {name: teacher, use: rewoo, roles: {planner: teacher}}
  - {name: untuned, use: rewoo, roles: {planner: untuned}}
  - {name: tuned, use: rewoo, roles: {planner: tuned}, options: {examples: false}}
blueprints: {design: teacher, keep: correct, examples: false}
publish: {include_corpus: true, license: cc-by-sa-4.0}
