"""A factory with blueprints, whose notes need an account, a login and a CSRF token."""

import os
import secrets

from flask import Flask, abort, request, session

from . import auth, notes


def check_token():
    if request.method == "POST" and request.form.get("token") != session.get("token", "none"):
        abort(400)
    session.setdefault("token", secrets.token_hex())


def create_app():
    app = Flask(__name__)
    app.secret_key = os.environ.get("NOTES_KEY", secrets.token_hex())
    app.before_request(check_token)
    app.register_blueprint(auth.blueprint)
    app.register_blueprint(notes.blueprint, url_prefix="/notes")
    app.add_url_rule("/", "index", lambda: '<a href="/notes">Notes</a>')
    return app
