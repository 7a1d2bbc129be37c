"""asyncpg's pool and statement cache. `executemany` pipelines its rows."""

import os
from contextlib import asynccontextmanager

import asyncpg
import uvicorn
from events import IS_SOUND, entries_of, is_genuine
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

BOOK = "insert into entries (change, payment, order_id, account, amount) values ($1, $2, $3, $4, $5)"


async def is_new(db, change):
    if IS_SOUND:
        return await db.fetchval("insert into applied values ($1) on conflict do nothing returning true", change)
    return not await db.fetchval("select true from entries where change = $1", change)


async def receive(request):
    body = await request.body()
    if not is_genuine(body, request.headers.get("Stripe-Signature", "")):
        return Response(status_code=400)
    if entries := entries_of(body):
        async with request.state.pool.acquire() as db, db.transaction():
            if await is_new(db, entries[0][0]):
                await db.executemany(BOOK, entries)
    return Response()


@asynccontextmanager
async def lifespan(_):
    async with asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=2) as pool:
        yield {"pool": pool}


app = Starlette(routes=[Route("/webhook", receive, methods=["POST"])], lifespan=lifespan)
uvicorn.run(app, port=int(os.environ["PORT"]), log_level="warning")
