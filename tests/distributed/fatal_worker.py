"""`docsaga`, except that uploading the first picture of the document `poison` ends the process."""

import os

from docsaga.cli.main import main
from docsaga.participants.upload.participant import UploadParticipant

perform = UploadParticipant.perform


def perform_or_die(self, work):
    if (work.command.saga_id, work.command.action, work.command.index) == ("poison", "do", 0):
        os._exit(9)
    return perform(self, work)


UploadParticipant.perform = perform_or_die
main()
