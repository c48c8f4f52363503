"""Checks whether a document's output is all there, so that a submission that would change nothing need not be sent."""

from docsaga.events.plans import Plan
from docsaga.events.summary import Delivery, Summary
from docsaga.participants.stores.folder import FolderStore
from docsaga.wiring.resources import Resources


class Outputs:
    """It only reads. Whatever it finds missing, a run puts back."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def are_whole(self, summary: Summary, plan: Plan) -> bool:
        """Whether the deliveries that are committed in the plan's destinations have all their files."""
        wanted = {destination.location for destination in plan.destinations}
        return all(self._is_whole(each) for each in summary.outputs if each.location in wanted)

    def satisfy(self, summary: Summary, plan: Plan) -> bool:
        """Whether the document is complete, and whole in every destination of the plan."""
        current = [each for each in summary.outputs if each.revision == summary.revision]
        has_markdown, has_any = (
            {each.location for each in current if each.markdown},
            {each.location for each in current},
        )
        is_delivered = all(each.location in (has_any if each.omits else has_markdown) for each in plan.destinations)
        return summary.state == "completed" and is_delivered and self.are_whole(summary, plan)

    def _is_whole(self, delivery: Delivery) -> bool:
        keys = delivery.keys
        store = self._resources.store_at(delivery.location, any_folder=True)
        if isinstance(store, FolderStore):
            return all(map(store.holds, keys))
        if store is None or not keys:
            return not keys
        return {entry.key for entry in store.list(keys[0].partition("/")[0] + "/")}.issuperset(keys)
