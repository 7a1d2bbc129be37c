services:
  stripe-mcp:
    image: ${NODE_IMAGE:-node:20.19.0-bookworm-slim}
    user: node
    working_dir: /app
    volumes: [".:/app:ro"]
    command: [node, node_modules/@stripe/mcp/dist/index.js, --tools=refunds.create]
