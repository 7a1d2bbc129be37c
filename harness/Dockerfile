ARG PYTHON_IMAGE=python:3.11.13-slim-bookworm
# A stage of its own, so that only a change to the dependencies installs them again.
FROM ${PYTHON_IMAGE} AS requirements
COPY pyproject.toml /tmp/
RUN python -c "import tomllib; print(*tomllib.load(open('/tmp/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    >/tmp/requirements.txt

FROM ${PYTHON_IMAGE}
COPY --from=requirements /tmp/requirements.txt /tmp/
COPY constraints.txt /tmp/
# The official image ships its standard library without bytecode. Importing as root writes what a start will need.
RUN pip install -q --no-cache-dir -c /tmp/constraints.txt -r /tmp/requirements.txt \
    && python -c "import click, docker, mcp, yaml"
ENV PYTHONPATH=/paylab PYTHONUNBUFFERED=1
ENTRYPOINT ["sh", "/paylab/entrypoint.sh"]
CMD ["run"]
COPY harness /paylab
RUN python -m compileall -q /paylab
