# BFCL's multi-turn tasks: where tools change things and the user keeps asking, does planning ahead beat a loop?
# The first run downloads the data; see README.md.
name: bfcl
credit: Berkeley Function Calling Leaderboard (bfcl-eval 2026.3.23), Apache-2.0.
task: "bfcl_task.py:MultiTurn"
task_options:
  categories: [base]     # also long_context and miss_param, which retell the same 200 scenarios
questions:
  sample: {dev: 20, test: 180}
model:
  name: qwen3.5:9b
  slots: 1               # Ollama serves this family one request at a time
  context: 32768
  max_output: 1000       # a plan may hold seven calls with their arguments
designs:
  - {name: react, options: {turns: 20}}   # BFCL's limit of steps for one message of the user
  - plan_execute
  - rewoo
  - lazy_replan
# Each model call carries some 4,000 tokens of tool schemas, and the gold calls alone take up to 16 model calls.
budget: {tokens: 500000, calls: 80}
publish: {license: apache-2.0}
