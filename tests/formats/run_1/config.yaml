data: version_1.bp
targets:
- name: y
  weight: 1.0
  readout: auto
  kind: regression
  loss: null
  sum_to: null
  derivative_of: null
seed: 0
input:
  smiles_column: null
  cutoff: 5.0
  validation_fraction: 0.1
  test_fraction: 0.1
  extra: []
model:
  scheme: 1
  conv: gine
  layers: 1
  hidden: 2
  heads: 4
  edge_embed_dim: 8
  dropout: 0.0
  encoders: null
  eigenvectors: 5
  signed_eigenvectors: false
  radial_basis: 20
training:
  epochs: 2
  batch_size: 64
  learning_rate: 0.002
  weight_decay: 0.01
  loss: mae
  gradient_clip: 1.0
  patience: 30
