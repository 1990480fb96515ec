# The quickstart: it needs no GPU, no key and no e-Gov. Every key is in docs/reference.md.
name: quickstart
note: >-
  The two statutes are fictional, and this 135M-parameter model is here to show the pipeline, not to rank designs.
task: statutes
corpus:
  path: data/statutes
  english: {灯台猫法: Lighthouse Cats Act, 雲牧場法: Cloud Ranch Act}
  snippet: 8             # characters of a search hit; this model reads Japanese at three tokens a character
  credit: The statutes are fictional, written for bakeoff (MIT licence).
questions:
  generate: {dev: 3, test: 1}   # items of each of three types, each asked in two languages
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  slots: 1               # on a CPU, calls side by side gain nothing
  context: 4096
  max_output: 64
designs:
  - retrieval
  - {use: react, options: {turns: 3}}
  - {use: plan_execute, options: {steps: 1, turns: 2}}
  - {use: supervisor, options: {rounds: 1, turns: 2}}
  - {use: draft_verify, options: {turns: 3, revisions: 1, revision_turns: 1}}
tools: [search_articles, get_article]
budget: {tokens: 8000, calls: 10}
shards: 1
publish: {include_corpus: true, license: mit}
