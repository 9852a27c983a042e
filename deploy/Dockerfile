# From the repository's root: docker build -f deploy/Dockerfile -t tactful .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/tactful && /opt/tactful/bin/pip install --no-cache-dir "/source[postgres,amqp,mobile]"

FROM python:3.11-slim
COPY --from=build /opt/tactful /opt/tactful
RUN useradd --uid 10001 --home-dir /data tactful && install -d -o tactful -g tactful /data
ENV PATH=/opt/tactful/bin:$PATH XDG_STATE_HOME=/data
USER tactful
# Holds tactful.toml, and the SQLite file and the API key unless the environment gives others.
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["tactful"]
CMD ["serve", "--host", "0.0.0.0", "--log-format", "json"]
