# Flags of `bakeoff distill`. Its base is models.untuned of config.yaml, and its output models.tuned.
epochs: 3
rate: 0.0002
rank: 16
batch: 16
context: 2048
validation: 0.05
