# From the project's root: docker build -f deploy/Dockerfile -t streamnb .
FROM python:3.14-slim AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY pyproject.toml setup.py MANIFEST.in README.md ./
COPY consumers consumers
COPY streamnb streamnb
RUN python -m venv /opt/streamnb \
    && /opt/streamnb/bin/pip install --no-cache-dir '.[avro,confluent]'

FROM python:3.14-slim
COPY --from=build /opt/streamnb /opt/streamnb
ENV PATH=/opt/streamnb/bin:$PATH
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENTRYPOINT ["streamnb"]
CMD ["run"]
