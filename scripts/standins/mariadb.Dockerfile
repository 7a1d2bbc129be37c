# The system tables are made here, once, so that a container only has to copy them.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}
COPY mariadb.sh /usr/local/bin/docker-entrypoint.sh
COPY mariadb.cnf /etc/mysql/mariadb.conf.d/99-standin.cnf
RUN install -d -o mysql -g mysql /opt/datadir /var/lib/mysql /run/mysqld \
    && mariadb-install-db --user=mysql --datadir=/opt/datadir --skip-test-db --auth-root-authentication-method=normal \
        --cross-bootstrap
VOLUME /var/lib/mysql
EXPOSE 3306
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["mariadbd"]
