# From the repository's root: docker build -f deploy/Dockerfile -t tactful .
FROM python:3.11-slim AS build
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
# The versions are those that the tests ran with. pycurl's wheel brings its own libcurl, with HTTP/2.
RUN python -m venv /opt/tactful \
    && /opt/tactful/bin/pip install --no-cache-dir --only-binary pycurl --constraint /source/constraints.txt \
        "/source[postgres,amqp]"

# This image has Debian's ca-certificates, against which mail servers and HTTPS are verified.
FROM python:3.11-slim
COPY --from=build /opt/tactful /opt/tactful
RUN useradd --uid 10001 --home-dir /data tactful && install -d -o tactful -g tactful /data /data/templates /data/locales
ENV PATH=/opt/tactful/bin:$PATH XDG_STATE_HOME=/data
USER tactful
# Holds tactful.toml, templates/ and locales/, and the SQLite file and the API key unless the environment gives others.
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Run it with --stop-timeout 120, since Docker otherwise kills the sends in flight after 10 seconds.
ENTRYPOINT ["tactful"]
CMD ["serve", "--host", "0.0.0.0", "--log-format", "json"]
