# pyhybrid train examples/recipes/zinc12k.yaml --data zinc12k.csv.gz
targets: [penalized_logp]
model: {conv: cgcnn, layers: 5}
training: {epochs: 100, patience: 100}
