# paylab makes a new container of the service for every case, on a network with no route out.
services:
  flawed: &checkout
    image: ${NODE_IMAGE:-node:20.19.0-bookworm-slim}
    user: node
    working_dir: /app
    volumes: [".:/app:ro"]
    command: [node, flawed.js]
  sound: {<<: *checkout, command: [node, sound.js]}
