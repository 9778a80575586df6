shell() { hbase shell -n | sed -E -e '/^(Took .*|ROW  .*|)$/d' -e 's/timestamp=[0-9]{13}/timestamp=NOW/'; }
run() {
  cat > script.hql
  hive -S -v --hiveconf hive.cli.errors.ignore=true -f script.hql \
    -d "by=stored by 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' with serdeproperties" 2>&1 |
    sed -E -e '/^ *(-->|[0-9]* \|)/d' -e 's/org.apache.hadoop.hive.hbase/.../' -e 's/[0-9]{10}/NOW/'
}
set +v

run <<'HQL'
create table people (id string, age int, score double, tags array<string>) ${by} ('hbase.columns.mapping' = ':key, i:age, i:score#b, t:tags');
insert into people values ('a', 1, 0.5, array('x', 'y')), ('b', 2, null, null), ('a', 3, null, null);
insert overwrite table people select 'c', 4, -1, array('z');
select * from people;
show create table people;
create external table cells (i map<string, string>, at bigint, id string) ${by} ('hbase.columns.mapping' = 'i:a.*,:timestamp,:key', 'hbase.columns.mapping.prefix.hide' = 'true') tblproperties ('hbase.table.name' = 'people');
insert into cells select map('lias', 'dee'), 5, 'd';
select id, i, at > 5 from cells;
select count(*) from people;
select id, score from people;
select id from people where score is null;
select id from people where score is null and age > 0;
select id from people where score > 0;
create external table nicknames (id string, i map<string, string>) ${by} ('hbase.columns.mapping' = ':key,i:nick.*') tblproperties ('hbase.table.name' = 'people');
select * from nicknames where id < 'c';
create external table wrong (id string, score int) ${by} ('hbase.columns.mapping' = 'i:score') tblproperties ('hbase.table.name' = 'people');
select * from wrong;
create table texts (k int, at string) ${by} ('hbase.columns.mapping' = 'f:at');
insert into texts values (1, '05.03.2024 10:20:30.123456'), (2, '05.03.2024 10:20:30.5');
create external table times (k int, at timestamp) ${by} ('hbase.columns.mapping' = 'f:at', 'timestamp.formats' = 'dd.MM.yyyy HH:mm:ss.SSSSSS') tblproperties ('hbase.table.name' = 'texts');
select * from times;
create external table padded (k string, at string) ${by} ('hbase.columns.mapping' = 'f:at') tblproperties ('hbase.table.name' = 'texts');
insert into padded values ('002', 'padded'), ('+2', 'signed'), ('20', 'another');
select * from texts where k = 2;
drop table texts;
HQL
echo "scan 'people'" | shell

echo "--- Nothing is written by a statement that fails"
run <<'HQL'
create table plain (id string) partitioned by (p int);
from (select 'e' id union all select null) s insert into plain partition (p = 1) select id insert into people (id, age) select id, 9;
insert into people (id) values ('only');
insert into people (id, age) values ('', 1);
select (select count(*) from plain), count(*) from people;
from (select 'e' id) s insert into plain partition (p = 1) select id insert into people (id, age) select id, 9 insert into cells select map('ge', '10'), cast(9e12 as bigint), id;
select * from plain join people using (id);
create table bad (k string, a int, b int) ${by} ('hbase.columns.mapping' = ':key,f:a');
create table bad (k string, a int) ${by} ('hbase.columns.mapping' = ':key,f:');
create table bad (k string, a int) ${by} ('hbase.columns.mapping' = ':key,a');
create table bad (k string, a int) ${by} ('hbase.columns.mapping' = ':key,f:a#x');
create table bad (k string, a int) partitioned by (p int) ${by} ('hbase.columns.mapping' = 'f:a');
create table bad (k string, a int) ${by} ('hbase.columns.mapping' = 'i:a') tblproperties ('hbase.table.name' = 'people');
create external table bad (k string, a int) ${by} ('hbase.columns.mapping' = 'f:a') tblproperties ('hbase.table.name' = 'people');
create external table bad (k string, a int) ${by} ('hbase.columns.mapping' = 'f:a');
create table bad (k string, a int) stored by 'org.example.Handler';
truncate table people;
load data inpath '/x' into table people;
alter table people add columns (more int);
HQL

echo "--- Decimals, copies of a definition, and the handler's jar"
run <<'HQL'
add jar /no/lib/hive-hbase-handler-3.1.2.jar;
create table money (k int, v decimal(15, 2)) ${by} ('hbase.columns.mapping' = 'f:v#b');
insert into money values (1, 1), (2, -2.2), (3, 333.33), (4, 0);
create table copied like money;
insert into copied select * from money;
select * from copied;
create external table alike like cells;
select count(*) from alike;
create table filed like cells stored as orc;
select count(*) from filed;
drop table money;
HQL
echo "scan 'copied'" | shell

echo "--- Keys"
run <<'HQL'
create table numbers ${by} ('hbase.columns.mapping' = ':key#b,f:v') as select pos - 3 n, pos v from (select posexplode(split(space(6), ' '))) s;
select n from numbers;
select n from numbers where n between -2 and 1;
explain select v from numbers where n > -2;
create table visits (k struct<site:string, day:int>, hits int) row format delimited collection items terminated by '~' ${by} ('hbase.columns.mapping' = ':key,f:hits');
insert into visits select named_struct('site', s, 'day', d), d from (select stack(3, 'a', 1, 'ab', 2, 'a', 3) as (s, d)) s;
select * from visits where k.site = 'a';
explain select hits from visits where k.site = 'a';
explain select age from people where id in ('a', 'c', 'x', 'y') and id > 'b';
explain select age from people where id like 'a%';
select id from people where id like 'b%' or id >= 'e';
HQL
echo "scan 'visits'" | shell

echo "--- A managed table takes its HBase table along"
run <<'HQL'
create database d;
create table d.inner_table (k int, v int) ${by} ('hbase.columns.mapping' = 'f:v');
alter table numbers rename to renamed;
select count(*) from renamed;
drop table cells;
HQL
echo "list" | shell | sed '/row(s)/q'
run <<'HQL'
drop database d cascade;
drop table renamed;
drop table people;
select * from wrong;
set skep.hbase.gateway=127.0.0.1:0;
select * from visits;
HQL
echo "list" | shell | sed '/row(s)/q'
