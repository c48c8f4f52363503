"""`sync`: the shell around `coordinator.mirrors`, which has the rules. An edited file goes through it in this order:

watch           an event, or a scan, marks its path as dirty
workqueue       the path waits its turn, once however often it is marked
reconciler      the loop, which gives dirty paths to the worker and has the removals judged
worker          carries out what `coordinator.mirrors.decision` says about the path, with the help of:
  observer      the fresh look at the source
  destinations  what the destinations hold
  submissions   the conversion that a renamed file, or output that the log does not know, brings along
passes          what people are told, from the log

Before that, `mirrors` reads the settings, and `ownership` says whose the destinations are.
"""
