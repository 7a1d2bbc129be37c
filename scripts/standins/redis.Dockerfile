ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}
COPY redis.sh /usr/local/bin/docker-entrypoint.sh
RUN install -d -o redis -g redis /data
VOLUME /data
WORKDIR /data
EXPOSE 6379
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]
