-- A volatile argument has one value in each row, however often a function uses it.
create table n as select pos i from (select posexplode(split(space(9999), ' ')) as (pos, blank)) blanks;
create temporary macro spread(x double) x - x;
select count(case floor(rand() * 3) when 0 then 'a' when 1 then upper(i) when 2 then 'c' end) from n;
select count(case floor(rand() * 2) when 0 then 1 when 1 then 1 else assert_true(i < 0) end) from n;
select case floor(rand()) when 0 then i % 2 when 1 then 5 end k, count(*) from n group by i % 2 order by k;
select count(*) from n where floor(rand() * 2) * 2 between 1 and 1;
select count(*) from n where floor(rand() * 2) in (i - i, i - i + 1);
select count(*) from n where (floor(rand() * 2), 1) in ((0, 1), (1, 1));
select min(nullif(floor(rand() * 2), 0)), count(elt(floor(rand() * 2) + 1, 'a', 'b')), max(spread(rand())) from n;
select min(field(floor(rand() * 2), 0L, 1L)) from n;
select avg(if(rand() < 0.5, null, 1)), regr_avgx(1, if(rand() < 0.5, null, 1)) from n;
select distinct avg(if(rand() < 0.5, null, 1)) over (partition by i % 10) from n;
select distinct avg(if(rand() < 0.5, null, count(*))) over (order by 1) from n group by i % 100;
select count(*) - count(k), count(*) - count(v) from n lateral view explode(if(rand() < 0.5, map(1, 1), map(1, 1, 2, 2))) e as k, v;
select count(*) - count(v) from (select posexplode(if(rand() < 0.5, array(1), array(1, 2))) as (k, v) from n) t;
select count(*) from n lateral view json_tuple(if(rand() < 0.5, '{"a":1,"b":1}', '{"a":2,"b":2}'), 'a', 'b') j as a, b where a = b;
select count(case floor(rand()) when 0 then null end), count(case if(rand() < 2, null, 1) when null then 1 end) from n;
-- Nor does nesting double an expression at each level.
create temporary macro swap(x int) case x when 1 then 2 when 2 then 1 else x end;
select sum(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(swap(i)))))))))))))))))))))))))) from n where i < 2;
select nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(i, 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7) k, count(*) from n where i = 7 group by nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(i, 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7), 7);
select sum(case case case case case case case case case case case case case case case case case case case case case case case case case i when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end when 1 then 2 when 2 then 1 end) from n where i < 2;
