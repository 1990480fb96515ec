# A replication of Raihan Sikder's Agent Shootout study (huggingface.co/datasets/raihan-js/agent-shootout).
# The laws are downloaded from e-Gov where they are missing. The model needs a GPU with about 8 GB.
name: japanese-law
task: statutes
corpus:
  path: data/statutes
  egov:
    - 129AC0000000089_20251001_505AC0000000053   # 民法
    - 131AC0000000011_20251001_505AC0000000053   # 民法施行法
    - 132AC0000000048_20230401_503AC0000000061   # 商法
    - 140AC0000000045_20250722_507AC0000000026   # 刑法
    - 211AC0000000070_20251212_507AC0000000087   # 健康保険法
    - 322AC0000000049_20250601_504AC0000000068   # 労働基準法
    - 322AC0000000067_20260101_506AC1000000064   # 地方自治法
    - 322AC0000000120_20251001_506AC0000000079   # 国家公務員法
    - 322AC0000000125_19471027_000000000000000   # 国家賠償法
    - 323AC0000000131_20250722_507AC0000000026   # 刑事訴訟法
    - 417AC0000000086_20251001_505AC0000000053   # 会社法
  credit: >-
    出典：e-Gov法令検索（https://laws.e-gov.go.jp/）. The data was processed: main provisions only, split into
    articles, without ruby readings.
questions:
  generate: {dev: 6, test: 40}
model:
  name: qwen3.5:9b
  slots: 1               # Ollama serves this family one request at a time
  context: 16384
  max_output: 400
designs: [retrieval, react, plan_execute, supervisor, draft_verify]
budget: {tokens: 24000, calls: 20}
repeats: {dev: 2, test: 1}
shards: 4
publish: {include_corpus: true}
