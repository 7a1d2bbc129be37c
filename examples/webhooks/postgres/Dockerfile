ARG PYTHON_IMAGE=python:3.11.13-slim-bookworm
FROM ${PYTHON_IMAGE}
RUN pip install -q --no-cache-dir psycopg==3.3.11 psycopg-binary==3.3.11
USER 10001:10001
WORKDIR /app
COPY app.py .
