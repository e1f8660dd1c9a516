FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY slotcast slotcast
RUN python -m venv /opt/slotcast \
    && /opt/slotcast/bin/pip install --no-cache-dir --constraint requirements.lock ".[video]"

# For AWS Lambda, whose zip files are too small for Slotcast: docker build --target lambda
FROM python:3.12-slim-bookworm AS lambda
COPY --from=build /opt/slotcast /opt/slotcast
RUN /opt/slotcast/bin/pip install --no-cache-dir "awslambdaric>=4,<5"
WORKDIR /app
COPY functions.toml ./
RUN chmod a+r functions.toml
# Lambda runs it as a user of its own, who can write only under /tmp.
ENV HOME=/tmp SLOTCAST_HOME=/tmp/slotcast PYTHONUNBUFFERED=1
ENTRYPOINT ["/opt/slotcast/bin/python", "-m", "awslambdaric"]
CMD ["slotcast.worker.handler"]

FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --create-home slotcast && install -d -o slotcast -g slotcast -m 700 /data
COPY --from=build /opt/slotcast /opt/slotcast
WORKDIR /app
COPY functions.toml ./
ENV PATH="/opt/slotcast/bin:$PATH" SLOTCAST_HOME=/data PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8400
ENTRYPOINT ["slotcast"]
CMD ["dev", "--host", "0.0.0.0", "--port", "8400"]
