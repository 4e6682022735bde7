# Speech recognition. `make images` builds it from the repository's root, as asr and as asr-cuda.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# asr,cuda adds cuBLAS 12, the one CUDA library that CTranslate2 loads. The container runtime brings the driver.
ARG EXTRAS=asr
RUN --mount=type=bind,target=/src --mount=type=secret,id=pip,target=/etc/pip.conf \
    pip install --no-cache-dir --constraint /src/constraints.txt "/src[${EXTRAS}]"
RUN useradd --uid 10001 --user-group --home-dir /tmp myra && install -d -o myra -g myra /models

# It serves this address only with MYRA_MTLS_DIR, as the chart and Compose set it, or MYRA_ALLOW_PLAINTEXT.
ENV MYRA_HOST=0.0.0.0 MYRA_PORT=50051 MYRA_MODEL_DIR=/models NVIDIA_DRIVER_CAPABILITIES=compute,utility
# With an arena for each thread, glibc keeps much of the memory that the threads have freed.
ENV MALLOC_ARENA_MAX=1
EXPOSE 50051
USER 10001:10001
ENTRYPOINT ["myra-voice"]
CMD ["serve", "asr"]
