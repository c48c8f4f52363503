"""Messages that hold several replies or commands."""

from msgspec import json

from docsaga.coordinator.batch import Batch
from docsaga.events.bus import names
from docsaga.events.bus.interface import Death, Envelope, Message, batched
from docsaga.events.commands import decode_commands
from docsaga.events.replies import Succeeded
from tests.core.story import given


def read(message, death=None):
    (batch := Batch()).add(Envelope(message, names.INBOX, False, None, death), 0)
    return batch


def test_a_bad_reply_fails_its_own_command_and_no_other_of_its_batch():
    good, bad = Succeeded("a:1:step:0:do:1"), Succeeded("b:1:step:0:do:1", ["no object"])
    batch = read(Message(names.INBOX, json.encode([good, bad])))
    assert (batch.inputs["a"], [each.code for each in batch.inputs["b"]]) == ([good], ["bad_reply"])
    assert [each.body for each in batch.messages if each.route == names.PARKED] == [json.encode(bad)]


def test_a_batch_that_becomes_a_dead_letter_costs_each_upload_an_attempt_and_they_then_go_alone():
    story = given("azure", pictures=3)
    [message] = (each for each in story.messages if ":pictures." in each.id)
    story.when(*read(message, Death(message.route, "delivery_limit")).inputs["doc"]).after(100)
    assert [[command.attempt for command in decode_commands(each.body)] for each in story.messages] == [[2]] * 3


def test_a_batch_has_a_limit_and_a_larger_value_goes_alone():
    small, large = b'"small"', json.encode("x" * 2**19)
    assert list(batched([small, small, large, small])) == [(2, b'["small","small"]'), (1, large), (1, small)]
