"""Whether the output that a saga speaks of is really in the destinations of this command."""

import time
from collections.abc import Sequence

from docsaga.errors import CheckFailedError
from docsaga.events.plans import Plan
from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.summary import Delivery, Summary
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import markdown_name
from docsaga.participants.stores.folder import FolderStore
from docsaga.settings.destinations import Site
from docsaga.wiring.resources import Resources


class Outputs:
    def __init__(self, resources: Resources, sites: Sequence[Site], plan: Plan) -> None:
        self._resources, self._plan = resources, plan
        wanted = {destination.location for destination in plan.destinations}
        self.stores = {site.destination.location: site.open() for site in sites if site.destination.location in wanted}

    def is_whole(self, summary: Summary) -> bool:
        has_markdown = {each.location for each in summary.outputs if each.markdown}
        has_any = {each.location for each in summary.outputs}
        served = all(each.location in (has_any if each.omits else has_markdown) for each in self._plan.destinations)
        return summary.state == "completed" and served and not any(map(self._absent, summary.outputs))

    def mend(self, summary: Summary) -> list[str]:
        """Puts back what was removed from a delivery, so that the rest, which may have been edited, is not touched.

        Gives the locations that need a new run instead: all is gone there, or the working copy is.
        """
        missing = []
        latest = {delivery.location: delivery for delivery in summary.outputs}
        for delivery in summary.outputs:
            absent = self._absent(delivery)
            if absent and delivery is not latest[delivery.location]:
                # A run makes only a location's latest delivery again.
                self._restore(summary.id, delivery, absent)
            elif absent and (len(absent) == len(_keys(delivery)) or not self._restore(summary.id, delivery, absent)):
                missing.append(delivery.location)
        return missing

    def found_for(self, saga_id: str, name: str) -> list[str]:
        """The folders that hold a document which is new to this log: it was run from another home."""
        key = f"{saga_id}/{markdown_name(name)}"
        return [where for where, store in self.stores.items() if isinstance(store, FolderStore) and store.holds(key)]

    def _restore(self, saga_id: str, delivery: Delivery, absent: list[str]) -> bool:
        from docsaga.maintenance.restoring import places_of, restore

        places = (each for each in places_of(self._resources.load(saga_id)) if each.location == delivery.location)
        files = {key: file for place in places for key, file in place.standing.items()}
        try:
            for key in filter(files.get, absent):
                restore(self._resources.working, self.stores[delivery.location], key, files[key])
        except WorkError as error:
            if error.code != WORKING_COPY_LOST:
                raise
            return False
        return True

    def _absent(self, delivery: Delivery) -> list[str]:
        keys, store = _keys(delivery), self.stores.get(delivery.location)
        if isinstance(store, FolderStore):
            return [key for key in keys if not store.holds(key)]
        deadline = time.monotonic() + self._resources.settings.patience_seconds
        while store and keys:
            try:
                present = {entry.key for entry in store.list(keys[0].partition("/")[0] + "/")}
            except WorkError as error:
                if error.kind != "transient" or time.monotonic() > deadline:
                    raise CheckFailedError(f"{error.message} The same command goes on from here.") from None
                time.sleep(1)
            else:
                return [key for key in keys if key not in present]
        return []


def _keys(delivery: Delivery) -> list[str]:
    return [*delivery.pictures, delivery.markdown] if delivery.markdown else delivery.pictures
