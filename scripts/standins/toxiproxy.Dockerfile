# Like the official image: one static binary at /toxiproxy.
FROM scratch
COPY server /toxiproxy
ENTRYPOINT ["/toxiproxy"]
