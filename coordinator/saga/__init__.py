"""The saga engine: runs of stages of tasks, with retries, deadlines and compensation. It is pure.

A *run* carries out *stages*. A stage is one step of a plan, with a *task* for each of its items, and opens when the
stages that it depends on are done. A task is one *command* to a worker, repeated until it succeeds or has no attempt
left. Its worker may instead leave it waiting for a *signal*, which brings its result. If a task fails for good, the run
is compensated: every task that may have had an effect is undone, in reverse order. If an undo fails for good, the run
is stuck.

The state changes only through events. Four modules decide on events, and one folds them in:

    state, stage    what the events add up to
    scheduling      what to do next: issue commands, pass deadlines, come to rest
    replies         what to make of a worker's answer, however late or repeated
    signals         what to make of a signal, once its task waits
    timeouts        what to do about a command that gets no answer
    evolve          how each event changes the state

The caller lays out each run's stages, and turns `CommandsIssued` into messages.
"""
