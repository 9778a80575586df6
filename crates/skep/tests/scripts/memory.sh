# Each statement gives the same under a limit that is a small part of its input.
awk 'BEGIN { for (i = 0; i < 60000; i++) printf "%d\t%s\t%040d\n", i, i % 50 ? i * 7919 % 20011 : "\\N", i * 31 % 25013 }' > rows
hive -S -e "create table t (id int, n int, k string) row format delimited fields terminated by '\t'; load data local inpath 'rows' into table t"
run() { hive -S --hiveconf skep.threads=2 --hiveconf "skep.memory.limit=$1" -e "$2"; }
same() { run 1MB "$1" > limited && run 0 "$1" | cmp - limited && tail -1 limited; }
same 'select k, id, array(k, k) from t order by k desc, id'
same 'select k, count(*), min(id), sort_array(collect_list(id)) from t group by k'
same 'select id % 2, count(distinct k), count(distinct id), sum(n), max(k) from t group by id % 2'
same 'select count(distinct k), count(distinct n), count(*) from t'
same 'select count(distinct k), count(distinct n), count(*), sum(n), min(id) from t where id < 0'
same 'select id % 2, count(distinct k), sum(if(id % 2 = 0, n, null)), max(if(id % 2 = 0, n, null)) from t group by id % 2'
same 'select count(*), sum(c) from (select count(distinct id) c from t group by k, n with rollup) g'
for kind in '' left right full; do same "select count(*), sum(a.id), sum(b.id), max(b.k) from t a $kind join t b on a.n = b.id and a.k < b.k"; done
same 'select count(*), max(k) from t a where not exists (select 1 from t b where b.k = a.k and b.id > a.id)'
# Half the rows of each side have one key.
same "select count(*), sum(b.id), max(a.k), max(b.k) from t a left join t b on if(a.id % 2 = 0, null, a.id) = if(b.id % 2 = 0, -1, b.id)"
for kind in '' left right; do same "select count(*), sum(a.id), max(a.k), max(b.k) from t a $kind join t b on nullif(a.id % 2, 0) * a.id = nullif(b.id % 3, 0) + b.id"; done
run 1MB 'explain select max(a.k), max(b.k) from t a join t b on a.id = b.n' | grep -c 'through the disk'
same 'select id, rank() over w, dense_rank() over w from t window w as (partition by id % 3 = 0 order by substr(k, 1, 37)) order by id'
same 'select id, row_number() over w, lag(k, 3) over w from t window w as (order by k, id) order by id'
# A window's partition is computed in parts under the limit, and whole without it.
calls='cume_dist() over w, percent_rank() over w, rank() over w, dense_rank() over w, avg(n) over w, min(k) over ()'
for order in 'id' 'n' 'id div 20000'; do same "select id, $calls from t window w as (partition by id % 9 = 0 order by $order) order by id"; done
for frame in 'unbounded preceding and current row' 'current row and unbounded following' '9000 preceding and 3 following' '2 following and 5 following'; do
  same "select id, ntile(7) over (partition by id % 9 = 0 order by id), count(n) over w, sum(n) over w, max(k) over w, first_value(n) over w, last_value(n, true) over w,
    lead(k, 9000) over (partition by id % 9 = 0 order by id) from t window w as (partition by id % 9 = 0 order by id rows between $frame) order by id"
done
same 'select id, count(n) over w, min(id) over w from t window w as (order by id div 25000 range between current row and unbounded following) order by id'
# So it is under a distance, DISTINCT and the other aggregates.
for frame in '3 preceding and current row' '9000 preceding and 20 preceding' 'current row and 40 following' 'unbounded preceding and 5 following'; do
  same "select id, sum(id) over w, min(k) over w, count(distinct id % 500) over w, first_value(nullif(n % 3, 0), true) over w, last_value(n) over w
    from t window w as (partition by id % 9 = 0 order by n desc range between $frame) order by id"
done
same 'select id, count(distinct k) over (), sum(distinct n) over (partition by id % 9 = 0 order by id), stddev(n) over (order by id) from t order by id'
same 'select id, percentile(n, 0.5) over w, size(collect_set(n % 100) over w), collect_set(id % 3) over w from t window w as (partition by id % 9) order by id'
# What cannot be divided is an error.
run 1MB 'select size(collect_list(k)) from t group by id < 0'
run 1MB 'select size(collect_list(k) over ()) from t'
# With more partitions than can be open at once, each still gets one file from a task, with its rows in order.
run 1MB "create table parts (id int, k string) partitioned by (p string) stored as orc;
  insert into parts select id, k, case id % 90 when 70 then null when 80 then '' else id % 90 end from t;
  select count(*), count(distinct input__file__name), sum(id), sum(if(p = id % 90, 1, 0)) from parts; select id from parts where p = '89' limit 3"
