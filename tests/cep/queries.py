"""Queries that, between them, keep every kind of state. None of them needs to remember a key for ever."""

QUERIES = [
    """from A#window.time(2 sec)
        select k, avg(v * 0.1) as mean, max(v) as most, sum(id * 0.1) as s, sum(v) as t group by k insert into Out""",
    """from A#window.time(2 sec)
        select k, stdDev(v) as s, list:collect(v, true) as l group by k insert all events into Out""",
    "from A#window.timeBatch(1 sec) select k, count() as n group by k order by n desc, k limit 2 insert into Out",
    "from A#window.lengthBatch(3) select k, distinctCount(v) as n group by k insert all events into Out",
    """from A#window.session(1 sec, k)
        select k, min(v) as least, sum(v * 0.1) as s group by k insert expired events into Out""",
    """from A#window.timeLength(2 sec, 3)
        select k, math:percentile(v, 50.0) as p, str:groupConcat(k) as c group by k insert into Out""",
    """from A#window.timeBatch(1 sec) insert into M;
        partition with (k of M) begin from every a=M -> M within 1 sec select a.id insert into Out end""",
    "from A#window.lengthBatch(0) select sum(v * 0.1) as s insert into Out",
    """from A#window.lengthBatch(3) insert into M;
        from M#window.time(1 sec) select k, sum(v) as s group by k insert all events into Out""",
    """from A#window.timeBatch(2 sec) insert into M;
        partition with (k of M) begin from M#window.time(1 sec) select k, count() as n insert into Out end""",
    "from A#window.sort(3, k, 'desc') select k, id insert expired events into Out",
    "from A#window.delay(1 sec) select k, id group by k output first every 1 sec insert into Out",
    "from A select k, id group by k output last every 1 sec insert into Out",
    "from A#window.time(2 sec) select k, sum(v) as s group by k output snapshot every 1 sec insert into Out",
    """from A#window.time(2 sec) as a full outer join B#window.length(3) as b on a.k == b.k
        select a.id, b.v insert into Out""",
    """partition with (k of A, k of B) begin from A#window.time(2 sec) as a full outer join B#window.timeBatch(1 sec)
        as b on a.v == b.v select count() as n, sum(b.v * 0.1) as s insert all events into Out end""",
    "from every a=A -> b=B[k == a.k]<1:2> -> c=C[k == a.k] within 3 sec select a.id, b[last].v insert into Out",
    "from every a=A -> b=B[k == a.k] or c=C[k == a.k] within 2 sec select a.id, c.v insert into Out",
    "from every a=A -> not B[k == a.k] for 1 sec select a.id insert into Out",
    "from every a=A<2> -> b=B[k == a[0].k] within 1 sec select a[1].id insert into Out",
    "from every a=A, b=B*, c=C select a.id, b[0].v insert into Out",
    """@PrimaryKey('k') define table T (k string, v int); from A select k, v update or insert into T on T.k == k;
        from A#window.time(1 sec) delete T for expired events on T.k == k;
        from B join T on T.k == B.k select B.id, T.v insert into Out""",
    """define window W (k string, v int) timeLength(2 sec, 5); from A select k, v insert into W;
        partition with (k of W) begin from W select k, sum(v) as s insert into Out end""",
    """partition with (k of A) begin from A#window.time(1 sec) select k, count() as n insert into #Counted;
        from #Counted#window.timeBatch(1 sec) select k, max(n) as most insert into Out end""",
    "partition with (k of A, k of B) begin from every (a=A -> b=B) within 1 sec select a.id insert into Out end",
    "partition with (k of A) begin from every a=A -> not A for 1 sec select a.id insert into Out end",
    "from A#window.cron('*/2 * * * * ?') select k, sum(v) as s group by k insert all events into Out",
    "from A#window.frequent(2, k) select k, id insert all events into Out",
    """from A#window.expression('count() < 4 and max(v) > 0')
        select sizeOfSet(unionSet(createSet(k))) as n insert into Out""",
    "from A#window.expressionBatch('last.id - first.id < 9', v > 1) select k, sum(v) as s insert into Out",
    "partition with (k of A) begin from A select id output first every 1 sec insert into Out end",
]
