# pyhybrid train examples/recipes/mof.yaml --data core_mof_2014_ddec.tar.gz
targets: [{name: charge, sum_to: 0}]
input: {cutoff: 4}
model: {radial_basis: 8, edge_embed_dim: 0}
training: {epochs: 40, batch_size: 16}
