// What Confluent Cloud and Amazon MSK check at sign-in, as plug-ins of a real broker. Neither service can be run here.

export const CLOUD_EXTENSIONS = { logicalCluster: 'lkc-abc123', identityPoolId: 'pool-a,pool-b' };
export const AWS_REGION = 'eu-west-1';
/** The user `viewer`. */
export const AWS_KEY = { id: 'AKIDVIEWER', secret: 'viewer/secret+key' };
/** The user `admin`, as the temporary credentials of a role. */
export const AWS_ROLE_KEY = { id: 'ASIAADMIN', secret: 'role/secret+key', sessionToken: 'session/token+==' };

/** Kafka's own validator, which checks a token against the issuer's keys, and then wants both extensions. */
const ISSUED = `import java.util.*;
import javax.security.auth.callback.*;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.oauthbearer.*;

public class IssuedTokens extends OAuthBearerValidatorCallbackHandler {
  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {
    System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls", (String) settings.get("sasl.oauthbearer.jwks.endpoint.url"));
    super.configure(settings, mechanism, jaas);
  }

  public static class WithExtensions extends IssuedTokens {
    public void handle(Callback[] callbacks) throws java.io.IOException, UnsupportedCallbackException {
      if (!(callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback check)) {
        super.handle(callbacks);
        return;
      }
      Map.of("logicalCluster", "${CLOUD_EXTENSIONS.logicalCluster}", "identityPoolId", "${CLOUD_EXTENSIONS.identityPoolId}").forEach((name, value) -> {
        if (value.equals(check.inputExtensions().map().get(name))) check.valid(name);
        else check.error(name, "not found");
      });
    }
  }
}`;

/** Works out the Signature Version 4 of the presigned URL anew, with no code of AWS's. */
const IAM = `import static java.nio.charset.StandardCharsets.UTF_8;
import java.net.*;
import java.security.MessageDigest;
import java.time.*;
import java.util.*;
import javax.crypto.*;
import javax.security.auth.callback.*;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.oauthbearer.*;

public class IamTokens implements org.apache.kafka.common.security.auth.AuthenticateCallbackHandler {
  record Key(String user, String secret, String session) {}
  record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs) implements OAuthBearerToken {}

  static final Map<String, Key> KEYS = Map.of(
      "${AWS_KEY.id}", new Key("viewer", "${AWS_KEY.secret}", null),
      "${AWS_ROLE_KEY.id}", new Key("admin", "${AWS_ROLE_KEY.secret}", "${AWS_ROLE_KEY.sessionToken}"));
  static final String HOST = "kafka.${AWS_REGION}.amazonaws.com";

  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {}
  public void close() {}

  public void handle(Callback[] callbacks) {
    if (!(callbacks[0] instanceof OAuthBearerValidatorCallback check)) return;
    try {
      check.token(verify(check.tokenValue()));
    } catch (Exception refusal) {
      check.error("invalid_token", null, null);
    }
  }

  static byte[] hmac(byte[] key, String text) throws Exception {
    var mac = Mac.getInstance("HmacSHA256");
    mac.init(new javax.crypto.spec.SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  static String sha256(String text) throws Exception {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  static Token verify(String token) throws Exception {
    var url = new URI(new String(Base64.getUrlDecoder().decode(token), UTF_8));
    var query = new TreeMap<String, String>();
    for (var pair : url.getRawQuery().split("&")) query.put(pair.split("=")[0], URLDecoder.decode(pair.split("=")[1], UTF_8));
    var signature = query.remove("X-Amz-Signature");
    query.remove("User-Agent");
    var key = KEYS.get(query.get("X-Amz-Credential").split("/")[0]);
    var date = query.get("X-Amz-Date");
    var scope = date.substring(0, 8) + "/${AWS_REGION}/kafka-cluster/aws4_request";
    var canonical = new StringJoiner("&");
    query.forEach((name, value) -> canonical.add(name + "=" + URLEncoder.encode(value, UTF_8)));
    var request = String.join("\\n", "GET", "/", canonical.toString(), "host:" + HOST, "", "host", sha256(""));
    var signing = ("AWS4" + key.secret()).getBytes(UTF_8);
    for (var part : scope.split("/")) signing = hmac(signing, part);
    var expected = HexFormat.of().formatHex(hmac(signing, String.join("\\n", "AWS4-HMAC-SHA256", date, scope, sha256(request))));
    var start = OffsetDateTime.parse(date, java.time.format.DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX")).toEpochSecond() * 1000;
    var end = start + Long.parseLong(query.get("X-Amz-Expires")) * 1000;
    if (!expected.equals(signature) || !url.getHost().equals(HOST) || !query.get("Action").equals("kafka-cluster:Connect")
        || !Objects.equals(key.session(), query.get("X-Amz-Security-Token")) || end < System.currentTimeMillis()) {
      throw new SecurityException();
    }
    return new Token(token, Set.of(), end, key.user(), start);
  }
}`;

export const CLOUD_VALIDATORS = { 'IssuedTokens.java': ISSUED, 'IamTokens.java': IAM };
