//! Settings for other machines: a metastore, HDFS, S3 and skep's own cluster.

settings! {
    REMOTE: "skep.remote", Boolean, "false", "Whether a real metastore, HDFS or HBase [may be contacted](estate.md), and S3 changed.";
    FS_ALIASES: "skep.fs.aliases", Text, "", "Authorities, such as `namenode:8020`, whose `hdfs://` addresses mean the local warehouse. Separated by commas.";
    METASTORE_URIS: "hive.metastore.uris", Text, "", "With `skep.remote`, the metastore that has the tables. Of several, the first that answers is used.";
    METASTORE_TIME: "hive.metastore.client.socket.timeout", Time("s"), "600s", "How long the metastore may take to answer.";
    METASTORE_FRAMED: "hive.metastore.thrift.framed.transport.enabled", Boolean, "false", "Whether the metastore uses Thrift's framed transport.";
    METASTORE_COMPACT: "hive.metastore.thrift.compact.protocol.enabled", Boolean, "false", "Whether the metastore uses Thrift's compact protocol.";
    OLD_DEFAULT_FS: "fs.default.name", Text, "", "Hadoop's older name for the next setting.";
    DEFAULT_FS: "fs.defaultFS", Text, "", "With `skep.remote`, the HDFS or the bucket that bare paths are in.";
    S3_ENDPOINT: "fs.s3a.endpoint", Text, "", "The S3 server, if it is not Amazon's. Like each `fs.s3a.X`, it yields to `fs.s3a.bucket.BUCKET.X`.";
    S3_REGION: "fs.s3a.endpoint.region", Text, "", "By default, the one in the endpoint's name or in `$AWS_REGION`, or else `us-east-1`.";
    S3_PATH_STYLE: "fs.s3a.path.style.access", Boolean, "false", "Name the bucket in the path, not in the host. An endpoint that is an IP address or `localhost` always does.";
    S3_TLS: "fs.s3a.connection.ssl.enabled", Boolean, "true", "For an endpoint without a scheme.";
    S3_KEY: "fs.s3a.access.key", Text, "", "By default, `$AWS_ACCESS_KEY_ID`.";
    S3_SECRET: "fs.s3a.secret.key", Text, "", "By default, `$AWS_SECRET_ACCESS_KEY`.";
    S3_TOKEN: "fs.s3a.session.token", Text, "", "By default, `$AWS_SESSION_TOKEN`.";
    S3_PROVIDER: "fs.s3a.aws.credentials.provider", Text, "", "Without keys, the role of the machine or the container is used if this names a provider for that, and no role at all if it names the anonymous one.";
    CLUSTER: "skep.cluster", Text, "", "The `HOST:PORT` of the scheduler that [runs large statements](cluster.md).";
    CLUSTER_SECRET: "skep.cluster.secret", Text, "", "What the machines of a cluster know each other by. It has at least 32 characters, and is needed on any address but loopback.";
    CLUSTER_LEAST: "skep.cluster.least.input", Size, "256MB", "A statement that reads less runs on this machine.";
    CLUSTER_TASK_SIZE: "skep.cluster.task.size", Size, "128MB", "How much of a table one task reads.";
    CLUSTER_WIDTH: "skep.cluster.width", Count, "256", "The most tasks among which a join, a grouping or a window is divided.";
}
