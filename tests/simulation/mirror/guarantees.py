"""Guarantees 12, 14 and 15, and that what people are told is true, checked against the drive and the destinations."""

import re
from collections import Counter
from urllib.parse import unquote

from docsaga.coordinator import replay
from docsaga.events.log.mirrors import Files
from docsaga.events.requests import Delete, Submit
from docsaga.events.values import task_id
from docsaga.reports.sources import count_files, differences
from docsaga.sources import keys
from tests.simulation.guarantees import digest, require
from tests.simulation.mirror.destinations import Folder, stem_of

FRESH_LOOK = "12. A removal needs a fresh look that finds the file gone"
HELD = "12. A removal that is held back stays so"
ALLOWED = "12. An admin allows only the removals that they have seen"
CONVERGES = "14. A mirror converges, or says where it differs"
TRUE = "14. What is reported is true"
PRIVATE = "15. Nothing reaches more people than its source does"
WARNED = "Nothing that a person edited goes without a warning"


class Referee:
    def __init__(self, world):
        self.world, self.drive = world, world.drive
        self.protected = {}
        """By path, the step in which the wrong share took its place."""
        self._held = {}
        """By path, the step in which it was seen to be held."""
        self._allowed = set()
        """The paths that an admin has seen held, and allowed."""
        self._allowed_in_backup = set()
        self._contents = {}
        self._has_pruned = self._has_allowed_wrong_share = False
        self._adopted = set()
        self._unknown = set()
        """The stems of pictures that a restored log cannot know, since no Markdown linked them."""

    @property
    def files(self):
        return Files(self.world.system.database, "drive")

    def protect(self):
        """The wrong share is about to be mounted."""
        paths = [path for path, content in self.drive.wanted.items() if not content.startswith("locked")]
        # Once an admin has let the wrong share take the mirror, that is the older one, and may come back unasked.
        is_protected = len(paths) > self.world.few_removals and not self._has_allowed_wrong_share
        self.protected = dict.fromkeys(paths if is_protected else (), self.world.step + 1)

    def witness_request(self, request):
        drive = self.drive
        if isinstance(request, Submit):
            self._adopted.update([request.saga_id] if request.given and request.given.revision else [])
            self._contents[request.saga_id] = request.document.original.sha256
            require(
                request.document.original.sha256 != digest(b"half 0"),
                "A file that is being written is left",
                request.saga_id,
            )
            is_closed = self.world.takes_restricted and request.document.access and request.document.access.restricted
            public = {digest(each.encode()) for each in drive.public}
            is_read = not (request.rejection or (request.given and request.given.revision))
            require(not is_read or is_closed or request.document.original.sha256 in public, PRIVATE, request.saga_id)
        if not isinstance(request, Delete) or request.if_deleted:
            return
        text, content = self.world.system.database.raw.execute(
            "SELECT path, content FROM files WHERE id = ?", (request.saga_id,)
        ).fetchone()
        path = keys.raw_path(text)
        is_hidden = drive.hidden_at.get(path, -1) >= self.world.step
        require(is_hidden or drive.is_gone(path, self.world.step), FRESH_LOOK, path)
        # The wrong share may have files of the same names, which then stay.
        away = [each for each, step in self.protected.items() if drive.returned_at.get(each, -1) < step - 1]
        is_protected = len(away) > max(self.world.few_removals, len(self.protected) - len(away))
        since = (self.protected if is_protected and path in self.protected else self._held).get(path)
        is_held = since is not None and max(each.get(path, -1) for each in (drive.returned_at, drive.hidden_at)) < since
        is_allowed = self.world.has_allowed or path in self._allowed
        require(not is_held or is_allowed or self._has_arrived(content, path), HELD, path)
        require(request.actor != "ada" or path in self._allowed, ALLOWED, path)

    def _has_arrived(self, sha256, path):
        """Under another path. The mirror may have seen it there, though it has gone from there too by now."""
        return any(digest(content.encode()) == sha256 and other != path for other, content in self.drive.written)

    def witness_upload(self, command, warnings):
        people, location = self.world.people, command.target.location
        key = command.target.prefix + command.item["name"] if isinstance(command.item, dict) else None
        if (edit := people.edits.get((location, key))) is None:
            return
        [store] = (each for each in people.stores if each.location == location)
        if store.files().get(key) != edit:
            # A log that was restored, or has forgotten the document, takes what it finds for its own work.
            is_known = not (self.world.was_restored or command.saga_id in self._adopted)
            require(any(each.code == "edit_lost" for each in warnings) or not is_known, WARNED, key)
            require(edit != b"Mine." or not (is_known or key.endswith(".md")), "11. Only what is ours is replaced", key)
            people.lost_edits.add(stem_of(key))
            del people.edits[location, key]

    def held_now(self):
        """By path, the time of its hold. From the log itself, since a crash may have kept `note_holds` from running."""
        query = "SELECT path, counted_at FROM files WHERE status = 'held'"
        return {keys.raw_path(path): at for path, at in self.world.system.database.raw.execute(query)}

    def note_allowance(self, seen):
        """A file that has come back since, and is held again, is not what the admin saw."""
        self._allowed |= {path for path, _ in seen.items() & self.held_now().items()}
        self._has_allowed_wrong_share |= self.drive.right_share is not None

    def note_holds(self):
        query = "SELECT path, status FROM files WHERE status IN ('held', 'allowed')"
        leaving = {keys.raw_path(path): status for path, status in self.world.system.database.raw.execute(query)}
        held = {path for path, status in leaving.items() if status == "held"}
        self._allowed &= leaving.keys()
        for path in held - self._held.keys():
            self._held[path] = self.world.step
        for path in [each for each in self._held if each not in held]:
            if (
                self.world.has_allowed
                or path in self._allowed
                or path in self.drive.files  # It came back between the look and the hold.
                or self.drive.returned_at.get(path, -1) >= self._held[path] - 1
                or self.drive.hidden_at.get(path, -1) >= self._held[path] - 1
                or self._is_deleted(path)
            ):
                del self._held[path]

    def _is_deleted(self, path):
        query = "SELECT state FROM sagas WHERE id = ?"
        return self.world.system.database.raw.execute(query, (_id(path),)).fetchone() == ("deleted",)

    def note_pruning(self):
        self._has_pruned = True

    def note_backup(self):
        self._allowed_in_backup = set(self._allowed)

    def note_restore(self):
        self._held, self._allowed = {}, self._allowed | self._allowed_in_backup
        for store in self.world.people.stores:
            files = store.files()
            linked = {link for key in files if key.endswith(".md") for link in _links(key, files[key])}
            self._unknown |= {stem_of(key) for key in files if not key.endswith(".md") and key not in linked}

    def check_converged(self, ended):
        """`ended` is the last pass that was reported."""
        resources, drive = self.world.system.resources, self.drive
        named = {each.path: each for each in differences(resources, self.files, with_skipped=False)}
        files = {keys.path_text(path): content for path, content in drive.wanted.items()}
        found = [(store, store.files()) for store in self.world.people.stores]
        truth = Counter()
        for path, content in files.items():
            faults = {fault for store, there in found for fault in self._faults(path, content, store, there)}
            condition = named[path].condition if path in named else "current"
            truth[condition] += 1
            self._check_closed(path, content, found, condition)
            is_excused = condition in self._excuses(path, content, faults) or self._has_leftover(named.get(path), found)
            require(is_excused, CONVERGES, (path, faults, named.get(path)))
        for path in named.keys() - files.keys():
            truth[named[path].condition] += 1
            if content := drive.files.get(keys.raw_path(path)):
                self._check_closed(path, content, found, named[path].condition)
            require(named[path].condition == "held" or self._has_leftover(named[path], found), TRUE, named[path])
            for old, content, new in drive.moved if not self.world.was_restored else ():
                is_move = (old, drive.files.get(new)) == (
                    keys.raw_path(path),
                    content,
                ) and content not in drive.copied
                is_move = is_move and named[path].condition == "held" and not {old, new} & drive.hidden_at.keys()
                is_move = is_move and _id(old) not in self._adopted  # Someone has put its old output back since.
                require(
                    not (is_move and self._contents.get(_id(old)) == digest(content.encode())),
                    "A move is never held",
                    path,
                )
        for store, there in found:
            self._check_nothing_else(store, there, files.keys() | named.keys(), named)
        counts = count_files(resources, self.files, with_outdated=False)
        for each in filter(None, (counts, ended and ended.counts)):
            reported = {
                name: getattr(each, name) for name in each.__struct_fields__ if name not in ("outdated", "skipped")
            }
            require(+Counter(reported) == truth, TRUE, (each, truth))
        self._check_index(files.keys() | named.keys(), named)

    def _check_closed(self, path, content, found, condition):
        """Output is for its owner alone just if its file is restricted or has a password, and then it must be held."""
        is_locked, people = content.startswith("locked"), self.world.people
        is_private = is_locked or self.drive.is_restricted(keys.raw_path(path))
        for store, there in found if _stem(path) not in people.touched | self._unknown else ():
            for key in (each for each in there if stem_of(each) == _stem(path)):
                require(not (is_locked and key.endswith(".md")) or condition == "held", PRIVATE, key)
                if isinstance(store, Folder) and (
                    is_private or (condition == "current" and not self.world.was_restored)
                ):
                    require(store.is_open(key) != is_private, PRIVATE, key)

    def _has_leftover(self, named, found):
        """Without its Markdown, a picture is unknown to a restored or pruned log, or under a changed name."""
        is_there = named and any(key in named.reason for _, there in found for key in there if ".pictures/" in key)
        return (
            is_there
            and (self.world.was_restored or self._has_pruned or "~" in named.path)
            and "does not know" in named.reason
        )

    def _faults(self, path, content, store, there):
        key = _stem(path) + ".md"
        markdown = there.get(key, b"")
        pictures = _links(key, markdown)
        for each in (key, *pictures):
            if each in there and self.world.people.edits.get((store.location, each)) == there[each]:
                yield "edited"
            elif each != key and there.get(each) != content.encode():
                yield "picture"
        text = markdown.rpartition(b"---\n\n")[2].decode()
        if text.partition("\n")[0].removesuffix(" My note.").replace(" My note.", "") != content or len(
            pictures
        ) != int(content[-1]):
            yield "markdown"

    def _excuses(self, path, content, faults):
        """The conditions that the file may truly be in."""
        world, stem = self.world, _stem(path)
        is_edited = any(stem_of(key) == stem for _, key in world.people.edits) or stem in world.people.lost_edits
        allowed = {"current"} if not faults else set()
        if content.startswith("locked") or (faults and self.drive.is_restricted(keys.raw_path(path))):
            allowed |= {"held"}
        if _id(keys.raw_path(path)) in world.rejected:
            allowed |= {"rejected"}
        if content.startswith(("broken", "locked")) or _id(keys.raw_path(path)) in world.rejected:
            allowed |= {"failed", *(["missing"] if stem in world.people.touched or world.was_restored else [])}
        if is_edited:
            allowed |= {"edited", "failed", "missing"}
        if world.was_restored and (stem in self._unknown or stem in world.people.touched):
            allowed |= {"failed"}
        is_adopted = world.was_restored or _id(keys.raw_path(path)) in self._adopted
        if is_adopted and stem in world.people.touched and faults <= {"edited", "picture"}:
            allowed |= {"current"}  # What a restored log finds, it takes for its own work.
        return allowed

    def _check_nothing_else(self, store, there, paths, named):
        people, stems = self.world.people, {_stem(path) for path in paths}
        linked = {link for key in there if key.endswith(".md") for link in _links(key, there[key])}
        for key, content in there.items():
            stem = stem_of(key)
            is_theirs = not content or any(there.get(each, b"").startswith(b"Mine.") for each in (key, f"{stem}.md"))
            is_unknown = self.world.was_restored and (stem in self._unknown or stem in people.touched)
            is_named = any(_stem(path) == stem for path in named)
            if key.endswith(".md"):
                require(stem in stems or is_theirs, CONVERGES, f"{key} has no file")
            else:
                require(key in linked or is_theirs or is_unknown or is_named, CONVERGES, f"{key} is left over")

    def _check_index(self, paths, named):
        system = self.world.system
        if "index" not in self.world.steps or self.world.was_restored:
            return
        statuses = system.resources.reader.statuses([_id(keys.raw_path(path)) for path in paths]).values()
        expected = {task_id(row.id, summary.outputs[0].revision) for row, summary in statuses if summary.outputs}
        # A revision whose file has become private cannot be approved, and waits until its removal is allowed.
        expected |= system.index.keys() & {task_id(row.id, each.revision) for row, each in statuses if each.awaiting}
        require(
            system.index.keys() == expected, "10. The index has what the mirror has", system.index.keys() ^ expected
        )
        for path in paths - named.keys():
            raw = keys.raw_path(path)
            told = {each.restricted for key, each in system.index.items() if key.startswith(_id(raw))}
            require(told == {self.drive.is_restricted(raw)}, PRIVATE, f"The index has the old access of {path}")

    def check_at_the_end(self):
        for finding in replay.check(self.world.system.database):
            require(not finding.differences, "5. The log is the truth", finding)


def _id(path):
    return keys.mirrored_id("drive", keys.path_text(path))


def _stem(path):
    return keys.stem_for(path, "", "")


def _links(key, markdown):
    folder = key.removesuffix(key.rpartition("/")[2])
    return [folder + unquote(link) for link in re.findall(r"!\[\]\((.*?)\)", markdown.decode())]
