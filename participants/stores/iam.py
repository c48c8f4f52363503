"""Logging in to IBM Cloud with an API key, for COS and Cloudant alike."""

from ibm_cloud_sdk_core import ApiException, IAMTokenManager

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.login import Login, Token
from docsaga.participants.stores.secret import Secret


def iam_login(api_key: Secret, *, url: str, setting: str, ca_file: str | None, timeout_seconds: float) -> Login:
    client = IAMTokenManager(api_key.reveal(), url=url.rstrip("/"))
    client.http_config = {"timeout": timeout_seconds, "verify": ca_file or True}

    def fetch() -> Token:
        try:
            grant = client.request_token()
            return Token(grant["access_token"], float(grant["expires_in"]))
        except Exception as error:
            status = error.status_code if isinstance(error, ApiException) else None
        if status in (400, 401, 403):
            raise UnhealthyError("credentials", f"IAM rejected the API key ({status}). Check {setting}.api_key.", False)
        message = f"IAM returned no token ({status or 'no response'}). If that lasts, check {setting}.iam_url."
        raise UnhealthyError("unavailable", message, acted=False)

    return Login(fetch)
