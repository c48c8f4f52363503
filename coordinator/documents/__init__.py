"""Documents, their revisions and their deliveries, on top of the saga engine. It is pure.

state                   what a document's events add up to
decide                  the entry: an input gives events
requests                the request table
signals                 which run a signal is for, and what else ends a wait
planning, revisions     which run a request needs
lifecycle               committing a revision, coming to rest, and erasing copies that are no longer needed
evolve, layout          how events change the state
retirement, checkpoint  which parts of the state still matter, and how it is stored
forgetting              when a document's events may go, and what is refused afterwards
announcements           the work of passing it on, to the record and to webhooks
reaction, commands      what events send
summary, rows, views    what the rest of docsaga reads
"""
