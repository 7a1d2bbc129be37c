services:
  db:
    image: ${POSTGRES_IMAGE:-postgres:15.13-bookworm}
    environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: throwaway}
  database-shop:
    build: {context: ., args: [PYTHON_IMAGE]}
