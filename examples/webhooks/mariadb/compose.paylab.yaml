services:
  db:
    image: ${MARIADB_IMAGE:-mariadb:10.11}
    environment:
      MARIADB_RANDOM_ROOT_PASSWORD: "yes"
      MARIADB_DATABASE: shop
      MARIADB_USER: shop
      MARIADB_PASSWORD: throwaway
  maria-sound:
    build: &build {context: ., args: [PYTHON_IMAGE]}
    command: [python, app.py, sound]
  maria-check-then-act:
    build: *build
    command: [python, app.py, check-then-act]
  maria-ignores-errors:
    build: *build
    command: [python, app.py, ignores-errors]
