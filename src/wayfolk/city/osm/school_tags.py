"""What a school's tags say about the ages of its pupils."""

import re

from wayfolk.city.osm.conditions import Tags

SCHOOL_KEYS = ("min_age", "max_age", "grades", "isced:level", "school", "school:[A-Za-z]+", "name")
FIRST_SECONDARY_AGE = 11

_AGE_IN_GRADE_0, _OLDEST = 5, 99
_ISCED_AGES = ((0, 5), (0, FIRST_SECONDARY_AGE - 1), (FIRST_SECONDARY_AGE, 14), (15, _OLDEST))
_PRIMARY = re.compile(
    r"(?i)prim[aá]i?r|element|élément|infant(?:s|il)?\b|junior(?! high)|nursery|maternelle|grundschul"
    r"|volksschul|basisschool|podstawow|základní|ala-aste|barneskole|gynradd|小学"
)
_SECONDARY = re.compile(
    r"(?i)se[ck][ou]nd[aá]i?r|high(?: sch|$)|middle|comprehensive|grammar|collège|lyc[ée]|lice[ou]"
    r"|gymnasi|realschul|hauptschul|gesamtschul|oberschul|mittelschul|lukio|uwchradd|中学|高等"
)


def school_ages(tags: Tags) -> tuple[int, int]:
    """Return the youngest and the oldest age. Numbers count first, then the words for its kind or name."""

    def numbers(key: str) -> list[int]:
        return [int(it) for it in re.findall(r"\b[0-9]{1,2}\b", re.sub(r"P?K", "0", tags.get(key, "")))]

    # A pupil of the greatest age is in their last months there.
    if (least := numbers("min_age")) and (most := numbers("max_age")) and least[0] < most[0]:
        return least[0], most[0] - 1 if most[0] < 18 else _OLDEST
    if grades := numbers("grades"):
        return _AGE_IN_GRADE_0 + min(grades), _AGE_IN_GRADE_0 + max(grades) if max(grades) < 12 else _OLDEST
    if levels := [min(it, len(_ISCED_AGES) - 1) for it in numbers("isced:level")]:
        return _ISCED_AGES[min(levels)][0], _ISCED_AGES[max(levels)][1]
    words = " ".join(tags.values())
    is_primary, is_secondary = bool(_PRIMARY.search(words)), bool(_SECONDARY.search(words))
    if is_primary == is_secondary:
        return 0, _OLDEST
    return (0, FIRST_SECONDARY_AGE - 1) if is_primary else (FIRST_SECONDARY_AGE, _OLDEST)
