# pyhybrid train examples/recipes/tmqm.yaml --data "tmQM_X*.xyz.gz" --labels tmQM_dispersion_recomputed.csv
targets: [Dispersion_E]
input: {cutoff: 8} # dispersion reaches far
model: {layers: 2, hidden: 40, radial_basis: 16, encoders: [chemical], edge_embed_dim: 0}
training: {epochs: 20, batch_size: 32, weight_decay: 0}
