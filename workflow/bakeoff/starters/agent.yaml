# Check it with `bakeoff check`, and run it with `snakemake --cores 8`.
task: qa

questions:
  path: $questions
  # sample: {test: 200}    # draw this many

model:                     # it serves every call of your agent, whatever model that asks for
  name: qwen3.5:9b         # an Ollama name; without a `url`, bakeoff starts an Ollama and fetches the model
  # url: http://127.0.0.1:11434
# model: {provider: openai, name: gpt-6-luna}   # reads OPENAI_API_KEY; or provider: anthropic
# model: {provider: openai, name: my-model, url: "http://127.0.0.1:8000/v1"}   # any OpenAI-compatible server

designs:
  - {$design}
  - direct                 # the model alone, in one call: what your agent has to beat

budget: {tokens: 200000, calls: 50}  # for one episode
shards: 1                            # jobs for each design; each imports your agent once

# prices: {input: 0.4, output: 1.6}  # for a million tokens
# limit: {money: 5}                  # for the whole study
