from flask import Blueprint, redirect, request, session

blueprint = Blueprint("auth", __name__, url_prefix="/auth")
accounts = {}


def form(fields):
    return f'<form method=post><input type=hidden name=token value={session["token"]}>{fields}'


@blueprint.route("/register", methods=["GET", "POST"])
def register():
    if request.method == "GET":
        return form("<input type=email name=who><input type=password name=secret>")
    accounts[request.form["who"]] = request.form["secret"]
    return redirect("/auth/login")


@blueprint.route("/login", methods=["GET", "POST"])
def login():
    if request.form and accounts.get(request.form["who"]) == request.form["secret"]:
        session["user"] = request.form["who"]
        return redirect("/")
    return form("<input type=email name=who><input type=password name=secret>")


@blueprint.get("/logout")
def logout():
    session.pop("user", None)
    return redirect("/auth/login")
