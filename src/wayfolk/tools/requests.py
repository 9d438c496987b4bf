"""Carry out what tools ask for."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from wayfolk.core.clock import MINUTE_S, seconds_of
from wayfolk.core.vocabulary import Activity
from wayfolk.planning.joint import Meetings, with_invitations
from wayfolk.tools.experience import Review, reviews_table
from wayfolk.tools.memory import Note, words_of
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.social import Invitation
from wayfolk.tools.types import Request


def carried_out(city: Snapshot, requests: Sequence[Request], *, by: str) -> Snapshot:
    """Return the snapshot as it is once these requests are met, in order."""
    memories = dict(city.memories)
    for note in (request for request in requests if isinstance(request, Note)):
        earlier = memories.get(note.person_id - 1) or words_of(city, note.person_id)
        memories[note.person_id - 1] = [*earlier, note.as_memory(city)]
    invited = Meetings.of_rows(
        [
            (
                request.person_id - 1,
                request.friend_id - 1,
                Activity[request.activity.upper()],
                city.place(request.place_id, None),
                seconds_of(request.start),
                request.minutes * MINUTE_S,
                True,
            )
            for request in dict.fromkeys(requests)
            if isinstance(request, Invitation) and request.accepted
        ]
    )
    reviews = reviews_table((request for request in requests if isinstance(request, Review)), by=by)
    return replace(
        city,
        memories=memories,
        agenda=with_invitations(city.agenda, invited),
        meetings=Meetings.concat([city.meetings, invited]),
        new_reviews=pl.concat([city.new_reviews, reviews]),
    )
