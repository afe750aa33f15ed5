# pyhybrid train examples/recipes/zinc.yaml --data zinc250k_recomputed.csv.gz
targets: [penalized_logp]
model: {conv: cgcnn, layers: 5}
training: {epochs: 6, batch_size: 128}
