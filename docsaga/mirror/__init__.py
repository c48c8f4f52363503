"""`sync`: the shell around `coordinator.mirrors`, which has the rules. To follow an edited file, read in this order:

watch           an event, or a scan, says that something has happened at its path
workqueue       the path waits its turn, once however often it is marked, and on a timer while the file settles
reconciler      the loop, which marks paths as dirty, lets the worker work, and has the removals judged
observer        the facts about the path, from a fresh look at the source
(the core)      `coordinator.mirrors.decision` is asked twice: it says `read`, and then, with the content, `submit`
worker          asks those two, reads the file, several at a time if they are remote, and sends the request

`docsaga.client.requests` stores the file. From there it is a saga like any other: `participants.convert` makes the
Markdown, and `participants.upload` delivers it.

Beside that way, `mirrors` reads the settings, `ownership` says whose the destinations are, `audience` who may read
them, and `destinations` what they hold. `submissions` finds a conversion for a renamed file or for output that the log
does not know, and `passes` is what people are told.
"""
