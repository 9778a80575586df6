//! From Hadoop's settings to a client of one bucket.

use std::io;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsAuthorizer};
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::{ClientOptions, RetryConfig};
use skep_core::settings::{
    S3_ENDPOINT, S3_KEY, S3_PATH_STYLE, S3_PROVIDER, S3_REGION, S3_SECRET, S3_TLS, S3_TOKEN, Setting,
};
use skep_core::{Error, Result, Settings};
use url::{Host, Url};

/// What the names of the providers have that take a role from the machine or the container.
const ROLE_PROVIDERS: [&str; 4] = ["InstanceProfile", "IAMInstance", "Container", "WebIdentity"];
const RETRIES: usize = 4;

/// What a request takes that the library cannot make, because its paths never end with a slash.
pub struct Access {
    bucket: Url,
    region: String,
    http: HttpClient,
}

/// One client for both kinds of request, since making one reads all the machine's certificates.
#[derive(Debug)]
struct Shared(HttpClient);

impl HttpConnector for Shared {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}

struct Lookup<'a> {
    bucket: &'a str,
    settings: &'a Settings,
}

impl Lookup<'_> {
    fn named(&self, name: &str) -> Option<&str> {
        let own = name.replacen("fs.s3a.", &format!("fs.s3a.bucket.{}.", self.bucket), 1);
        [&*own, name].into_iter().find_map(|name| self.settings.lookup(name).filter(|value| !value.is_empty()))
    }

    fn get(&self, setting: &Setting) -> Option<&str> {
        self.named(setting.name)
    }

    fn flag(&self, setting: &Setting) -> bool {
        self.get(setting).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn region(&self) -> String {
        let of_amazon = |endpoint: &str| {
            let host = endpoint.rsplit("://").next()?.split_once(".amazonaws.com")?.0;
            Some(host.rsplit('.').next()?.trim_start_matches("s3-").to_owned()).filter(|region| region != "s3")
        };
        let region = self.get(&S3_REGION).map(str::to_owned).or_else(|| self.get(&S3_ENDPOINT).and_then(of_amazon));
        region.or_else(|| std::env::var("AWS_REGION").ok()).unwrap_or("us-east-1".to_owned())
    }

    /// Each object's address starts with it.
    fn url(&self, region: &str) -> Result<Url> {
        let (bucket, scheme) = (self.bucket, if self.flag(&S3_TLS) { "https" } else { "http" });
        let endpoint = self.get(&S3_ENDPOINT).map_or_else(|| format!("s3.{region}.amazonaws.com"), str::to_owned);
        let endpoint = if endpoint.contains("://") { endpoint } else { format!("{scheme}://{endpoint}") };
        let invalid = |cause| Error::semantic(format!("`{}` is no address: {cause}", S3_ENDPOINT.name));
        let mut url = Url::parse(&endpoint).map_err(invalid)?;
        match url.host() {
            // No certificate is for a name with a dot in its first part.
            Some(Host::Domain(host)) if !self.flag(&S3_PATH_STYLE) && host != "localhost" && !bucket.contains('.') => {
                url.set_host(Some(&format!("{bucket}.{host}"))).map_err(invalid)?
            }
            _ => url.set_path(&format!("{}/{bucket}", url.path().trim_end_matches('/'))),
        }
        Ok(url)
    }

    /// Gives the builder, and whether it will ask other servers for a role. It never does so unbidden.
    fn logged_in(&self) -> Result<(AmazonS3Builder, bool)> {
        let (builder, providers) = (AmazonS3Builder::new(), self.get(&S3_PROVIDER).unwrap_or_default());
        let set = [S3_KEY, S3_SECRET, S3_TOKEN].map(|setting| self.get(&setting).map(str::to_owned));
        let inherited =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|it| std::env::var(it).ok());
        match if set[0].is_some() { set } else { inherited } {
            _ if providers.contains("AssumedRole") => Err(Error::not_implemented("assuming a role in S3")),
            [Some(key), Some(secret), token] => {
                let builder = builder.with_access_key_id(key).with_secret_access_key(secret);
                Ok((token.into_iter().fold(builder, AmazonS3Builder::with_token), false))
            }
            _ if ROLE_PROVIDERS.iter().any(|name| providers.contains(name)) => Ok((AmazonS3Builder::from_env(), true)),
            _ if providers.contains("Anonymous") => {
                Ok((builder.with_access_key_id("").with_secret_access_key("").with_skip_signature(true), false))
            }
            _ => Err(Error::execution("there are no keys for the bucket").with_hint(format!(
                "set {} and {}, or name a provider of roles in {}",
                S3_KEY.name, S3_SECRET.name, S3_PROVIDER.name
            ))),
        }
    }

    fn encrypting(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let either = |new: &str, old: &str| self.named(new).or_else(|| self.named(old));
        let key = either("fs.s3a.encryption.key", "fs.s3a.server-side-encryption.key");
        let kind = "aws_server_side_encryption".parse::<AmazonS3ConfigKey>().map_err(Error::internal)?;
        match (either("fs.s3a.encryption.algorithm", "fs.s3a.server-side-encryption-algorithm"), key) {
            (None, _) => Ok(builder),
            (Some("AES256"), _) => Ok(builder.with_config(kind, "AES256")),
            (Some("SSE-KMS"), None) => Ok(builder.with_config(kind, "aws:kms")),
            (Some("SSE-KMS"), Some(key)) => Ok(builder.with_sse_kms_encryption(key)),
            (Some(other), _) => Err(Error::not_implemented(format!("encrypting objects with {other}"))),
        }
    }
}

