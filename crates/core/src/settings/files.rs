//! Settings for reading and writing files.

settings! {
    STRICT: "skep.strict", Boolean, "false", "Fail a statement, with nothing written, where it would print a notice about its data.";
    TRASH_TIME: "skep.trash.time", Time("s"), "3d", "How long [what is removed](guarantees.md#mistakes) can be brought back. 0 switches the trash off.";
    TRASH_SHARE: "skep.trash.percent", Count, "10", "The share of the disk that the trash may fill. Past it, the oldest goes first.";
    FILE_FORMAT: "hive.default.fileformat", Text, "TextFile", "The format of a table without `STORED AS`.";
    MANAGED_FILE_FORMAT: "hive.default.fileformat.managed", Text, "none", "The same for managed tables only. `none` defers to `hive.default.fileformat`.";
    COMPRESS_OUTPUT: "hive.exec.compress.output", Boolean, "false", "Pack the text files, SequenceFiles, RCFiles and Avro files that statements write.";
    HIVE_ORC_COMPRESS: "hive.exec.orc.default.compress", Text, "SNAPPY", "Hive's older name for `orc.compress`.";
    OLD_OUTPUT_CODEC: "mapred.output.compression.codec", Text, "org.apache.hadoop.io.compress.DefaultCodec", "Hadoop's older name for the next setting.";
    OUTPUT_CODEC: "mapreduce.output.fileoutputformat.compress.codec", Text, "org.apache.hadoop.io.compress.DefaultCodec", "The codec of `hive.exec.compress.output`.";
    ORC_COMPRESS: "orc.compress", Text, "SNAPPY", "The codec of ORC files whose table has no `orc.compress` property: `NONE`, `ZLIB`, `SNAPPY`, `LZO`, `LZ4` or `ZSTD`.";
    ORC_BY_POSITION: "orc.force.positional.evolution", Boolean, "false", "Match the columns of ORC files to the table's by position, not by name.";
    PARQUET_COMPRESSION: "parquet.compression", Text, "SNAPPY", "The codec of Parquet files whose table has no such property: `UNCOMPRESSED`, `SNAPPY`, `GZIP`, `LZ4`, `ZSTD` or `BROTLI`.";
    PARQUET_BY_POSITION: "parquet.column.index.access", Boolean, "false", "Match the columns of Parquet files to the table's by position, not by name.";
    PARQUET_SKIPS_ZONES: "hive.parquet.timestamp.skip.conversion", Boolean, "true", "Do not move INT96 timestamps into the local zone, unless Java's library wrote them.";
    AVRO_CODEC: "avro.output.codec", Text, "deflate", "The codec of Avro files under `hive.exec.compress.output`: `deflate`, `snappy`, `bzip2`, `xz` or `zstandard`.";
    ONLY_WIDENING: "hive.metastore.disallow.incompatible.col.type.changes", Boolean, "true", "Refuse an `ALTER TABLE` that puts a narrower or an unrelated type in a column's place.";
    SCHEMA_EVOLUTION: "hive.exec.schema.evolution", Boolean, "true", "Refuse a `REPLACE COLUMNS` that leaves an ORC table with fewer.";
    DEFAULT_SERDE: "hive.default.serde", Text, crate::table::TEXTFILE.serde, "The SerDe of text files and SequenceFiles without `ROW FORMAT`.";
    RCFILE_SERDE: "hive.default.rcfile.serde", Text, crate::table::RCFILE.serde, "The SerDe of RCFiles without `ROW FORMAT SERDE`.";
    EXTENDED_BOOLEANS: "hive.lazysimple.extended_boolean_literal", Boolean, "false", "Whether text tables read `t`, `f`, `1` and `0` as booleans.";
    RECORD_DELIMITER: "textinputformat.record.delimiter", Text, "", "What ends a row in the text files that are read, in place of a line break.";
}
