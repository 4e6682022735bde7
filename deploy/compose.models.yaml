# Added to compose.yaml for named models. It gives the LLM service a route out, which it otherwise lacks.
services:
  llm:
    environment:
      MYRA_LLM_MODELS: ${MYRA_LLM_MODELS:?see docs/models.md}
      MYRA_LLM_FALLBACKS:
    networks: [inside, outside]
