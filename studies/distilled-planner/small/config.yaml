# The loop at a size for two cores: snakemake --cores 8 --directory small
name: distilled-planner-small
note: The corpus and questions are synthetic, and one form of plan serves them all. The plans are by SmolLM2-360M-Instruct.
task: qa
questions:
  path: data/questions.jsonl   # written by make_questions.py
  sample: {dev: 130, test: 100}
model:                         # the solver
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  <<: &on_two_cores
    context: 1024
    max_output: 100
    timeout: 900
    extra_body: {options: {num_thread: 1}}   # a planner and the solver work at once
models:                        # the teacher's plans are far better unguided
  teacher: {name: HuggingFaceTB/SmolLM2-360M-Instruct, guided: false, <<: *on_two_cores}
  untuned: {name: HuggingFaceTB/SmolLM2-135M-Instruct, <<: *on_two_cores}
  tuned: {name: ./student, <<: *on_two_cores}
tools: [search, read]
prompts:
  plan_example: plan_example.md   # the built-in one has no second hop without the tool `llm`
  solver: solver.md               # each fetched sentence once, since reading takes most of the time
  example: example.md             # the solver's worked example, in the same form
designs:
  - {name: teacher, use: rewoo, roles: {planner: teacher}, options: {steps: 4}}
  - {name: untuned, use: rewoo, roles: {planner: untuned}, options: {steps: 4}}
  - {name: untuned_free, use: rewoo, roles: {planner: {use: untuned, guided: false}}, options: {steps: 4}}
  - {name: tuned, use: rewoo, roles: {planner: tuned}, options: {steps: 4, examples: false}}
blueprints: {design: teacher, keep: evidence, examples: false}
scoring: {embeddings: false}
shards: 1
