# One node with no GPU: the models of the `cpu` profile, and SQLite.

asr:
  maxStreams: 4
  resources:
    requests: {cpu: 2, memory: 2Gi}
    limits: {cpu: 4, memory: 4Gi}

llm:
  model: HuggingFaceTB/SmolLM3-3B
  resources:
    requests: {cpu: 2, memory: 4Gi}
    limits: {cpu: 6, memory: 10Gi}

models:
  cache:
    size: 20Gi

monitoring:
  slowAnswerSeconds: 5
