# The gateway. `make images` builds it from the repository's root.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN --mount=type=bind,target=/src --mount=type=secret,id=pip,target=/etc/pip.conf \
    pip install --no-cache-dir --constraint /src/constraints.txt "/src[gateway]"
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /tmp myra && install -d -o myra -g myra -m 700 /data /etc/myra-mtls

ENV MYRA_HOST=0.0.0.0 MYRA_PORT=8080 MYRA_DATA_DIR=/data
# With an arena for each thread, glibc keeps much of the memory that the threads have freed.
ENV MALLOC_ARENA_MAX=1
EXPOSE 8080
USER 10001:10001
ENTRYPOINT ["myra-voice"]
CMD ["serve", "gateway"]
