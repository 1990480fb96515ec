# Check it with `bakeoff check`, pilot it with `snakemake --cores 8 dev`, and run it with `snakemake --cores 8`.
task: statutes

corpus:
  path: data/statutes      # every *.xml is an e-Gov law. These two are fictional: put your own in their place
  english: {灯台猫法: Lighthouse Cats Act, 雲牧場法: Cloud Ranch Act}
  # egov: [129AC0000000089_20251001_505AC0000000053]   # revisions to download

questions:
  generate: {dev: 2, test: 8}        # items of each of three types, each asked in two languages
  # path: data/questions.csv         # or your own, with the columns question, law and gold

model:
  name: qwen3.5:9b         # an Ollama name, a Hugging Face repository, or a folder of weights
  # url: http://127.0.0.1:11434   # your own server; without it, bakeoff starts an Ollama and fetches the model
  # provider: openai       # or anthropic; with a `url`, vLLM, llama.cpp or another service
  # api_key_env: MY_KEY    # the variable that holds its key, if not the provider's usual one
  slots: 1                 # requests in flight: what the server runs at once
  # context: 16384
  # max_output: 400        # 8192 for a model that may think

designs:
  - retrieval
  - react
  - plan_execute
  # - {name: react_short, use: react, options: {turns: 3}}
  # - {name: mine, use: "my_design.py:build"}

# budget: {tokens: 24000, calls: 20} # for one episode
repeats: {dev: 0, test: 1}
shards: 2                            # jobs for each design

# conditions:                        # each runs every design again
#   tools_down: {tool_failure: 1.0}
# prices: {input: 0.1, output: 0.4}  # for a million tokens
# publish: {repo: me/my-study, private: true, include_corpus: false}
