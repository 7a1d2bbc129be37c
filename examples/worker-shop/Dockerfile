ARG PYTHON_IMAGE=python:3.11.13-slim-bookworm
FROM ${PYTHON_IMAGE}
COPY requirements.txt /tmp/
RUN pip install -q --no-cache-dir -r /tmp/requirements.txt
USER 10001:10001
WORKDIR /app
COPY *.py ./
CMD ["python", "web.py"]
