ARG PYTHON_IMAGE=python:3.11.13-slim-bookworm
FROM ${PYTHON_IMAGE}
RUN pip install -q --no-cache-dir flask==3.1.3 psycopg==3.3.11 psycopg-binary==3.3.11 requests==2.34.2 waitress==3.0.2
USER 10001:10001
WORKDIR /app
COPY *.py schema.sql ./
