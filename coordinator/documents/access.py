"""What a file's access means for its document: when a change must be followed, and who may read the output."""

from msgspec.structs import replace

from docsaga.coordinator.documents.state import Delivery, DocumentState
from docsaga.events.commands import Permissions
from docsaga.events.plans import FOLDER, Plan
from docsaga.events.values import Document

_OWNER_ONLY = 0o600


def has_changed(old: Document | None, new: Document | None, plan: Plan) -> bool:
    """In a way that shows: in the output's permissions, or to the steps of a mirror, which may filter by it."""
    if old is None or new is None or new.access is None or new.access == old.access:
        return False
    has_steps = any(not (step.per_destination or step.repeatable) for step in plan.steps)
    return old.has_closed_output or new.has_closed_output or bool(has_steps and new.mirrored and old.access)


def has_narrowed(old: Document, new: Document) -> bool:
    """Whether a restricted file has lost readers that the old revision's output and steps still allow."""
    before, now = old.access, new.access
    if now is None or not now.restricted:
        return False
    if before is None or not before.restricted or before.owner != now.owner:
        return True
    return bool(before.mode & 0o044 & ~now.mode or (before.mode & 0o040 and before.group != now.group))


def as_safe_everywhere(state: DocumentState, new: Document, plan: Plan) -> Document:
    """A `run` judges access for its own destinations, so it opens nothing while another folder has the document."""
    known = (state.queued and state.queued.document) or state.document
    if new.mirrored or new.access is None or state.deleting or not (known and known.access and known.has_closed_output):
        return new
    there = {each.destination.location for each in state.deliveries.values() if each.state in ("pending", "committed")}
    there |= {each.location for each in state.queued.plan.destinations} if state.queued else set()
    if not any(each.startswith(FOLDER) for each in there - {each.location for each in plan.destinations}):
        return new
    old, now = known.access, new.access
    mode = now.mode & old.mode & (0o777 if now.group == old.group else 0o700)
    narrowed = replace(now, mode=mode, restricted=now.restricted or old.restricted)
    return replace(new, access=narrowed if new.has_closed_output else old)


def permissions_for(state: DocumentState, delivery: Delivery) -> Permissions | None:
    """For the files of a delivery to a folder. It opens the folders that the one before it has closed."""
    if not delivery.destination.location.startswith(FOLDER):
        return None
    earlier = (_closed_from(each) for each in state.committed_in(delivery.destination.location) if each is not delivery)
    opened_from, closed_from = min((each for each in earlier if each is not None), default=None), _closed_from(delivery)
    if closed_from is None:
        return None if opened_from is None else Permissions(0o777, "", None, opened_from)
    access = delivery.document.access
    assert access is not None
    mode = _OWNER_ONLY if access.restricted else access.mode
    return Permissions(mode, access.group, closed_from, opened_from, access.restricted)


def _closed_from(delivery: Delivery) -> int | None:
    document, stem = delivery.document, delivery.destination.stem
    if not (document.has_closed_output and document.access):
        return None
    return max(0, stem.count("/") - document.access.restricted_folders) if stem else 0
