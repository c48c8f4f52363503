"""Why a file is refused, and what its owner can do about it."""

from docsaga.participants.convert import formats
from docsaga.participants.convert.settings import ConvertSettings


class Refusal(Exception):
    """`predicate` follows the file's name in the message."""

    def __init__(self, code: str, predicate: str) -> None:
        super().__init__(code, predicate)
        self.code = code
        self.predicate = predicate


def corrupt() -> Refusal:
    return Refusal("corrupt", "is damaged or cut short. Get the file again, or open it and save a new copy.")


def encrypted() -> Refusal:
    return Refusal("encrypted", "is password-protected. Save a copy without the password and submit that.")


def of_format(found: formats.Format) -> Refusal:
    if found == formats.EMPTY:
        return Refusal("empty", "is empty. Check that it was saved or copied in full, and submit it again.")
    if found == formats.DAMAGED:
        return corrupt()
    if found == formats.ENCRYPTED:
        return encrypted()
    if found == formats.LOCK_FILE:
        return Refusal("unsupported", f"is {found.description}. Submit the document itself.")
    if found == formats.NOT_TEXT:
        return Refusal("corrupt", f"is {found.description}. Get the file again, or save it as UTF-8 text.")
    if formats.is_other_text(found.description):
        remedy = "If it is a document, give it the extension of its format, such as .txt, .csv or .html."
        return Refusal("unsupported", f"is {found.description}, which is not a format that is converted. {remedy}")
    remedy = "Save it as .docx, .xlsx, .pptx or PDF and submit that."
    return Refusal("unsupported", f"is {found.description}, which cannot be converted. {remedy}")


def check_limit(settings: ConvertSettings, setting: str, amount: int, unit: str) -> None:
    limit: int = getattr(settings, setting)
    if amount > limit:
        remedy = f"Submit a smaller file, or raise convert.{setting}."
        raise Refusal("too_large", f"has more than the limit of {limit:,} {unit}. {remedy}")
