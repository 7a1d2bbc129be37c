ARG PYTHON_IMAGE=python:3.11.13-slim-bookworm
ARG TOXIPROXY_IMAGE=ghcr.io/shopify/toxiproxy:2.11.0
FROM ${TOXIPROXY_IMAGE} AS toxiproxy

FROM ${PYTHON_IMAGE}
COPY --from=toxiproxy /toxiproxy /usr/local/bin/toxiproxy-server
COPY constraints.txt /tmp/
# The official image ships its standard library without bytecode. Importing as root writes what a start will need.
RUN pip install -q --no-cache-dir -c /tmp/constraints.txt aiosmtpd dnslib h11 psutil \
    && python -c "import aiosmtpd.smtp, asyncio, dnslib, email.policy, h11" \
    && install -d -o 10001 -g 10001 /paylab
USER 10001:10001
WORKDIR /paylab
ENV PYTHONUNBUFFERED=1
CMD ["python", "-m", "paylab_proxy", "serve", "--host", "0.0.0.0", "--port", "8080", "--control-port", "8081", \
     "--provider", "provider:8080", "--toxiproxy", "/usr/local/bin/toxiproxy-server", "--tls-port", "443", \
     "--resolver", "0.0.0.0:53"]
COPY --chown=10001:10001 proxy/paylab_proxy paylab_proxy
RUN python -m compileall -q .
