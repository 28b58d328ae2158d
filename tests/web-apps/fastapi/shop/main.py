"""A router, a mounted application, a route that OpenAPI leaves out, and a WebSocket."""

import os

from fastapi import FastAPI, WebSocket

from . import items

app = FastAPI(title=os.getenv("SHOP_NAME", "Shop"), redoc_url=None)
app.include_router(items.router, prefix="/v1")
internal = FastAPI(openapi_url=None)
app.mount("/internal", internal)


@internal.get("/files/{name:path}")
def read_file(name: str):
    return name


@app.get("/hidden", include_in_schema=False)
def hidden():
    return "unlisted"


@app.websocket("/live")
async def live(socket: WebSocket):
    await socket.close()
