hive -S -e "create table src as select 1 id, 'a,\"b\"' s, 1.50 d, timestamp '1500-01-02 03:04:05.678' t, map('z', array(1, null), 'b', null) m, named_struct('x', date '2024-02-29') r"
for format in orc parquet avro sequencefile rcfile jsonfile; do hive -S -e "create table f_$format stored as $format as select * from src; insert into f_$format select * from src; alter table f_$format concatenate; select *, regexp_extract(input__file__name, '[^/]*$', 0) from f_$format"; done
hdfs dfs -cat '/user/hive/warehouse/f_jsonfile/*' | tail -n 1
hive -S -e "load data inpath '/user/hive/warehouse/f_avro' into table f_parquet"
# Partitions differ in format and in columns. A number that no longer fits is NULL, and fields are found by name.
hive -S -e "create table mixed (n bigint, r struct<a:int,b:int>) partitioned by (p int) stored as parquet; insert into mixed partition (p = 1) select 3000000000, named_struct('a', 1, 'b', 2);
alter table mixed set fileformat rcfile; insert into mixed partition (p = 2) select 7, named_struct('a', 3, 'b', 4); alter table mixed change n n int" 2>&1 | grep FAILED
hive -S -e "set hive.metastore.disallow.incompatible.col.type.changes=false; alter table mixed replace columns (n int, r struct<b:int,a:int>, added string); select * from mixed"
# An Avro table takes its columns from its schema, with its aliases and defaults.
echo '{"type": "record", "name": "r", "fields": [{"name": "Key", "aliases": ["id"], "type": "long", "doc": "Was id"}, {"name": "kind", "type": {"type": "enum", "name": "k", "symbols": ["new", "old"]}, "default": "old"}]}' | hdfs dfs -put - /r.avsc
hive -S -e "create external table evolved stored as avro location '/user/hive/warehouse/f_avro' tblproperties ('avro.schema.url' = '/r.avsc'); describe evolved; insert into evolved values (2, 'new'); select * from evolved; insert into evolved values (3, 'odd')" 2>&1 | head -n 6
# The folders of Hive's transactional tables.
for version in hive2 hive3; do hive -S -e "create external table $version (id int, name string) stored as orc location 'file://$PROJECT/crates/formats/tests/java/$version'; select * from $version order by id; select count(*) from $version where id > 2"; done
# SerDes.
table() { printf "$2" > $1.txt; hive -S -e "create table $1 $3; load data local inpath '$1.txt' into table $1; select * from $1"; }
table csv '1,"a,b","say ""hi"""\r\n2,,"x\\"y"\r\n3, "padded",c"d"e\r\n' "(n int, a string, b string) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
table json '{"N": "1", "user": {"id": 2, "tags": ["a\\u4e2d"]}, "at": "05/03/2024", "raw": {"k": [1]}}\n{}\n' "(n int, who struct<id:int,tags:array<string>>, at timestamp, raw string) row format serde 'org.openx.data.jsonserde.JsonSerDe' with serdeproperties ('mapping.who' = 'user', 'timestamp.formats' = 'dd/MM/yyyy,millis')"
table regex 'GET /a 200\nget /b -\n' "(verb string, path string, status int) row format serde 'org.apache.hadoop.hive.serde2.RegexSerDe' with serdeproperties ('input.regex' = '(GET) (\\\\S+) (\\\\S+)', 'input.regex.case.insensitive' = 'true')"
table multi '1::a:b::x,y\n' "(n int, s string, a array<string>) row format serde 'org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe' with serdeproperties ('field.delim' = '::', 'collection.delim' = ',')"
# The second byte of this GBK character is the delimiter.
table gbk '\xd6\xd0\x81||t\n' "(s string, b boolean) row format delimited fields terminated by '|' tblproperties ('serialization.encoding' = 'GBK', 'hive.lazysimple.extended_boolean_literal' = 'true')"
hive -S -e "insert overwrite table gbk select concat(s, '😀'), b from gbk; select block__offset__inside__file, n from csv"; hdfs dfs -cat '/user/hive/warehouse/gbk/*' | od -An -tx1
# Each member of an archive has its own header. This one holds w1.csv, w2.csv.gz and __MACOSX/._w1.csv.
base64 -d > weeks.zip <<< 'UEsDBBQAAAAIAAAAIQD46AyYBwAAAAUAAAAGAAAAdzEuY3N2y+My5DICAFBLAwQUAAAAAAAAACEAvX3BZRoAAAAaAAAACQAAAHcyLmNzdi5neh+LCAAAAAAAAgPL4zLmquACAFEftiEGAAAAUEsDBBQAAAAAAAAAIQBevnsZBAAAAAQAAAARAAAAX19NQUNPU1gvLl93MS5jc3ZuCjkKUEsBAhQDFAAAAAgAAAAhAPjoDJgHAAAABQAAAAYAAAAAAAAAAAAAAIABAAAAAHcxLmNzdlBLAQIUAxQAAAAAAAAAIQC9fcFlGgAAABoAAAAJAAAAAAAAAAAAAACAASsAAAB3Mi5jc3YuZ3pQSwECFAMUAAAAAAAAACEAXr57GQQAAAAEAAAAEQAAAAAAAAAAAAAAgAFsAAAAX19NQUNPU1gvLl93MS5jc3ZQSwUGAAAAAAMAAwCqAAAAnwAAAAAA'
hive -S -e "create table weeks (n int) tblproperties ('skip.header.line.count' = '1'); load data local inpath 'weeks.zip' into table weeks; select * from weeks"
# Rows that end with something other than a line break.
table parted '\xef\xbb\xbfhead\001er|~1\001two\nlines|~2\001a|b|~foot' "(n int, s string) tblproperties ('textinputformat.record.delimiter' = '|~', 'skip.header.line.count' = '1', 'skip.footer.line.count' = '1')"
hive -S -e "insert into parted select n + 2, s from parted; select n, length(s) from parted order by n"
hdfs dfs -mkdir /long && awk 'BEGIN { for (i = 1; i <= 99999; i++) printf "%d\001a\r\nb<end>", i }' | gzip | hdfs dfs -put - /long/rows.gz
hive -S -e "create external table long (n int, s string) location '/long'; set textinputformat.record.delimiter=<end>; select count(*), sum(n), max(length(s)) from long"
# The records of files that are not text.
for stored in sequencefile avro; do
  for packs in false true; do
    hive -S -e "set hive.exec.compress.output=$packs; create table ${stored}_$packs stored as $stored as
      select 1 n, cast('NaN' as double) d, array('a\"', null) a, map('k', 1.5) m, named_struct('b', unhex('01E9')) s"
    hdfs dfs -text "/user/hive/warehouse/${stored}_$packs/*" | cat -v
  done
done
