"""The backend of a site for listings. It holds the API key, and decides what a browser may upload."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import requests
from flask import Flask, abort, request
from standardwebhooks import Webhook, WebhookVerificationError

# Your app would take this from its own sign-in.
SELLER = "example-seller"
MAX_PHOTOS = 10
MAX_TITLE = 200
UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A photo goes to the trash after a day, unless a listing keeps it.
PRESET = {"width": 1920, "focus": "auto", "visibility": "public", "expires_in": 86400}

Json = dict[str, Any]


def imgpress(method: str, path: str, **arguments: Any) -> Json:
    headers = {"Authorization": f"Bearer {os.environ['IMGPRESS_KEY']}"}
    url = f"{os.environ['IMGPRESS_URL']}/project{path}"
    response = requests.request(method, url, headers=headers, timeout=30, **arguments)
    response.raise_for_status()
    return dict(response.json())


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(os.environ["DATABASE"])) as database, database:
        database.row_factory = sqlite3.Row
        yield database


def set_up() -> Webhook:
    """Each step is safe to repeat. Returns what verifies the webhook's events."""
    with transaction() as database:
        database.executescript("""
            CREATE TABLE IF NOT EXISTS listings (id INTEGER PRIMARY KEY, title TEXT NOT NULL);
            CREATE TABLE IF NOT EXISTS photos (listing, position, id, render_url, width, height, placeholder);
        """)
    imgpress("PUT", "/presets/listing", json=PRESET)
    webhook = {"url": os.environ["WEBHOOK_URL"], "events": ["file.deleted", "file.blocked"]}
    return Webhook(imgpress("PUT", "/webhook", json=webhook)["secret"])


app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 1_000_000
verifier = set_up()


@app.post("/api/token")
def create_token() -> Json:
    """The token can upload with the one preset, and reach only the seller's own files."""
    imgpress("PUT", f"/users/ext/{SELLER}", json={})
    return {"token": imgpress("POST", f"/users/ext/{SELLER}/tokens", json={"presets": ["listing"]})["token"]}


@app.post("/api/listings")
def create_listing() -> tuple[Json, int]:
    title, ids = request.form.get("title", "").strip(), request.form.getlist("photos")
    if not (0 < len(title) <= MAX_TITLE and 0 < len(ids) <= MAX_PHOTOS):
        return {"error": f"Give a title, and 1 to {MAX_PHOTOS} photos."}, 400

    # The ids come from the browser, so they may name anything.
    seller = imgpress("PUT", f"/users/ext/{SELLER}", json={})["id"]
    are_ids = all(re.fullmatch(UUID, file_id) for file_id in ids)
    found = imgpress("GET", "/files", params={"id": ids})["items"] if are_ids else []
    own = {file["id"] for file in found if file["user_id"] == seller and file["status"] == "done"}
    if not own.issuperset(ids):
        return {"error": "A photo is no longer there. Remove it, and add it again."}, 400

    files = [imgpress("PATCH", f"/files/{file_id}", json={"expires_in": None}) for file_id in ids]
    with transaction() as database:
        listing = database.execute("INSERT INTO listings (title) VALUES (?)", [title]).lastrowid
        database.executemany(
            "INSERT INTO photos VALUES (:listing, :position, :id, :render_url, :width, :height, :placeholder)",
            [file | {"listing": listing, "position": position} for position, file in enumerate(files)],
        )
    return {"id": listing}, 201


@app.get("/api/listings")
def list_listings() -> list[Json]:
    """A public picture's URL is permanent, so showing a page needs no call to imgpress."""
    with transaction() as database:
        listings = database.execute("SELECT * FROM listings ORDER BY id DESC LIMIT 100").fetchall()
        photos = "SELECT * FROM photos WHERE listing = ? ORDER BY position"
        return [
            dict(listing, photos=[dict(photo) for photo in database.execute(photos, [listing["id"]])])
            for listing in listings
        ]


@app.post("/webhook")
def take_down_photo() -> tuple[str, int]:
    """An event can arrive twice, which does no harm here."""
    try:
        event = verifier.verify(request.get_data(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        abort(400)
    with transaction() as database:
        database.execute("DELETE FROM photos WHERE id = ?", [event["data"].get("file_id")])
    return "", 204
