"""Runs a query over a timeline: a list of (stream, time, key, value), to which each event's number is added."""

from hypothesis import strategies as st

from roadpulse.cep import App

STREAMS = "".join(f"define stream {name} (k string, v int, id int);" for name in "ABC")


def start(query, **options):
    app, out = App(STREAMS + query, start_time=0, **options), []
    app.subscribe("Out", out.extend)
    return app, out


def run(query, timeline, until=1_000_000, **options):
    app, out = start(query, **options)
    for number, (stream, time, key, value) in enumerate(timeline):
        app.send(stream, [(time, key, value, number)])
    app.advance(until)
    return out


def values(query, timeline, **options):
    return [event[1:] for event in run(query, timeline, **options)]


def on_a(*values, step=1000):
    return [("A", number * step, "p", value) for number, value in enumerate(values)]


def value_of(expression, key="p", value=3, **options):
    ((result,),) = values(f"from A select {expression} as result insert into Out", [("A", 0, key, value)], **options)
    return result


@st.composite
def timelines(draw, streams="A", max_size=30):
    gaps, keys = st.sampled_from([0, 0, 1, 500, 999, 1000, 2000]), st.sampled_from(["p", "p", "q", None])
    steps = st.tuples(st.sampled_from(streams), gaps, keys, st.none() | st.integers(0, 4))
    time, timeline = 0, []
    for stream, gap, key, value in draw(st.lists(steps, min_size=5, max_size=max_size)):
        timeline.append((stream, time := time + gap, key, value))
    return timeline
