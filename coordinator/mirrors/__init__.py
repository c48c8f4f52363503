"""The rules of a mirror. They are pure: `docsaga.mirror` finds the facts, and carries the decisions out.

facts       what is known about one path
decision    what to do about it
removals    whether the files that are gone may be removed
"""
