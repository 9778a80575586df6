//! Sqoop and Flume. An input is a configuration, a line of `====`, and the data to use it on.

fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    const BORDER: &[u8] = b"\n====\n";
    let border = input.windows(BORDER.len()).position(|bytes| bytes == BORDER);
    border.map_or((input, &[]), |at| (&input[..at], &input[at + BORDER.len()..]))
}

pub fn sqoop(input: &[u8]) -> skep_core::Result<()> {
    let (arguments, rows) = halves(input);
    skep_sqoop::fuzz::parse(&String::from_utf8_lossy(arguments), rows)
}

pub fn flume(input: &[u8]) -> skep_core::Result<()> {
    let (properties, bytes) = halves(input);
    skep_flume::fuzz::parse(properties, bytes)
}

pub const SQOOP: [&[u8]; 3] = [
    b"export\n--connect\njdbc:mysql://u:p@127.0.0.1:9/d?useTimezone=true&serverTimezone=UTC\n--columns\n'a, b'\n\
      --input-null-string\n\\\\N\n--input-escaped-by\n'\\\\'\n--input-enclosed-by\n'\"'\n-m2\n====\n\
      \"1.50e3\",2024-02-29 01:02:03.400\r\n\\N,-838:59:59.5\n0000-00-00,0a ff\n",
    b"import\n--connect\njdbc:postgresql://127.0.0.1/d\n--map-column-java\na=Long,b=String\n--fields-terminated-by\n\
      \\0x7c\n--\n--schema\ns\n====\n\\\\x0aff|2024-02-29 01:02:03+08\n0044-03-15 BC|t\n",
    b"export\n--connect\njdbc:postgresql://127.0.0.1/d\n====\n\0\x02\0\0\x40\0\0\x03\0\x0c\x01\x02,\0\x02\xb5\x7f\0\0\0\x01\n\
      \0\0\x22\x7a,\x7f\xff\xff\xff\xff\xff\xff\xf0\n",
];

pub const FLUME: [&[u8]; 3] = [
    b"channels = a b\nselector.type = multiplexing\nselector.header = k\nselector.mapping.x = a\nselector.default = b\n\
      path = %Y/%m/%{k}/%H%M-%s\nround = true\nroundUnit = minute\nroundValue = 7\ntimeZone = Europe/Dublin\n====\n\
      [{\"headers\": {\"k\": \"x\", \"timestamp\": 1709647694123}, \"body\": \"a\\n\\u4e2d\"}, {}]",
    b"channels a\ninterceptors: e r f t\ne.type=regex_extractor\ne.regex=^(\\\\S+) (\\\\w+)\ne.serializers=w k\n\
      e.serializers.w.type=millis\ne.serializers.w.name=timestamp\ne.serializers.w.pattern=yyyy-MM-dd\n\
      e.serializers.k.name=k\nr.type=search_replace\nr.searchPattern=(b)\nr.replaceString=$1\\\n  $0\nr.charset=GBK\n\
      f.type=regex_filter\nf.regex=.\nt.type=timestamp\nt.preserveExisting=true\npath=%{k}%c\ndelimiter=\"\\\\u007C\"\n\
      ====\n2024-03-05 abc\r\n\xd6\xd0 \xff",
    b"channels=a\ninputCharset=GBK\noutputCharset=latin1\nmaxLineLength=3\npath=%t%{k}\n====\n\x02\x02k\x04..\x00\x06\xd6\xd0c",
];

#[test]
fn the_seeds_get_to_the_end() {
    SQOOP.into_iter().for_each(|seed| sqoop(seed).unwrap());
    FLUME.into_iter().for_each(|seed| flume(seed).unwrap());
}
