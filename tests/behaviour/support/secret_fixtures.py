"""Servers for a bound secret, on the internet of support/internet.py."""

import ssl

import pytest

from . import web
from .internet import Site
from .secrets import PLAIN_PORT, VALUE


class Api(Site):
    """Has the internet's files. Otherwise it answers with `script(request, client)`, or echoes."""

    script = None

    def answer(self, request, client):
        if self.script:
            self.script(request, client)
        elif request.path.partition("?")[0] == "/echo":
            client.reply(200, f"{request.headers['Authorization']}\n".encode())
        else:
            super().answer(request, client)


@pytest.fixture(scope="module")
def module_apis(module_internet):
    certificate = web.Certificate(module_internet.directory, "DNS:good.test", "DNS:other.test")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.path, certificate.key)
    module_internet.sites.update({443: Api(module_internet, 443, context),
                                  PLAIN_PORT: Api(module_internet, PLAIN_PORT)})
    return certificate.path


@pytest.fixture
def certificate(module_apis, internet, monkeypatch):
    """That of good.test and other.test. The caller trusts it, and has VALUE in KEY."""
    monkeypatch.setenv("KEY", VALUE)
    monkeypatch.setenv("SSL_CERT_FILE", str(module_apis))
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    for port in (443, PLAIN_PORT):
        internet.sites[port].script = None
    return module_apis
