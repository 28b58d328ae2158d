from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

router = APIRouter(prefix="/items")


class Item(BaseModel):
    name: str
    price: float


@router.post("", status_code=201)
def create(item: Item):
    return item


@router.get("/{item_id}")
def read(item_id: int):
    raise HTTPException(404)
