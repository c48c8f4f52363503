"""Local stand-ins for Microsoft Entra, IBM Cloud IAM and an AWS container's role."""

import ipaddress
import json
import os
import ssl
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.servers.fault_proxy import Refusal, ThreadServer
from tests.servers.process import LOOPBACK


class Certificate:
    """Self-signed, for the loopback address."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="docsaga-certificate-")
        self.path = Path(self._folder.name, "certificate.pem")
        self.key_path = Path(self._folder.name, "key.pem")
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string("CN=docsaga tests")
        now = datetime.now(UTC)
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=7))
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))]), False)
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        self.path.write_bytes(certificate.public_bytes(pem))
        self.key_path.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.path, self.key_path)
        return context


class _TokenServer(ThreadServer):
    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.secret = f"secret-{os.urandom(12).hex()}"
        self.lifetime_seconds = 3600
        self.issued = set()
        """The tokens that stand. Clear it to revoke them."""

    def answer(self, handler, request):
        status, body = self._respond(request.path, dict(parse_qsl(request.body.decode())))
        handler.reply(status, [("Content-Type", "application/json")], json.dumps(body).encode())

    def _grant(self, **claims):
        now = int(time.time())
        claims |= {"iat": now - 5, "nbf": now - 5, "exp": now + self.lifetime_seconds, "jti": os.urandom(8).hex()}
        token = jwt.encode(claims, os.urandom(32))
        self.issued.add(token)
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime_seconds}


class Entra(_TokenServer):
    tenant_id = "11111111-2222-3333-4444-555555555555"
    client_id = "66666666-7777-8888-9999-000000000000"

    def __init__(self):
        super().__init__(Certificate())

    def table(self):
        """The settings that log in here."""
        return {
            "tenant_id": self.tenant_id,
            "client_id": self.client_id,
            "client_secret": self.secret,
            "authority": self.url,
            "ca_file": str(self.certificate.path),
        }

    def _respond(self, path, form):
        base = f"{self.url}/{self.tenant_id}"
        if path == f"/{self.tenant_id}/v2.0/.well-known/openid-configuration":
            return 200, {
                "issuer": f"{base}/v2.0",
                "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
                "token_endpoint": f"{base}/oauth2/v2.0/token",
            }
        if (form.get("client_id"), form.get("client_secret")) != (self.client_id, self.secret):
            return 401, {"error": "invalid_client", "error_description": f"AADSTS7000215: Wrong secret in {form}."}
        return 200, self._grant(aud="https://storage.azure.com", iss=f"https://sts.windows.net/{self.tenant_id}/")


class Iam(_TokenServer):
    def table(self):
        """The settings that log in here."""
        return {"api_key": self.secret, "iam_url": self.url}

    def gate(self, authorization):
        """For a `FaultProxy` before a server that knows nothing of IAM: swaps a good token for `authorization`."""

        def admit(request):
            if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.issued:
                return Refusal(401, "unauthorized")
            request.headers.replace_header("Authorization", authorization)
            return None

        return admit

    def _respond(self, path, form):
        if path != "/identity/token" or form.get("apikey") != self.secret:
            return 400, {"errorCode": "BXNIM0415E", "errorMessage": f"No such key in {form}."}
        expiration = int(time.time()) + self.lifetime_seconds
        return 200, self._grant() | {"refresh_token": "not_supported", "expiration": expiration}


class ContainerRole(ThreadServer):
    """What ECS and EKS serve at `AWS_CONTAINER_CREDENTIALS_FULL_URI`."""

    def answer(self, handler, request):
        expiration = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        role = {"AccessKeyId": "role-key", "SecretAccessKey": "secret", "Token": "token", "Expiration": expiration}
        handler.reply(200, [("Content-Type", "application/json")], json.dumps(role).encode())
