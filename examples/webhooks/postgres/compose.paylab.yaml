services:
  db:
    image: ${POSTGRES_IMAGE:-postgres:15.13-bookworm}
    environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: throwaway}
  pg-sound:
    build: &build {context: ., args: [PYTHON_IMAGE]}
    command: [python, app.py, sound]
  pg-check-then-act:
    build: *build
    command: [python, app.py, check-then-act]
