task: qa
questions: {path: questions.csv}
model: {name: "scripted:test"}
designs: [direct]
shards: 1
