# Plans that a sample chooses. Each must give the rows of a twin whose keys are computed, which no sample covers.
awk 'BEGIN { for (i = 0; i < 160000; i++) printf "%d\t%s\t%s\t%s\n", i, i % 5 ? "shop " i * 7 % 11 : "\\N", i % 9 ? "user " i * 7919 % 100003 : "\\N", i == 77 ? "x" : i % 100 / 4 }' > rows
hive -S -e "create table t (id int, shop string, visitor string, price decimal(6,2)) row format delimited fields terminated by '\t';
load data local inpath 'rows' into table t; create view twin as select id, lower(shop) shop, lower(visitor) visitor, price from t"
run() { hive -S --hiveconf skep.threads=3 -e "$1"; }
# Prints the lines of the plan that match $1, and the start of the result.
both() {
  run "explain ${2//TABLE/t}" | grep -o "$1"
  run "${2//TABLE/t}" 2> /dev/null | sort > ours
  run "${2//TABLE/twin}" 2> /dev/null | sort | cmp - ours && head -3 ours
}
# Distinct values are exchanged before they are gathered, unless they are few or their groups are small.
both 'Hash(.[a-z]*' 'select shop, count(*), count(distinct visitor), avg(price), min(id) from TABLE group by shop'
both 'Hash(.[a-z]*' 'select count(*), count(distinct visitor), max(shop) from TABLE'
both 'Hash(.[a-z]*' 'select count(*), count(distinct visitor), sum(id) from TABLE where id % 50000 = 1 and length(shop) > 9'
both 'Hash(.[a-z]*' 'select shop, count(distinct price) from TABLE group by shop'
both 'Hash(.[a-z]*' 'select id, count(distinct visitor) from TABLE group by id'
# Totals of large partitions are joined back, also to the rows whose key is NULL.
both 'Join\|Sort' 'select id, avg(price) over w, max(visitor) over w, sum(id % 3) over w from TABLE where id != 1 window w as (partition by shop)'
both 'Join\|Sort' 'select id, count(*) over (partition by visitor) from TABLE'
run 'select count(*), sum(share) from (select id / sum(id) over () share from t where id in (1, 3)) s'
# A bad field is counted once.
run 'select max(total - price) from (select price, sum(price) over (partition by shop) total from t) s'
# `NOT IN` holds its list, if that is the smaller side.
run 'create table few as select id, visitor from t where id < 20'
for list in 'id > 9 and id < 18' 'id < 5' 'id < 0'; do run "select count(*), count(visitor) from t where visitor not in (select visitor from few where $list)"; done
run 'select count(*), min(id) from t where id not in (select id from t where id % 80000 = 0)'
run 'explain select id from t where id not in (select id from few)' | grep -o '[A-Za-z]*Anti'
