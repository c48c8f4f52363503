"""`sync`: the shell around `coordinator.mirrors`, which has the rules. To follow an edited file, read in this order:

watch.py         an event says that something has happened at its path, and `watch` hands it to the loop
workqueue.py     the path waits its turn as an `Item`, once however often it is marked, and on a timer while it settles
observer.py      when its turn comes, `Observer.facts` takes a fresh look at the source, the log and the destinations
(the core)       `coordinator/mirrors/decision.py`: `decide` goes to `_present`, which says `read` by way of `_unread`,
                 and `submit` when it is asked again with the content
worker.py        `Worker.work` asks those two, reads the file between the questions, and sends the request
reconciler.py    the loop around all that: it marks paths for events and scans, lets the worker work, and ends the pass

`docsaga.client.requests` stores the file. From there it is a saga like any other: `participants.convert` makes the
Markdown, and `participants.upload` delivers it.

Beside that way, `mirrors` reads the settings, `ownership` says whose the destinations are, `audience` who may read
them, and `destinations` what they hold. `submissions` finds a conversion for a renamed file or for output that the log
does not know, and `passes` is what people are told.
"""
