# Flags of `bakeoff distill`; see ../distill.yaml.
epochs: 1
batch: 2
