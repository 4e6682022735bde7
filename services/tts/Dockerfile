# Speech synthesis, with Piper, which is GPL-3.0. `make images` builds it from the repository's root.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN --mount=type=bind,target=/src --mount=type=secret,id=pip,target=/etc/pip.conf \
    pip install --no-cache-dir --constraint /src/constraints.txt "/src[tts]"
RUN useradd --uid 10001 --user-group --home-dir /tmp myra && install -d -o myra -g myra /models

# It serves this address only with MYRA_MTLS_DIR, as the chart and Compose set it, or MYRA_ALLOW_PLAINTEXT.
ENV MYRA_HOST=0.0.0.0 MYRA_PORT=50052 MYRA_MODEL_DIR=/models
# With an arena for each thread, glibc keeps much of the memory that the threads have freed.
ENV MALLOC_ARENA_MAX=1
EXPOSE 50052
USER 10001:10001
ENTRYPOINT ["myra-voice"]
CMD ["serve", "tts"]
