"""moto's S3 server, standing in for IBM Cloud Object Storage. It checks no credentials, and a restart empties it."""

import os
import sys
from pathlib import Path

from tests.servers.process import LOOPBACK, Server, fresh_name

# moto tells the service that a request is for from this header.
AUTHORIZATION = (
    "AWS4-HMAC-SHA256 Credential=docsaga/20260101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0"
)


class Moto(Server):
    def __init__(self):
        super().__init__()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.secret = f"secret-{os.urandom(12).hex()}"

    def command(self):
        return [
            "env",
            "AWS_EC2_METADATA_DISABLED=true",
            sys.executable,
            "-P",  # Or this file would hide the package.
            Path(__file__).with_name("moto_in_turn.py"),
            "-H",
            LOOPBACK,
            "-p",
            self.port,
        ]

    def table(self, *, url=None, iam=None):
        """The settings of a bucket that is yet to be made. `url` is that of a proxy before this server."""
        table = {"type": "cos", "endpoint": url or self.url, "bucket": fresh_name()}
        if iam:
            return table | iam.table() | {"service_instance_id": "crn:v1:docsaga"}
        return table | {"access_key_id": "docsaga-access-key", "secret_access_key": self.secret}

    def client(self):
        return s3_client(self.url, "docsaga", self.secret)


def s3_client(url, access_key, secret):
    """An S3 client, to look at a bucket as its users would."""
    from ibm_botocore.config import Config
    from ibm_botocore.session import Session

    return Session().create_client(
        "s3",
        region_name="us-east-1",
        endpoint_url=url,
        aws_access_key_id=access_key,
        aws_secret_access_key=secret,
        config=Config(defaults_mode="legacy", request_checksum_calculation="when_required"),
    )
