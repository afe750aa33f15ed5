# pyhybrid train examples/recipes/ethanol.yaml --data ethanol_train.xyz.gz --test ethanol_test.xyz.gz
targets: [energy, forces]
model: {layers: 3, radial_basis: 8, edge_embed_dim: 0}
training: {epochs: 250, patience: 250, learning_rate: 0.01, weight_decay: 0}
