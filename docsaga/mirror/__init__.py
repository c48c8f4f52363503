"""`sync`: the shell around `coordinator.mirrors`, which has the rules. To follow an edited file, read in this order:

watch.py         an event says that the file was written, and `watch` hands it to the loop
workqueue.py     there its path waits as an `Item`, once however often it is marked, and on a timer while it settles
reconciler.py    the loop: `_take_events` puts the path in that queue, and `_step` lets the worker take the paths that
                 are ready. The rest is about scans and removals
observer.py      for each such path, `Observer.facts` takes a fresh look at the file and at its output
(the core)       `coordinator/mirrors/decision.py`: `decide` goes to `_present`. That says `wait` or `read`, by way of
                 `_unread`, and `submit` when it is asked again with the content
worker.py        `Worker.work` loads the path's row and document, asks the observer and the core, reads the file,
                 asks the core again, and sends the request

`docsaga.client.requests` stores the file. From there it is a saga like any other: `participants.convert` makes the
Markdown, and `participants.upload` delivers it.

Beside that way, `mirrors` reads the settings, `ownership` says whose the destinations are, `audience` who may read
them, and `destinations` what they hold. `submissions` finds a conversion for a renamed file or for output that the log
does not know, and `passes` is what people are told.
"""
