# With the model, the tools and the instructions held equal, what does a framework cost, and does it buy accuracy?
# replicate.py makes data/questions.json and the agents' environments; see README.md.
name: Agent frameworks on HotpotQA
task: qa
corpus:
  snippet: 200
  credit: HotpotQA (Yang et al. 2018), CC BY-SA 4.0. Its paragraphs are from Wikipedia, and were pooled for search.
questions:
  path: data/questions.json
  sample: {dev: 6, test: 60}
model:
  provider: openai
  url: http://127.0.0.1:8080/v1
  name: SmolLM3-3B-Q4_K_S
  temperature: 0
  max_output: 400
  slots: 4
  timeout: 900
  # One tool call a turn, since llama.cpp ignores parallel_tool_calls for this model. The list replaces a design's
  # own, so it repeats the two that smolagents sends.
  extra_body: {stop: ["</tool_call>", "Observation:", "Calling tools:"]}
tools: [search, read]
budget: {calls: 4, tokens: 24000}   # three look-ups and an answer
scorer: "scorer.py:score"
shards: 3
designs:
  - direct
  - {name: react, use: react, options: {turns: 3}, prompts: {system: instructions.md}}
  - name: openai_agents
    agent: "agents/openai_agents/agent.py:answer"
    python: agents/openai_agents/.venv/bin/python
    inputs: [instructions.md, agents/openai_agents/agent.py]
  - name: pydantic_ai
    agent: "agents/pydantic_ai/agent.py:answer"
    python: agents/pydantic_ai/.venv/bin/python
    inputs: [instructions.md, agents/pydantic_ai/agent.py]
  - name: smolagents
    agent: "agents/smolagents/agent.py:answer"
    python: agents/smolagents/.venv/bin/python
    inputs: [instructions.md, agents/smolagents/agent.py]
