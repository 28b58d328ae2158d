from flask import Blueprint, redirect, request, session

from .auth import form

blueprint = Blueprint("notes", __name__)


@blueprint.before_request
def require_login():
    return None if "user" in session else redirect("/auth/login")


@blueprint.route("/", methods=["GET", "POST"])
def index():
    return request.form.get("text") or form("<textarea name=text></textarea>")


@blueprint.route("/<uuid:key>", methods=["GET", "DELETE"])
def show(key):
    return "No such note", 404
