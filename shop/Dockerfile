ARG PYTHON_IMAGE=python:3.11.13-slim-bookworm
FROM ${PYTHON_IMAGE}
COPY constraints.txt /tmp/
# The official image ships its standard library without bytecode. Importing as root writes what a start will need.
RUN pip install -q --no-cache-dir -c /tmp/constraints.txt flask requests waitress \
    && python -c "import flask, requests, sqlite3, waitress" \
    && install -d -o 10001 -g 10001 /paylab /data
USER 10001:10001
WORKDIR /paylab
ENV PYTHONUNBUFFERED=1 STATE_DIR=/data
CMD ["python", "-m", "paylab_shop", "shop-fixed", "--port", "8000", "--host", "0.0.0.0"]
COPY --chown=10001:10001 shop/paylab_shop paylab_shop
RUN python -m compileall -q .
