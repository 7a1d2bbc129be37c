# The cluster is made here, once, so that a container only has to copy it.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}
ENV PGDATA=/var/lib/postgresql/data
COPY postgres.sh /usr/local/bin/docker-entrypoint.sh
RUN ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin/ \
    && install -d -o postgres -g postgres /opt/cluster "$PGDATA" /run/postgresql \
    && setpriv --reuid postgres --regid postgres --init-groups initdb --no-sync --wal-segsize=1 --auth=trust /opt/cluster \
    && echo "listen_addresses = '*'" >>/opt/cluster/postgresql.conf
VOLUME /var/lib/postgresql/data
EXPOSE 5432
STOPSIGNAL SIGINT
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
