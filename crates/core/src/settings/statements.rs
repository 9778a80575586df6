//! Settings of the shell and of statements.

settings! {
    HISTORY_SIZE: "skep.history.size", Size, "32MB", "How large the [history](history.md) of statements may grow. 0 records nothing.";
    MEMORY_LIMIT: "skep.memory.limit", Size, "0", "What one statement may hold, such as `2GB`. Past it, rows go to the disk. 0 means two thirds of what the machine or its control group allows.";
    THREADS: "skep.threads", Count, "0", "How many threads one statement uses. 0 means one for each core.";
    IGNORE_ERRORS: "hive.cli.errors.ignore", Boolean, "false", "Go on with a script after a statement fails.";
    PRINT_CURRENT_DB: "hive.cli.print.current.db", Boolean, "false", "Show the current database in the prompt.";
    PRINT_HEADER: "hive.cli.print.header", Boolean, "false", "Print column names above the rows.";
    PROMPT: "hive.cli.prompt", Text, "hive", "The prompt's text.";
    DROP_IGNORES_MISSING: "hive.exec.drop.ignorenonexistent", Boolean, "true", "Let `DROP` of a missing table, view or partition succeed.";
    DYNAMIC_PARTITIONS: "hive.exec.dynamic.partition", Boolean, "true", "Allow an insert to take partition values from its rows.";
    DYNAMIC_PARTITION_MODE: "hive.exec.dynamic.partition.mode", OneOf(&["nonstrict", "nostrict", "strict"]), "nonstrict", "`strict` requires an insert to name at least one partition value.";
    GROUP_ORDER_BY_POSITION: "hive.groupby.orderby.position.alias", Boolean, "false", "Switches on both of the position settings.";
    GROUP_BY_POSITION: "hive.groupby.position.alias", Boolean, "false", "Read a number in `GROUP BY` as a column's position.";
    WAREHOUSE_DIR: "hive.metastore.warehouse.dir", Text, "/user/hive/warehouse", "Where new databases, and the tables of `default`, have their folders.";
    ORDER_BY_POSITION: "hive.orderby.position.alias", Boolean, "true", "Read a number in `ORDER BY` as a column's position.";
    UNIQUE_COLUMN_NAMES: "hive.resultset.use.unique.column.names", Boolean, "true", "Head the columns of `*` as `table.column`.";
    SILENT: "hive.session.silent", Boolean, "false", "Print no `OK` and no timings, as with `-S`.";
    QUOTED_IDENTIFIERS: "hive.support.quoted.identifiers", OneOf(&["column", "none"]), "column", "With `none`, a back-quoted name in the select list is a regular expression.";
    SUBSTITUTE: "hive.variable.substitute", Boolean, "true", "Replace `${...}` in statements.";
    ALIAS_HAS_FUNCTION: "hive.autogen.columnalias.prefix.includefuncname", OnlyDefault, "false", "Whether generated column names hold the function's name.";
    ALIAS_PREFIX: "hive.autogen.columnalias.prefix.label", Text, "_c", "The start of generated column names.";
    ESCAPE_CRLF: "hive.cli.print.escape.crlf", Boolean, "false", "Print the line breaks in strings as `\\n` and `\\r`.";
    EMPTY_PARTITION_FAILS: "hive.error.on.empty.partition", Boolean, "false", "Fail an insert with dynamic partitions that gets no rows.";
    DEFAULT_PARTITION: "hive.exec.default.partition.name", Text, crate::partition::DEFAULT_VALUE, "The partition value of NULL and the empty string.";
    FETCH_SERDE: "hive.fetch.output.serde", OnlyDefault, "org.apache.hadoop.hive.serde2.DelimitedJSONSerDe", "How rows are printed.";
    NULLS_LAST: "hive.default.nulls.last", OnlyDefault, "false", "Whether NULL sorts last in ascending order.";
    TEST_MODE: "hive.test.mode", OnlyDefault, "false", "Whether tables are sampled and output tables renamed.";
    ENFORCE_CONSTRAINTS: "hive.constraint.notnull.enforce", Boolean, "true", "Enforce `NOT NULL` and `CHECK`.";
    CREATE_INSERT_ONLY: "hive.create.as.insert.only", Boolean, "false", "Make new managed tables transactional, for inserts only.";
    CREATE_TRANSACTIONAL: "metastore.create.as.acid", Boolean, "false", "Make new managed ORC tables transactional.";
    DECODE_PARTITION_NAMES: "hive.decode.partition.name", Boolean, "false", "Undo the `%` escapes in what `SHOW PARTITIONS` prints.";
    INSERT_INTO_EXTERNAL: "hive.insert.into.external.tables", Boolean, "true", "Allow inserts into external tables.";
    PARTITION_PATTERN: "hive.metastore.partition.name.whitelist.pattern", Text, "", "A regular expression that the values of new partitions must match.";
    SLASH_IN_NAMES: "hive.support.special.characters.tablename", Boolean, "true", "Allow `/` in the names of tables.";
    CONVERT_PARTITION_VALUES: "hive.typecheck.on.insert", Boolean, "true", "Convert a value in `PARTITION (...)` to its key's type. If off, it is taken as written.";
    SPLIT_SIZE: "mapreduce.input.fileinputformat.split.maxsize", Size, "256000000", "With more input than this, a `TRANSFORM` of rows in no order runs one program for each thread.";
    OLD_SPLIT_SIZE: "mapred.max.split.size", Size, "256000000", "Hadoop's older name for the previous setting.";
    KEYS_APART: "hive.display.partition.cols.separately", Boolean, "true", "Have `DESCRIBE` list the partition keys under a heading of their own.";
    DDL_FORMAT: "hive.ddl.output.format", OnlyDefault, "text", "How `SHOW` and `DESCRIBE` print.";
    DEFAULT_PROPERTIES: "hive.table.parameters.default", OnlyDefault, "", "Properties that every new table gets.";
    PROGRAM_WRAPPER: "hive.exec.script.wrapper", OnlyDefault, "", "A command that the program of a `TRANSFORM` is run through.";
    PROGRAM_SERDE: "hive.script.serde", OnlyDefault, crate::table::TEXTFILE.serde, "The SerDe of a `TRANSFORM` without `ROW FORMAT`.";
    ESCAPE_FOR_PROGRAMS: "hive.transform.escape.input", OnlyDefault, "false", "Whether tabs and line breaks are escaped for the program of a `TRANSFORM`.";
}
