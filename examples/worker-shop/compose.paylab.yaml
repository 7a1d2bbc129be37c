services:
  redis:
    image: ${REDIS_IMAGE:-redis:7.4.2-bookworm}
  worker-shop:
    build: {context: ., args: [PYTHON_IMAGE]}
