# Downloads and converts models: the only image with torch. `make images` builds it from the repository's root.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN --mount=type=bind,target=/src --mount=type=secret,id=pip,target=/etc/pip.conf \
    pip install --no-cache-dir --constraint /src/constraints.txt "/src[convert]"
RUN useradd --uid 10001 --user-group --home-dir /tmp myra && install -d -o myra -g myra /models

ENV MYRA_MODEL_DIR=/models
USER 10001:10001
ENTRYPOINT ["myra-voice"]
CMD ["models", "pull"]
