"""A review's sentences, numbers and dates in one language."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime

from markupsafe import Markup, escape

from ...desk.language import Language
from .periods import Period


class Wording:
    """Fills in the tables [report], [kinds] and [formats] of a language."""

    def __init__(self, language: Language) -> None:
        self._language, self._formats = language, language.tables["formats"]
        self.code, self.place = self._formats["code"], language.place_name

    def __call__(self, text: str, plural_of: int | None = None, /, **values: object) -> Markup:
        """Return a text of [report] as HTML. It is singular or plural by `plural_of`, or else by `count`."""
        form = self._language.counted("report", text, plural_of or int(values.get("count") == 1))
        shown = {name: self.number(value) if isinstance(value, int) else value for name, value in values.items()}
        return escape(form).format_map(defaultdict(str, shown))

    def kind(self, name: str, count: int = 2) -> str:
        return self._language.counted("kinds", name, count)

    def bold(self, names: Iterable[str]) -> Markup:
        """Return one or two names as they stand in a sentence."""
        joiner = escape(self._language.say("places", "and"))
        return joiner.join(Markup("<b><bdi>{}</bdi></b>").format(name) for name in names)

    def number(self, count: int) -> str:
        return f"{count:,}".replace(",", self._formats["thousands"])

    def duration(self, milliseconds: float) -> str:
        hours, minutes = divmod(int(milliseconds // 60_000), 60)
        parts = [self._say(unit, count=count) for unit, count in (("hours", hours), ("minutes", minutes)) if count]
        return " ".join(parts) or self._say("under", time=self.duration(60_000))

    def band(self, start: int, end: int | None) -> str:
        """Return a band of durations, which is given in minutes, such as "Under 15 min" or "4 h or more"."""
        if end is None:
            return self._say("or_more", time=self.duration(start * 60_000))
        unit, size = ("hours", 60) if start >= 60 else ("minutes", 1)
        if start:
            return self._say(unit, count=f"{start // size} – {end // size}")
        return _capital(self._say("under", time=self._say(unit, count=end)))

    def day(self, day: date, form: str = "date") -> str:
        return self._say(form, day=day.day, month=self._formats["months"].split()[day.month - 1], year=day.year)

    def weekday(self, day: date, form: str = "date", names: str = "weekdays") -> str:
        """Return a date with its weekday: "Tuesday 13 January 2015"."""
        return self._say("with_weekday", weekday=self._formats[names].split()[day.weekday()], date=self.day(day, form))

    @property
    def short_weekdays(self) -> list[str]:
        return self._formats["short_weekdays"].split()

    def moment(self, time: datetime) -> str:
        return self._say("moment", time=f"{time:%H:%M}", date=self.weekday(time))

    def period(self, period: Period) -> str:
        """Return "Tuesday 13 January 2015", "January 2015", or a week's first and last days."""
        first, last = period.first, period.days[-1]
        if period.unit != "week":
            return self.day(first, "month_year") if period.unit == "month" else self.weekday(first)
        form = "date" if first.year != last.year else "day_month" if first.month != last.month else "day"
        return f"{self.day(first, form)} – {self.day(last)}"

    def title(self, period: Period) -> str:
        return _capital(self.period(period))

    def _say(self, form: str, /, **values: object) -> str:
        return self._language.say("formats", form, **values)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
