# Check it with `bakeoff check`, pilot it with `snakemake --cores 8 dev`, and run it with `snakemake --cores 8`.
task: "my_task.py:MyTask"
# task_options: {strict: true}       # for the task's constructor

questions:
  path: data/questions.jsonl         # question, and optionally id, split, turns, persona and gold; the rest is `data`
  # sample: {dev: 20, test: 200}     # draw this many

model:
  name: qwen3.5:9b         # an Ollama name, a Hugging Face repository, or a folder of weights
  # url: http://127.0.0.1:11434   # your own server; without it, bakeoff starts an Ollama and fetches the model
  # provider: openai       # or anthropic; with a `url`, vLLM, llama.cpp or another service
  # api_key_env: MY_KEY    # the variable that holds its key, if not the provider's usual one
  slots: 1                 # requests in flight: what the server runs at once
  # context: 16384
  # max_output: 400        # 8192 for a model that may think
# user_model: {name: qwen3.5:4b}     # plays the user of a question with a persona; by default the model above

designs:
  - react
  - plan_execute
  - rewoo
  # - {name: mine, use: "my_design.py:build"}

# budget: {tokens: 24000, calls: 20} # for one episode, with all its turns
repeats: {dev: 0, test: 1}
shards: 2                            # jobs for each design
