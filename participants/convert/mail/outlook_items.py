"""The fields that Outlook shows of a meeting, a task and a contact ([MS-OXOCAL], [MS-OXOTASK], [MS-OXOCNTC])."""

from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from docsaga.participants.convert.mail.outlook_properties import Key, Named, Properties
from docsaga.participants.convert.text.decoding import decoded

appointment, task, address = (
    partial(Named, UUID(f"0006200{digit}-0000-0000-c000-000000000046")) for digit in ("2", "3", "4")
)
MEETING_PLACE = Named(UUID("6ed8da90-450b-101b-98da-00aa003f1305"), 0x0002)
START: tuple[Key, ...] = (appointment(0x820D), 0x0060)
END: tuple[Key, ...] = (appointment(0x820E), 0x0061)
LOCATION, IS_ALL_DAY, RECURRENCE = appointment(0x8208), appointment(0x8215), appointment(0x8232)
MOST_AHEAD = timedelta(hours=13)
"""A day is saved as its local midnight, in UTC. Adding this gives the day in zones from -10 to +13 hours."""
ZONELESS_TIME = (11, 59)
"""A birthday or an anniversary may be saved at this hour and minute of the day itself, in UTC."""
STATUS, SHARE_DONE, OWNER = task(0x8101), task(0x8102), task(0x811F)
STATUSES = ("Not started", "In progress", "Completed", "Waiting on someone else", "Deferred")
TASK_DAYS = {"Start date": task(0x8104), "Due date": task(0x8105), "Completed": task(0x810F)}
CONTACT_TEXTS: dict[str, tuple[Key, ...]] = {
    "Name": (0x3001,),
    "Nickname": (0x3A4F,),
    "Job title": (0x3A17,),
    "Profession": (0x3A46,),
    "Department": (0x3A18,),
    "Company": (0x3A16,),
    "Office": (0x3A19,),
    "Business phone": (0x3A08, 0x3A1B, 0x3A57),
    "Mobile phone": (0x3A1C,),
    "Home phone": (0x3A09, 0x3A2F),
    "Other phone": (0x3A1A, 0x3A1F, 0x3A1E, 0x3A21),
    "Fax": (0x3A24, 0x3A25, 0x3A23),
    "Instant messaging": (address(0x8062),),
    "Web page": (address(0x802B), 0x3A51, 0x3A50),
    "Manager": (0x3A4E,),
    "Assistant": (0x3A30, 0x3A2E),
    "Partner": (0x3A48,),
}
MAIL_ADDRESSES = ((0x8083, 0x8084), (0x8093, 0x8094), (0x80A3, 0x80A4))
"""Each address, and where it is kept if the first is of Exchange's own kind."""
POSTAL_ADDRESSES: dict[str, tuple[Key, tuple[Key, ...]]] = {
    "Business address": (address(0x801B), tuple(map(address, range(0x8045, 0x804A)))),
    "Home address": (address(0x801A), (0x3A5D, 0x3A59, 0x3A5C, 0x3A5B, 0x3A5A)),
    "Other address": (address(0x801C), (0x3A63, 0x3A5F, 0x3A62, 0x3A61, 0x3A60)),
    "Address": (0x3A15, (0x3A29, 0x3A27, 0x3A28, 0x3A2A, 0x3A26)),
}
"""Whole, and as street, city, state, postal code and country. The last repeats the one that letters go to."""
CONTACT_DAYS = {"Birthday": 0x3A42, "Anniversary": 0x3A41}
MEMBERS = address(0x8054)
MEMBER_HEADER_BYTES, MEMBER_IS_UNICODE = 24, 0x80


def item_fields(item: Properties, message_class: str) -> dict[str, str]:
    """By their labels. `message_class` is in lower case."""
    if message_class.startswith(("ipm.appointment", "ipm.schedule.meeting")):
        return _meeting(item)
    if message_class.startswith("ipm.task"):
        return _task(item)
    if message_class.startswith("ipm.contact"):
        return _contact(item)
    if message_class.startswith("ipm.distlist"):
        return {"Members": ", ".join(map(_member, item.binaries(MEMBERS)))}
    return {}


def person(name: str, *addresses: str) -> str:
    """Exchange's own kind of address means nothing to a reader."""
    mail_address = next((each for each in addresses if "@" in each), "")
    return f"{name} <{mail_address}>" if mail_address and name not in ("", mail_address) else name or mail_address


def minute(time: datetime | None) -> str:
    return time.isoformat(" ", "minutes") if time else ""


def _day(midnight: datetime | None) -> str:
    if midnight is None:
        return ""
    is_zoneless = (midnight.hour, midnight.minute) == ZONELESS_TIME
    return (midnight if is_zoneless else midnight + MOST_AHEAD).date().isoformat()


def _meeting(item: Properties) -> dict[str, str]:
    start, end = (next(filter(None, map(item.time, keys)), None) for keys in (START, END))
    if item.number(IS_ALL_DAY):  # It ends at the midnight after its last day.
        times = {"Start": _day(start), "End": _day(end and end - timedelta(days=1))}
    else:
        times = {"Start": minute(start), "End": minute(end)}
    return times | {"Repeats": item.text(RECURRENCE), "Location": item.text(LOCATION) or item.text(MEETING_PLACE)}


def _task(item: Properties) -> dict[str, str]:
    status, share = item.number(STATUS), item.number(SHARE_DONE)
    return {label: _day(item.time(key)) for label, key in TASK_DAYS.items()} | {
        "Status": next((name for number, name in enumerate(STATUSES) if number == status), ""),
        "Done": f"{share:.0%}" if share else "",
        "Owner": item.text(OWNER),
    }


def _contact(item: Properties) -> dict[str, str]:
    fields = {label: _listed(*map(item.text, keys)) for label, keys in CONTACT_TEXTS.items()}
    fields["Email"] = _listed(*(person("", *(item.text(address(n)) for n in numbers)) for numbers in MAIL_ADDRESSES))
    for label, (whole, parts) in POSTAL_ADDRESSES.items():
        postal = ", ".join(
            filter(None, map(str.strip, (item.text(whole) or "\n".join(map(item.text, parts))).split("\n")))
        )
        fields[label] = "" if postal in fields.values() else postal
    return fields | {label: _day(item.time(key)) for label, key in CONTACT_DAYS.items()}


def _listed(*texts: str) -> str:
    return ", ".join(dict.fromkeys(filter(None, map(str.strip, texts))))


def _member(entry: bytes) -> str:
    """A one-off entry id ends with a name, a kind of address and an address ([MS-OXCDATA])."""
    header, strings = entry[:MEMBER_HEADER_BYTES], entry[MEMBER_HEADER_BYTES:]
    if header[-1:] and header[-1] & MEMBER_IS_UNICODE:
        return person(*strings.decode("utf-16le", "replace").split("\0"))
    return person(*map(decoded, strings.split(b"\0")))
