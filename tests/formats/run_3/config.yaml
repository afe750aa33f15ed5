data: version_1.bp
targets:
- name: y
  weight: 1.0
  readout: auto
  kind: regression
  loss: null
  sum_to: null
  derivative_of: null
  unit: null
seed: 0
ensemble: 1
start_from: null
input:
  smiles_column: null
  cutoff: 5.0
  validation_fraction: 0.1
  test_fraction: 0.1
  split_seed: null
  extra: []
  labels: null
  join_column: null
  validation: null
  test: null
  split: auto
  coordinates: null
model:
  scheme: 2
  conv: gine
  layers: 1
  hidden: 2
  heads: 4
  edge_embed_dim: 0
  dropout: 0.0
  encoders: []
  eigenvectors: 5
  signed_eigenvectors: false
  radial_basis: 2
  bounded_vectors: true
  additions: true
  pooling: null
  input_dropout: null
training:
  epochs: 2
  batch_size: 64
  batch_nodes: null
  batch_edges: null
  optimiser: soap
  learning_rate: 0.005
  weight_decay: 0.01
  loss: mae
  gradient_clip: 1.0
  patience: 30
  minutes: null
  device: auto
  precision: float32
  freeze: false
  tensorboard: false
