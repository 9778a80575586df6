//! The file formats that `STORED AS` names.

use crate::table::Storage;

/// The classes that `STORED AS name` stands for.
#[derive(Debug)]
pub struct StoredAs {
    pub names: &'static [&'static str],
    pub input_format: &'static str,
    pub output_format: &'static str,
    pub serde: &'static str,
}

pub const TEXTFILE: StoredAs = StoredAs {
    names: &["textfile"],
    input_format: "org.apache.hadoop.mapred.TextInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
    serde: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
};

pub const ORC: StoredAs = StoredAs {
    names: &["orc", "orcfile"],
    input_format: "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    serde: "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
};

pub const SEQUENCEFILE: StoredAs = StoredAs {
    names: &["sequencefile"],
    input_format: "org.apache.hadoop.mapred.SequenceFileInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
    ..TEXTFILE
};

pub const JSONFILE: StoredAs =
    StoredAs { names: &["jsonfile"], serde: "org.apache.hadoop.hive.serde2.JsonSerDe", ..TEXTFILE };

pub const RCFILE: StoredAs = StoredAs {
    names: &["rcfile"],
    input_format: "org.apache.hadoop.hive.ql.io.RCFileInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.RCFileOutputFormat",
    serde: "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe",
};

/// For RCFiles whose values are text.
pub const COLUMNAR_SERDE: &str = "org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe";

pub const PARQUET: StoredAs = StoredAs {
    names: &["parquet", "parquetfile"],
    input_format: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    serde: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
};

pub const AVRO: StoredAs = StoredAs {
    names: &["avro", "avrofile"],
    input_format: "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
    serde: "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
};

/// What `STORED BY` takes, and the classes that it stands for. `STORED AS` has no name for them.
pub const HBASE_HANDLER: &str = "org.apache.hadoop.hive.hbase.HBaseStorageHandler";
pub const HBASE: StoredAs = StoredAs {
    names: &[],
    input_format: "org.apache.hadoop.hive.hbase.HiveHBaseTableInputFormat",
    output_format: "org.apache.hadoop.hive.hbase.HiveHBaseTableOutputFormat",
    serde: "org.apache.hadoop.hive.hbase.HBaseSerDe",
};

impl StoredAs {
    pub const ALL: [&StoredAs; 7] = [&TEXTFILE, &ORC, &PARQUET, &AVRO, &SEQUENCEFILE, &RCFILE, &JSONFILE];

    /// With no columns and no location yet.
    pub fn storage(&self) -> Storage {
        let [input_format, output_format, serde] =
            [self.input_format, self.output_format, self.serde].map(str::to_owned);
        Storage { input_format, output_format, serde, ..Storage::default() }
    }

    pub fn named(name: &str) -> Option<&'static StoredAs> {
        Self::ALL.into_iter().find(|format| format.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }
}
