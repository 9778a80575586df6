//! The part of the metastore's Thrift service that skep uses. Hive has had it from 1.2 on, apart from the constraints.

use skep_core::table::Properties;
use skep_thrift::{methods, structs};

structs! {
    Field { 1: name: String, 2: ty: String, 3: comment: Option<String> }
    SerDe { 1: name: Option<String>, 2: class: Option<String>, 3: parameters: Properties }
    Order { 1: column: String, 2: ascends: i32 }
    Skewed { 1: columns: Vec<String>, 2: values: Vec<Vec<String>>, 3: folders: std::collections::BTreeMap<Vec<String>, String> }
    Descriptor {
        1: columns: Vec<Field>, 2: location: Option<String>, 3: input_format: Option<String>,
        4: output_format: Option<String>, 5: is_compressed: bool, 6: buckets: i32, 7: serde: SerDe,
        8: bucket_columns: Vec<String>, 9: sort_columns: Vec<Order>, 10: parameters: Properties, 11: skewed: Skewed,
        12: has_skew_folders: bool,
    }
    Database {
        1: name: String, 2: description: Option<String>, 3: location: String, 4: parameters: Properties,
        6: owner: Option<String>, 7: owner_type: Option<i32>, 8: catalog: Option<String>,
    }
    Table {
        1: name: String, 2: database: String, 3: owner: String, 4: created: i32, 5: accessed: i32, 6: retention: i32,
        7: storage: Descriptor, 8: partition_keys: Vec<Field>, 9: parameters: Properties, 10: written_text: Option<String>,
        11: expanded_text: Option<String>, 12: kind: String, 15: rewrites: Option<bool>, 17: catalog: Option<String>,
        18: owner_type: Option<i32>,
    }
    Partition {
        1: values: Vec<String>, 2: database: String, 3: table: String, 4: created: i32, 5: accessed: i32,
        6: storage: Descriptor, 7: parameters: Properties, 9: catalog: Option<String>,
    }
    Resource { 1: kind: i32, 2: uri: String }
    Function {
        1: name: String, 2: database: String, 3: class: String, 4: owner: String, 5: owner_type: i32, 6: created: i32,
        7: kind: i32, 8: resources: Vec<Resource>,
    }
    Context { 1: properties: Properties }
    Transactions { 1: latest: i64, 2: unfinished: Unfinished }
    Whose { 1: catalog: String, 2: database: String, 3: table: String }
    NotNull { 4: column: String, 5: name: String, 6: is_enabled: bool }
    /// A default or a check.
    Expression { 4: column: String, 5: text: String, 6: name: String, 7: is_enabled: bool }
    NotNulls { 1: all: Vec<NotNull> }
    Expressions { 1: all: Vec<Expression> }
    Exception { 1: message: String }
    /// Each method numbers its exceptions in its own way.
    Faults {
        1: first: Option<Exception>, 2: second: Option<Exception>, 3: third: Option<Exception>, 4: fourth: Option<Exception>,
    }
}

pub const USER: i32 = 1;
pub const JAVA: i32 = 1;
pub const JAR: i32 = 1;
pub const FILE: i32 = 2;
/// For the greatest number of partitions.
pub const ALL: i16 = -1;

/// How many transactions are open or aborted. Hive 2 sends them as a set, and Hive 3 as a list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unfinished(pub usize);

impl skep_thrift::Field for Unfinished {
    fn write_field(&self, _: i16, _: &mut skep_thrift::Writer) {}

    fn read_field(&mut self, _: skep_thrift::Kind, reader: &mut skep_thrift::Reader) -> std::io::Result<()> {
        <Vec<i64> as skep_thrift::Wire>::read(reader).map(|all| self.0 = all.len())
    }
}

methods! {
    SetUser = "set_ugi" { 1: user: String, 2: groups: Vec<String> } -> Vec<String>, throws Faults;
    DatabaseNames = "get_all_databases" {} -> Vec<String>, throws Faults;
    GetDatabase = "get_database" { 1: name: String } -> Database, throws Faults;
    CreateDatabase = "create_database" { 1: new: Database } -> (), throws Faults;
    AlterDatabase = "alter_database" { 1: name: String, 2: new: Database } -> (), throws Faults;
    DropDatabase = "drop_database" { 1: name: String, 2: deletes_files: bool, 3: cascades: bool } -> (), throws Faults;
    TableNames = "get_all_tables" { 1: database: String } -> Vec<String>, throws Faults;
    GetTable = "get_table" { 1: database: String, 2: table: String } -> Table, throws Faults;
    GetFields = "get_fields" { 1: database: String, 2: table: String } -> Vec<Field>, throws Faults;
    CreateTable = "create_table_with_environment_context" { 1: new: Table, 2: context: Context } -> (), throws Faults;
    AlterTable = "alter_table_with_environment_context" {
        1: database: String, 2: table: String, 3: new: Table, 4: context: Context,
    } -> (), throws Faults;
    DropTable = "drop_table" { 1: database: String, 2: table: String, 3: deletes_files: bool } -> (), throws Faults;
    PartitionNames = "get_partition_names" { 1: database: String, 2: table: String, 3: most: i16 } -> Vec<String>, throws Faults;
    PartitionNamesWith = "get_partition_names_ps" {
        1: database: String, 2: table: String, 3: values: Vec<String>, 4: most: i16,
    } -> Vec<String>, throws Faults;
    GetPartitions = "get_partitions_by_names" {
        1: database: String, 2: table: String, 3: names: Vec<String>,
    } -> Vec<Partition>, throws Faults;
    AddPartitions = "add_partitions" { 1: new: Vec<Partition> } -> i32, throws Faults;
    AlterPartition = "alter_partition_with_environment_context" {
        1: database: String, 2: table: String, 3: new: Partition, 4: context: Context,
    } -> (), throws Faults;
    DropPartition = "drop_partition" {
        1: database: String, 2: table: String, 3: values: Vec<String>, 4: deletes_files: bool,
    } -> bool, throws Faults;
    FunctionNames = "get_functions" { 1: database: String, 2: pattern: String } -> Vec<String>, throws Faults;
    GetFunction = "get_function" { 1: database: String, 2: name: String } -> Function, throws Faults;
    CreateFunction = "create_function" { 1: new: Function } -> (), throws Faults;
    DropFunction = "drop_function" { 1: database: String, 2: name: String } -> (), throws Faults;
    GetTransactions = "get_open_txns" {} -> Transactions, throws Faults;
    GetNotNulls = "get_not_null_constraints" { 1: whose: Whose } -> NotNulls, throws Faults;
    GetDefaults = "get_default_constraints" { 1: whose: Whose } -> Expressions, throws Faults;
    GetChecks = "get_check_constraints" { 1: whose: Whose } -> Expressions, throws Faults;
}

impl Faults {
    /// The number of the one that was thrown, and what it says.
    pub fn thrown(self) -> (u8, String) {
        let thrown = (1..).zip([self.first, self.second, self.third, self.fourth]).find_map(|(at, it)| Some((at, it?)));
        thrown.map(|(number, exception)| (number, exception.message)).unwrap_or_default()
    }
}
