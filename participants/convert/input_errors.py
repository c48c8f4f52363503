"""The errors that a file itself causes, each with its remedy."""

from docsaga.participants.convert import formats
from docsaga.participants.convert.settings import ConvertSettings


class InputError(Exception):
    """`reason` follows the file's name in the message. `limit` is the setting that the file exceeds.

    `summary` follows the name in a warning, if the file is left out of another.
    """

    def __init__(self, code: str, reason: str, limit: str = "", *, summary: str = "") -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason
        self.limit = limit
        self.summary = summary or f"is {code.replace('_', ' ')}"


class NotTakenError(InputError):
    """An attachment or a member is of a kind that a walk through a folder would skip."""

    def __init__(self, found: formats.Format) -> None:
        super().__init__("unsupported", f"is {found.description}.", summary=f"is skipped: {found.description}")


def corrupt() -> InputError:
    return InputError("corrupt", "is damaged or incomplete. Get the file again, or open it and save a new copy.")


def encrypted() -> InputError:
    return InputError("encrypted", "is password-protected. Save a copy without the password and submit that.")


def of_format(found: formats.Format) -> InputError:
    if found == formats.EMPTY:
        return InputError("empty", "is empty. Check that it was saved or copied in full, and submit it again.")
    if found == formats.DAMAGED:
        return corrupt()
    if found == formats.ENCRYPTED:
        return encrypted()
    if found == formats.LOCK_FILE:
        return InputError("unsupported", f"is {found.description}. Submit the document itself.")
    if found == formats.NOT_TEXT:
        return InputError("corrupt", f"is {found.description}. Get the file again, or save it as UTF-8 text.")
    if formats.is_other_text(found.description) or found == formats.ZIP:
        remedy = "Get the file again, or give it the extension of its format, such as .txt, .csv or .zip."
        return InputError("unsupported", f"is {found.description}, and not what its name says. {remedy}")
    remedy = "Save it as .docx, .xlsx, .pptx or PDF and submit that, or name a reader for it in convert.readers."
    return InputError("unsupported", f"is {found.description}, which cannot be converted. {remedy}")


def check_limit(settings: ConvertSettings, setting: str, amount: int, unit: str) -> None:
    limit: int = getattr(settings, setting)
    if amount > limit:
        remedy = f"Submit a smaller file, or raise convert.{setting}."
        raise InputError("too_large", f"exceeds the limit of {limit:,} {unit}. {remedy}", setting)
