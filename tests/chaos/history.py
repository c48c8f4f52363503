"""What the events of one saga say, read from their JSON alone."""

import re


def linked_keys(key, markdown):
    """The keys of the pictures that the Markdown under `key` shows."""
    links = re.findall(r"\]\((pictures(?:~\d+)?/[^)]+)\)", markdown.decode(errors="replace"))
    return tuple(f"{key.rpartition('/')[0]}/{link}" for link in links)


class History:
    def __init__(self, events):
        self.events = events
        self.state = None
        self.original = self.conversion = None
        self.revision = 0
        self.deliveries = {}
        """By cloud, the document's folder and the pictures' folder within it."""
        self.requests = {}
        """By request id, the state that it met."""
        for event in events:
            self._note(event)

    def _note(self, event):
        match event["type"]:
            case "Requested":
                self.requests[event["request_id"].partition("#")[0]] = self.state
            case "DocumentAccepted":
                self.original, self.conversion = event["document"]["original"], None
            case "RunStarted":
                self.state, self.revision = "running", event.get("revision", 1)
                for each in (each for each in event.get("deliveries", ()) if not each.get("repair")):
                    self.deliveries[each["name"]] = each["folder"], each.get("pictures", "pictures/")
            case "CompensationStarted":
                self.state = "compensating"
            case "CameToRest":
                self.state = event["state"]
            case "CommandSucceeded" if ":convert:" in event["command_id"]:
                self.conversion = event["output"]

    @property
    def products(self):
        """By name, the digest of the Markdown and of each picture."""
        files = [self.conversion["markdown"], *self.conversion["pictures"]] if self.conversion else []
        return {file["name"]: file["sha256"] for file in files}

    def standing(self, cloud):
        """By key, the digest of each object that belongs in a cloud. For Markdown, it is that of the converter's."""
        if self.state != "completed":
            return {}
        folder, pictures = self.deliveries[cloud]
        return {folder + re.sub("^pictures/", pictures, name): sha256 for name, sha256 in self.products.items()}

    def of_type(self, name):
        return [event for event in self.events if event["type"] == name]