impl Access {
    pub fn new(bucket: &str, settings: &Settings) -> Result<(AmazonS3, Self)> {
        let lookup = Lookup { bucket, settings };
        let (region, (builder, asks_for_role)) = (lookup.region(), lookup.logged_in()?);
        let url = lookup.url(&region)?;
        // A copy is answered only once it is done.
        let options =
            ClientOptions::new().with_allow_http(url.scheme() == "http").with_timeout(Duration::from_secs(900));
        let http = ReqwestConnector::default().connect(&options).map_err(Error::execution)?;
        let retries =
            RetryConfig { max_retries: RETRIES, retry_timeout: Duration::from_secs(15), ..Default::default() };
        let builder = lookup.encrypting(builder)?.with_bucket_name(bucket).with_region(&region).with_retry(retries);
        let builder = builder.with_virtual_hosted_style_request(true).with_endpoint(url.as_str().trim_end_matches('/'));
        // Hashing each part again would double the work of a write.
        let builder = builder.with_client_options(options).with_unsigned_payload(true);
        let builder = if asks_for_role { builder } else { builder.with_http_connector(Shared(http.clone())) };
        Ok((builder.build().map_err(Error::execution)?, Self { bucket: url, region, http }))
    }

    /// A request with no body, for the object `key`.
    pub async fn send(&self, objects: &AmazonS3, method: &str, key: &str) -> io::Result<()> {
        // As a signature spells it.
        let encoded: String = url::form_urlencoded::byte_serialize(key.as_bytes()).collect();
        let encoded = [("%2F", "/"), ("+", "%20"), ("*", "%2A"), ("%7E", "~")]
            .iter()
            .fold(encoded, |text, (a, b)| text.replace(a, b));
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = method.parse().map_err(io::Error::other)?;
        *request.uri_mut() =
            format!("{}/{encoded}", self.bucket.as_str().trim_end_matches('/')).parse().map_err(io::Error::other)?;
        request.headers_mut().insert("content-length", 0.into());
        let credential = objects.credentials().get_credential().await?;
        AwsAuthorizer::new(&credential, "s3", &self.region).authorize(&mut request, None);
        match self.http.execute(request).await.map_err(io::Error::other)?.status() {
            status if status.is_success() || (method == "DELETE" && status == 404) => Ok(()),
            status => Err(io::Error::other(format!("the server answered {status}"))),
        }
    }
}

#[test]
fn the_bucket_is_in_the_host_unless_that_cannot_work() {
    let url = |pairs: &[(&str, &str)]| {
        let mut settings = Settings::default();
        pairs.iter().for_each(|(name, value)| settings.set(&format!("fs.s3a.{name}"), value).unwrap());
        let lookup = Lookup { bucket: "logs", settings: &settings };
        format!("{} {}", lookup.region(), lookup.url(&lookup.region()).unwrap())
    };
    assert_eq!(url(&[("endpoint.region", "eu-west-1")]), "eu-west-1 https://logs.s3.eu-west-1.amazonaws.com/");
    assert_eq!(
        url(&[("endpoint", "s3.cn-north-1.amazonaws.com.cn")]),
        "cn-north-1 https://logs.s3.cn-north-1.amazonaws.com.cn/"
    );
    let own = [("endpoint", "other"), ("bucket.logs.endpoint", "127.0.0.1:9000"), ("connection.ssl.enabled", "false")];
    assert!(url(&own).ends_with(" http://127.0.0.1:9000/logs"));
    assert!(url(&[("endpoint", "https://store/"), ("path.style.access", "true")]).ends_with(" https://store/logs"));
}
