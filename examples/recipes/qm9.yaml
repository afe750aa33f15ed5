# pyhybrid train examples/recipes/qm9.yaml --data qm9.extxyz.gz
targets: [g298]
model: {layers: 4, hidden: 32, encoders: [chemical], edge_embed_dim: 0}
training: {epochs: 24, batch_size: 128, weight_decay: 0}
