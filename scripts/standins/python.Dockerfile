# `pip install` works here with no network, for the wheels that `make engine` fetched.
ARG DEBIAN_IMAGE
FROM ${DEBIAN_IMAGE}
RUN python3 -m venv /opt/python
ENV PATH=/opt/python/bin:/usr/local/bin:/usr/sbin:/usr/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/opt/wheelhouse
CMD ["python"]
COPY wheels /opt/wheelhouse
