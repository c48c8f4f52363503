"""`sync`: the shell around `coordinator.mirrors`, which has the rules. To follow an edited file, read in this order:

watch           an event, or a scan, marks its path as dirty
reconciler      the loop, which queues dirty paths for the worker and has the removals judged
workqueue       the path waits its turn, once however often it is marked
worker          gathers the facts about the path, asks for the decision, and sends the request that it names
observer        those facts: a fresh look at the source
destinations    and what the destinations hold

`coordinator.mirrors.decision` says to submit it, and `docsaga.client.requests` stores it. From there it is a saga like
any other: `participants.convert` makes the Markdown, and `participants.upload` delivers it.

Beside that way, `mirrors` reads the settings, `ownership` says whose the destinations are, `submissions` finds a
conversion for a renamed file or for output that the log does not know, and `passes` is what people are told.
"""
