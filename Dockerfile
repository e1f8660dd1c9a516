FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY slotcast slotcast
RUN python -m venv /opt/slotcast \
    && /opt/slotcast/bin/pip install --no-cache-dir --constraint requirements.lock ".[video]"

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
