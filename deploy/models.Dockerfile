# Carries a filled model cache into a cluster that has no internet. `make models-image` builds it.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN --mount=type=bind,target=/src --mount=type=secret,id=pip,target=/etc/pip.conf \
    pip install --no-cache-dir --constraint /src/constraints.txt "/src"
RUN useradd --uid 10001 --user-group --home-dir /tmp myra && install -d -o myra -g myra /models

COPY --from=models --chmod=755 / /bundle
ENV MYRA_MODEL_DIR=/models
USER 10001:10001
ENTRYPOINT ["myra-voice"]
CMD ["models", "copy", "/bundle"]
