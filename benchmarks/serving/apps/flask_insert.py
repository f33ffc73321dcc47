"""A route that does nothing but keep its request, as durably as whytree keeps a decision."""

import sqlite3

from flask import Flask, request

app = Flask(__name__)
database = sqlite3.connect("requests.db", timeout=30)
database.execute("PRAGMA synchronous=FULL")


@app.post("/insert")
def insert() -> dict[str, int | None]:
    with database:
        return {"id": database.execute("INSERT INTO requests VALUES (?)", [request.get_data()]).lastrowid}


@app.get("/ready")
def ready() -> str:
    return "ready"
