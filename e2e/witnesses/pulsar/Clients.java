import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.v5.config.TransactionPolicy;

/** The official clients, made on first use. Transactional ones are apart, since making one wakes the coordinators. */
final class Clients {
  static final Duration TRANSACTION_TIMEOUT = Duration.ofMinutes(10);

  private final String serviceUrl;
  private final String token;
  private final Map<Boolean, PulsarClient> classic = new HashMap<>();
  private final Map<Boolean, org.apache.pulsar.client.api.v5.PulsarClient> scalable = new HashMap<>();

  Clients(String serviceUrl, String token) {
    this.serviceUrl = serviceUrl;
    this.token = token;
  }

  static boolean isScalable(String topic) {
    return topic.startsWith("topic://");
  }

  synchronized PulsarClient classic(boolean transactional) throws Exception {
    if (!classic.containsKey(transactional)) {
      var builder = PulsarClient.builder().serviceUrl(serviceUrl).enableTransaction(transactional);
      if (token != null) builder.authentication(AuthenticationFactory.token(token));
      classic.put(transactional, builder.build());
    }
    return classic.get(transactional);
  }

  synchronized org.apache.pulsar.client.api.v5.PulsarClient scalable(boolean transactional) throws Exception {
    if (!scalable.containsKey(transactional)) {
      var builder = org.apache.pulsar.client.api.v5.PulsarClient.builder().serviceUrl(serviceUrl);
      if (transactional) builder.transactionPolicy(TransactionPolicy.builder().timeout(TRANSACTION_TIMEOUT).build());
      if (token != null) builder.authentication(org.apache.pulsar.client.api.v5.auth.AuthenticationFactory.token(token));
      scalable.put(transactional, builder.build());
    }
    return scalable.get(transactional);
  }
}
