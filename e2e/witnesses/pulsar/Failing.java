import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;
import org.apache.pulsar.client.api.v5.config.BackoffPolicy;
import org.apache.pulsar.client.api.v5.config.DeadLetterPolicy;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Consumers that fail on some messages until their own library dead-letters them. */
final class Failing {
  private static final Duration REDELIVERY = Duration.ofMillis(20);
  private static final Map<String, AutoCloseable> running = new ConcurrentHashMap<>();

  static void start(Clients clients, JsonNode request) throws Exception {
    var pattern = Pattern.compile(request.path("on").asText(""));
    Predicate<byte[]> fails = value -> pattern.matcher(value == null ? "" : new String(value, StandardCharsets.ISO_8859_1)).find();
    String topic = request.get("topic").asText();
    running.put(topic, Clients.isScalable(topic) ? scalable(clients, request, fails) : classic(clients, request, fails));
  }

  static void stop(JsonNode request) throws Exception {
    running.remove(request.get("topic").asText()).close();
  }

  private static AutoCloseable scalable(Clients clients, JsonNode request, Predicate<byte[]> fails) throws Exception {
    var policy = DeadLetterPolicy.builder().maxRedeliverCount(1);
    if (request.has("queue")) policy.deadLetterTopic(request.get("queue").asText());
    var consumer = clients.scalable(false).newQueueConsumer(Schema.bytes()).topic(request.get("topic").asText())
        .subscriptionName(request.get("subscription").asText())
        .subscriptionInitialPosition(org.apache.pulsar.client.api.v5.config.SubscriptionInitialPosition.EARLIEST)
        .negativeAckRedeliveryBackoff(BackoffPolicy.exponential(REDELIVERY, REDELIVERY)).deadLetterPolicy(policy.build()).subscribe();
    return repeat(consumer, () -> {
      var message = consumer.receive();
      if (fails.test(message.data())) consumer.negativeAcknowledge(message.id());
      else consumer.acknowledge(message.id());
      return null;
    });
  }

  private static AutoCloseable classic(Clients clients, JsonNode request, Predicate<byte[]> fails) throws Exception {
    boolean retries = request.path("retry").asBoolean();
    var policy = org.apache.pulsar.client.api.DeadLetterPolicy.builder().maxRedeliverCount(1);
    if (request.has("queue")) policy.deadLetterTopic(request.get("queue").asText());
    var consumer = clients.classic(false).newConsumer().topic(request.get("topic").asText())
        .subscriptionName(request.get("subscription").asText()).subscriptionType(SubscriptionType.Shared)
        .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest).enableRetry(retries)
        .negativeAckRedeliveryDelay(REDELIVERY.toMillis(), TimeUnit.MILLISECONDS).deadLetterPolicy(policy.build()).subscribe();
    return repeat(consumer, () -> {
      var message = consumer.receive();
      if (!fails.test(message.getData())) consumer.acknowledge(message);
      else if (retries) consumer.reconsumeLater(message, 1, TimeUnit.MILLISECONDS);
      else consumer.negativeAcknowledge(message);
      return null;
    });
  }

  private static AutoCloseable repeat(AutoCloseable consumer, Callable<Void> step) {
    var thread = new Thread(() -> {
      try {
        while (true) step.call();
      } catch (Exception closed) {
        // Stopping interrupts it.
      }
    });
    thread.start();
    return () -> {
      consumer.close();
      thread.interrupt();
    };
  }
}
